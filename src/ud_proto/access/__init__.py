"""Who may read and change what. Import from the modules: the transaction depends on them."""
