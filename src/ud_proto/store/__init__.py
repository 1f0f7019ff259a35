"""The directory in memory: entries, the tree, every index, and the effects that change them."""
