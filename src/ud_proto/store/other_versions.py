"""The peers that a node cannot replicate with until one of the two is upgraded."""

from typing import NamedTuple

from ud_proto.store.store import Store


class OtherVersion(NamedTuple):
    name: str | None  # what to call the peer while its computer is not in the directory
    version: int  # of the replication protocol, as last heard


def other_versions(store: Store) -> dict[str, OtherVersion]:
    """By machine. Sessions keep it current, and it is not stored: each boot hears it afresh."""
    return store.derived(_none_yet)


def _none_yet(store: Store) -> dict[str, OtherVersion]:
    return {}
