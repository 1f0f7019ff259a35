"""Proving who a caller is: passwords, tokens and keys."""
