"""Who may read and change what: rights, account status and unique values."""
