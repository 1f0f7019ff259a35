"""Logins, passwords, tokens and keys. Import from the modules: the write operations use some."""
