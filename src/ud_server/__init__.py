"""The Universal Directory server."""
