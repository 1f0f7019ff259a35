"""The routes of a node whose driver keeps the history. They replace those of a node without."""
