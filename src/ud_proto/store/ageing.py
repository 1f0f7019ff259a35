"""How old a tombstone or an absence is, and so which stage it is really in."""

from ud_proto.merge import EXISTENCE, LATCH, Atom
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.knobs import windows
from ud_proto.store.store import Store


class Ageing:
    """Ages at one moment."""

    def __init__(self, store: Store, wall_us: int, running_us: int) -> None:
        self.windows = windows(store)
        self._wall_us = wall_us
        self._running_us = running_us

    def age_us(self, atom: Atom) -> int:
        # The lesser of the two, so that no wrong clock, here or at the origin, destroys anything.
        return min(self._wall_us - atom.at_us, self._running_us - atom.held_from_us)

    def tombstone_age_us(self, entry: Entry) -> int:
        """Zero for part of an object that is still arriving, unless it is known to be dead."""
        existence, latch = entry.atom(EXISTENCE), entry.atom(LATCH)
        if latch is None and (existence is None or existence.value == "alive"):
            return 0
        return min(self.age_us(atom) for atom in (existence, latch) if atom)

    def restorable_for_us(self, entry: Entry) -> int | None:
        """The time left to restore a tombstone, or None if it cannot be."""
        if self.effective_stage(entry) is not Stage.DELETED:
            return None
        return self.windows.restore_us - max(self.tombstone_age_us(entry), 0)

    def effective_stage(self, entry: Entry) -> Stage:
        if entry.stage is Stage.DELETED and self.tombstone_age_us(entry) > self.windows.restore_us:
            return Stage.SHREDDED
        return entry.stage
