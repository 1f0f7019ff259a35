"""The sans-IO core of Universal Directory: every rule, and no IO.

The names here are the public surface. Each is imported when it is first used, since the ``ud``
command imports this package too and must start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Api",
    "Checkpoint",
    "Damaged",
    "DirectoryError",
    "Entry",
    "Node",
    "Now",
    "Pending",
    "ProtocolError",
    "Replicator",
    "Request",
    "Response",
    "Session",
    "Value",
    "boot",
    "checkpoint",
    "create",
    "delete",
    "edit_values",
    "find",
    "move",
    "new_domain",
    "new_replica",
    "path_of",
    "put_values",
    "restore",
    "shred",
    "values_of",
]

_HOMES = {
    "api.dispatch": "Api Pending",
    "api.http": "Request Response",
    "clock": "Now",
    "directory.attributes": "edit_values put_values",
    "directory.creation": "create",
    "directory.deletion": "delete restore shred",
    "store.entry": "Entry",
    "directory.node": "Node",
    "directory.placement": "move",
    "directory.values": "Value",
    "embedding": "Checkpoint boot checkpoint find new_domain new_replica path_of values_of",
    "errors": "DirectoryError",
    "replication": "ProtocolError Replicator Session",
    "wal": "Damaged",
}

if TYPE_CHECKING:
    from ud_proto.api.dispatch import Api, Pending
    from ud_proto.api.http import Request, Response
    from ud_proto.clock import Now
    from ud_proto.directory.attributes import edit_values, put_values
    from ud_proto.directory.creation import create
    from ud_proto.directory.deletion import delete, restore, shred
    from ud_proto.directory.node import Node
    from ud_proto.directory.placement import move
    from ud_proto.directory.values import Value
    from ud_proto.embedding import (
        Checkpoint,
        boot,
        checkpoint,
        find,
        new_domain,
        new_replica,
        path_of,
        values_of,
    )
    from ud_proto.errors import DirectoryError
    from ud_proto.replication import ProtocolError, Replicator, Session
    from ud_proto.store.entry import Entry
    from ud_proto.wal import Damaged
else:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
