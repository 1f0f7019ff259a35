"""``ud records``."""
