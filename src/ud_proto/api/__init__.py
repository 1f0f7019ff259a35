"""The JSON API as request in, response out."""
