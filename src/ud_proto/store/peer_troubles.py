"""The peers that a node has lasting trouble with."""

from typing import NamedTuple

from ud_proto.store.store import Store


class PeerTrouble(NamedTuple):
    kind: str  # of the alarm
    detail: str


class PeerTroubles:
    """For ``Store.derived``. The fabric keeps it current, and it is not stored."""

    def __init__(self, store: Store) -> None:
        self.by_machine: dict[str, PeerTrouble] = {}
