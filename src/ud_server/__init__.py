"""The Universal Directory server: the ``udd`` command, and ``ephemeral`` for tests."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ud_server.throwaway import EphemeralServer, ephemeral

__all__ = ["EphemeralServer", "ephemeral"]


def __getattr__(name: str) -> Any:
    # On demand, so that `udd --help` and the rebuild process load no server.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ud_server import throwaway

    return getattr(throwaway, name)
