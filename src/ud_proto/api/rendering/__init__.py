"""What several routes share to turn the directory into payloads, a page or a slice at a time."""
