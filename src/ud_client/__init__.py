"""The Universal Directory client."""
