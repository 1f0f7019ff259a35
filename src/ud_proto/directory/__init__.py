"""A node, its transactions, and each write operation."""
