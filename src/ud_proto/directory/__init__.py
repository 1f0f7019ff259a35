"""The store, local writes, the effective tree and deletion."""
