"""The typed client of Universal Directory.

The server's refusals are raised as the classes in ``ud_proto.errors``, and answers are the classes
in ``ud_proto.api.payloads``.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ud_client.async_client import AsyncClient as AsyncClient
    from ud_client.client import Client as Client
    from ud_client.errors import ConnectionFailed as ConnectionFailed
    from ud_client.errors import NoAnswer as NoAnswer
    from ud_client.errors import TimedOut as TimedOut
    from ud_client.errors import TransportError as TransportError
    from ud_client.errors import UnexpectedReply as UnexpectedReply
    from ud_client.failover import new_idempotency_key as new_idempotency_key
    from ud_client.operations.batch import Batch as Batch
    from ud_client.results import Attributes as Attributes
    from ud_client.results import DirectoryObject as DirectoryObject
    from ud_client.results import Hit as Hit
    from ud_client.values import with_meta as with_meta
    from ud_proto.errors import DirectoryError as DirectoryError

# Loaded on first use, so that the command line starts without them.
_HOMES = {
    "AsyncClient": "ud_client.async_client",
    "Attributes": "ud_client.results",
    "Batch": "ud_client.operations.batch",
    "Client": "ud_client.client",
    "ConnectionFailed": "ud_client.errors",
    "DirectoryError": "ud_proto.errors",
    "DirectoryObject": "ud_client.results",
    "Hit": "ud_client.results",
    "NoAnswer": "ud_client.errors",
    "TimedOut": "ud_client.errors",
    "TransportError": "ud_client.errors",
    "UnexpectedReply": "ud_client.errors",
    "new_idempotency_key": "ud_client.failover",
    "with_meta": "ud_client.values",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
