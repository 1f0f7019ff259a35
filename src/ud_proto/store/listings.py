"""The sorted keys of large listings, so that a page costs what it shows and not the whole.

An order is made by the first page that needs it. It then hears of each key that may have come or
gone, and is dropped once there are many of those. It may list keys that are gone, so its reader
looks each one up.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import groupby
from typing import Final

from ud_proto.merge import EXISTENCE, Atom
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

_MAX_ORDERS: Final = 32
# Bounds what a write pays to note a key, and how many dead keys a page can have to pass.
_MAX_CHANGED_KEYS: Final = 10_000

Listing = tuple[str, ...]
"""Which listing is meant: its kind, and then whose it is."""

CHILDREN: Final = "children"  # of a parent, by folded name
HOLDERS: Final = "holders"  # of references to an object, by ``holder_key``
VALUES: Final = "values"  # of an object and an attribute, absences included, by set key
OLDEST_DEAD: Final = ("oldest dead",)
NEWEST_DEAD: Final = ("newest dead",)


def holder_key(holder: Entry, attribute: str) -> str:
    return f"{holder.id} {attribute}"


def dead_key(listing: Listing, entry: Entry) -> str:
    place = entry.usn_changed if listing == OLDEST_DEAD else 2**64 - entry.usn_changed
    return f"{place:020} {entry.id}"


class KeyOrder:
    def __init__(self) -> None:
        self.keys: list[str] | None = None  # sorted; None until its first reader has done that
        self.changed: list[str] = []  # sorted
        self.present_values: int | None = None  # of a ``VALUES`` listing, once it is counted

    def after(self, cursor: str | None, more: Sequence[str] = ()) -> Iterator[str]:
        """With ``more`` merged in, which is sorted. Safe to keep across writes."""
        runs = []
        for keys in self.keys or (), self.changed.copy(), more:
            start = 0 if cursor is None else bisect_right(keys, cursor)
            runs.append(map(keys.__getitem__, range(start, len(keys))))
        return (key for key, _ in groupby(merge(*runs)))


class Listings:
    """Derived from a store."""

    def __init__(self, store: Store) -> None:
        self._dead = store.dead
        self._orders: dict[Listing, KeyOrder] = {}  # the least recently used first
        store.observers.append(self._observe)
        store.tree.on_name_change = self._note_child

    def order(self, listing: Listing) -> KeyOrder:
        order = self._orders.pop(listing, KeyOrder())
        self._orders[listing] = order
        if len(self._orders) > _MAX_ORDERS:
            del self._orders[next(iter(self._orders))]
        return order

    def _note(self, listing: Listing, key: str) -> None:
        if (order := self._orders.get(listing)) is not None:
            place = bisect_left(order.changed, key)
            if order.changed[place : place + 1] != [key]:
                order.changed.insert(place, key)
            if len(order.changed) > _MAX_CHANGED_KEYS:
                del self._orders[listing]

    def _note_child(self, parent_id: str, folded_name: str) -> None:
        self._note((CHILDREN, parent_id), folded_name)

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        if not (orders := self._orders):
            return
        if entry.id in self._dead or any(atom.attribute == EXISTENCE for atom in removed):
            for morgue in orders.keys() & {OLDEST_DEAD, NEWEST_DEAD}:
                self._note(morgue, dead_key(morgue, entry))
        for atoms, sign in (removed, -1), (added, 1):
            for atom in atoms:
                if atom.is_reference and atom.value is not None:
                    self._note((HOLDERS, atom.value), holder_key(entry, atom.attribute))
                listing = VALUES, entry.id, atom.attribute
                if atom.key is not None and (order := orders.get(listing)):
                    if order.present_values is not None and atom.value is not None:
                        order.present_values += sign
                    self._note(listing, atom.key)
