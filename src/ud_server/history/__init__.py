"""The history file: SQLite, fed from the durable log and from peers."""
