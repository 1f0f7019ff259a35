"""Backups: one zip file with a snapshot, the machine's keys and the embedded records store."""
