"""The records API."""
