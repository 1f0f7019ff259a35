"""The routes of the records API. Each is a blocking function from a call to a reply."""
