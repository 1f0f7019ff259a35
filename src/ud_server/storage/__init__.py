"""The directory on disk: a log with group commit, and snapshots rebuilt from it."""
