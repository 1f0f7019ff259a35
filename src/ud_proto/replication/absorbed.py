"""Revocations that lost to a concurrent one which took away as much.

Nothing is lost by that, until the winner is undone by someone who never heard of the loser. By
then no node holds the loser, so the node where the two met has to remember it.
"""

from typing import Final

from ud_proto.merge import Atom, Slot
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

# They matter only until every node has heard of them, so the oldest can go.
_MAX_SLOTS: Final = 10_000
_MAX_IN_A_SLOT: Final = 4


class AbsorbedRevocations:
    """Derived from a store, and kept only in memory."""

    def __init__(self, store: Store) -> None:
        self._by_slot: dict[tuple[str, Slot], list[Atom]] = {}

    def of(self, entry: Entry, slot: Slot) -> list[Atom]:
        return self._by_slot.get((entry.id, slot), [])

    def add(self, entry: Entry, loser: Atom) -> None:
        earlier = self._by_slot.pop((entry.id, loser.slot), [])
        self._by_slot[entry.id, loser.slot] = [loser, *earlier][:_MAX_IN_A_SLOT]
        if len(self._by_slot) > _MAX_SLOTS:
            del self._by_slot[next(iter(self._by_slot))]

    def forget(self, entry: Entry, slot: Slot) -> None:
        self._by_slot.pop((entry.id, slot), None)
