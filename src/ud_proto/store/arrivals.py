"""From which USN on to look for what has arrived on this node since some time."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Final

from ud_proto.clock import US_PER_SECOND
from ud_proto.merge import Atom
from ud_proto.store.entry import Entry
from ud_proto.store.lazy_index import LazyIndex, NotBuilt
from ud_proto.store.store import Store

# More than a day in which every second has a write. Beyond that, older answers grow coarser.
_MAX_SECONDS: Final = 100_000


class Arrivals(LazyIndex):
    """Derived from a store. It is right even where the clock has been set back."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._changes = store.changes
        # Both rise. Each USN is the first that arrived after the second before its own.
        self._seconds, self._first_usns = array("q"), array("q")
        # By GUID, the last change of an entry of which an erasure has left no atom.
        self.without_trace_us: dict[str, int] = {}
        store.observers.append(self._observe)

    def first_usn(self, since_us: int) -> int | None:
        """No atom with a lower USN arrived at that time or later. None if no atom at all did."""
        if self._waiting:
            raise NotBuilt(self)
        place = bisect_left(self._seconds, since_us // US_PER_SECOND)
        return self._first_usns[place] if place < len(self._seconds) else None

    def _take(self, entry: Entry) -> None:
        if entry.has_loose or entry.packed_usns != (entry.usn_changed,):
            atoms = entry.atoms()
            self._observe(entry, atoms, atoms)
        else:
            self._note(entry.arrived_us, entry.usn_changed)

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        usn, noted = entry.usn_changed, None
        self._note(entry.arrived_us, usn)
        for atom in added:
            if atom.local_usn not in (usn, noted):
                self._note(atom.arrived_us, noted := atom.local_usn)
        if removed and usn not in entry.packed_usns and not any(self._changes.rows(usn - 1, usn)):
            if entry.packed_usns:
                self.without_trace_us[entry.id] = entry.arrived_us
            else:
                self.without_trace_us.pop(entry.id, None)  # it has been purged

    def _note(self, arrived_us: int, usn: int) -> None:
        second, seconds, usns = arrived_us // US_PER_SECOND, self._seconds, self._first_usns
        place = bisect_left(seconds, second)
        if place < len(seconds) and usns[place] <= usn:
            return
        outdone = slice(bisect_left(usns, usn), bisect_right(seconds, second))
        seconds[outdone], usns[outdone] = array("q", [second]), array("q", [usn])
        if len(seconds) > _MAX_SECONDS:
            del seconds[: _MAX_SECONDS // 2 : 2], usns[1 : _MAX_SECONDS // 2 : 2]
