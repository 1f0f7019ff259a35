"""The records API. ``serving`` admits a request; each handler then blocks, on a thread.

Importing this package loads none of it, since a node that serves no records should not wait for it.
"""

from typing import Final

PREFIXES: Final = tuple(
    f"/api/{name}"
    for name in ("records", "schemas", "collections", "accounts", "blobs", "admin/denylist")
)
"""Every path at or under these belongs to the records API."""
