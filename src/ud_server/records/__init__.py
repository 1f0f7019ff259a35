"""The records and schemas API. Importing this package loads none of its heavy libraries."""
