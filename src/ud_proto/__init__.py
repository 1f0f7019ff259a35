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
    "SignedIn",
    "Transaction",
    "Value",
    "authenticate",
    "boot",
    "checkpoint",
    "children",
    "create",
    "delete",
    "edit_values",
    "find",
    "find_all",
    "groups_of",
    "members_of",
    "move",
    "new_domain",
    "new_replica",
    "path_of",
    "put_values",
    "restore",
    "set_password",
    "shred",
    "transaction_as",
    "values_of",
]

_HOMES = {
    "api.dispatch": "Api Pending",
    "api.checked_request": "Request",
    "api.http": "Response",
    "directory.node": "Node",
    "directory.transaction": "Transaction",
    "embedding.arguments": "Now",
    "embedding.lifecycle": "Checkpoint boot checkpoint new_domain new_replica",
    "embedding.reading": "children find find_all groups_of members_of path_of values_of",
    "embedding.signing_in": "SignedIn authenticate set_password transaction_as",
    "embedding.writing": "Value create delete edit_values move put_values restore shred",
    "errors": "DirectoryError",
    "replication": "ProtocolError Replicator Session",
    "store.entry": "Entry",
    "wal": "Damaged",
}

if TYPE_CHECKING:
    from ud_proto.api.checked_request import Request
    from ud_proto.api.dispatch import Api, Pending
    from ud_proto.api.http import Response
    from ud_proto.directory.node import Node
    from ud_proto.directory.transaction import Transaction
    from ud_proto.embedding.arguments import Now
    from ud_proto.embedding.lifecycle import Checkpoint, boot, checkpoint, new_domain, new_replica
    from ud_proto.embedding.reading import (
        children,
        find,
        find_all,
        groups_of,
        members_of,
        path_of,
        values_of,
    )
    from ud_proto.embedding.signing_in import SignedIn, authenticate, set_password, transaction_as
    from ud_proto.embedding.writing import (
        Value,
        create,
        delete,
        edit_values,
        move,
        put_values,
        restore,
        shred,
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
