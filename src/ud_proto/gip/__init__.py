"""GIP, the protocol between machines, with no IO. docs/gip.md has the byte layout."""
