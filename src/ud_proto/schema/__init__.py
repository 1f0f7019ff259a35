"""The schema's model, and the built-in definitions with what is special about each."""
