"""Every query, written once for SQLite and PostgreSQL. All of it blocks."""
