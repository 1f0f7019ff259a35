"""The Universal Directory server: the ``udd`` command, a node to embed, and servers for tests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ud_server.errors import StartupError
    from ud_server.in_process import EmbeddedNode, embedded_node, rejoin_embedded_node
    from ud_server.storage.app_storage import Storage
    from ud_server.throwaway import EphemeralServer, ephemeral
    from ud_server.throwaway_fleet import EphemeralFleet, EphemeralNode, ephemeral_fleet

__all__ = [
    "EmbeddedNode",
    "EphemeralFleet",
    "EphemeralNode",
    "EphemeralServer",
    "StartupError",
    "Storage",
    "embedded_node",
    "ephemeral",
    "ephemeral_fleet",
    "rejoin_embedded_node",
]

_HOMES = {
    "errors": "StartupError",
    "in_process": "EmbeddedNode embedded_node rejoin_embedded_node",
    "storage.app_storage": "Storage",
    "throwaway": "EphemeralServer ephemeral",
    "throwaway_fleet": "EphemeralFleet EphemeralNode ephemeral_fleet",
}


def __getattr__(name: str) -> Any:
    # On demand, so that `udd --help` and the rebuild process load no server.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = next(home for home, names in _HOMES.items() if name in names.split())
    return getattr(import_module(f"{__name__}.{home}"), name)
