"""When a group, or another entry with links, last changed in itself or in what its links show.

Finding that out reads every link's target. So it is kept, and follows the writes that it can.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Final

from ud_proto.access.effective_grants import lasts_until
from ud_proto.merge import Atom
from ud_proto.steps import PAUSE, Pause
from ud_proto.store.curtain import Curtain
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

_MAX_KEPT: Final = 10_000  # beyond which only those that take several slices are
# A target that was written after its holder has to be unpacked, and this many then take 5 ms.
_LINKS_PER_SLICE: Final = 300

_Hidden = frozenset[str]


class Links:
    """``usn`` is that of the entry's last shown change. The rest is whole once none is unread."""

    __slots__ = ("expiries", "latest_us", "unread", "usn")

    def __init__(self, usn: int, latest_us: int, unread: list[Atom]) -> None:
        self.usn = usn
        self.latest_us = latest_us
        self.expiries: tuple[int, ...] = ()
        self.unread: list[Atom] | None = unread


class LinkTimes:
    """A part of ``ChangeTimes``, which lends it three functions and tells it of each write."""

    def __init__(
        self,
        store: Store,
        last_shown: Callable[[Entry, _Hidden], tuple[int, int]],
        link_changed_us: Callable[[Entry, int], int],
        dn_changed_us: Callable[[str], int],
    ) -> None:
        self._store, self._curtain = store, store.derived(Curtain)
        self._last_shown = last_shown
        self._link_changed_us, self._dn_changed_us = link_changed_us, dn_changed_us
        self.kept: dict[_Hidden, dict[Entry, Links]] = {}

    def of(self, entry: Entry, hidden: _Hidden) -> Links:
        links = ((kept := self.kept.get(hidden)) and kept.get(entry)) or self._begin(entry, hidden)
        while links.unread is not None:
            self._read_some(entry, links, links.unread)
        return links

    def is_quick(self, entry: Entry, hidden: _Hidden) -> bool:
        """Whether ``of`` has at most one slice to do."""
        if (kept := self.kept.get(hidden)) and (links := kept.get(entry)):
            return links.unread is None or len(links.unread) <= _LINKS_PER_SLICE
        return _is_small(entry)

    def read_in_slices(self, entry: Entry, hidden_now: Callable[[], _Hidden]) -> Iterator[Pause]:
        """Until it ``is_quick``. Several requests can share one reading.

        The rename of a container starts it again, which delays only those that wait for it.
        """
        while not self.is_quick(entry, hidden := hidden_now()):
            if (links := self.kept.get(hidden, {}).get(entry)) is None:
                links = self._begin(entry, hidden)
            self._read_some(entry, links, links.unread or [])
            yield PAUSE

    def is_new_write(self, removed: Sequence[Atom], added: Sequence[Atom]) -> bool:
        """Whether it is later than all before it, which a rollback and an erasure are not."""
        usn = self._store.state.usn
        return (
            bool(added)
            and not self._curtain.in_use
            and all(atom.local_usn == usn for atom in added)
            and all(atom.local_usn < usn for atom in removed)
        )

    def follow_holder(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        """A new write is later than all that its links show, so none need be read again."""
        goes_on = self.is_new_write(removed, added) and not any(a.meta for a in (*removed, *added))
        for hidden, kept in self.kept.items():
            if links := kept.get(entry):
                unseen = hidden | self._store.unaudited
                shown = [atom.arrived_us for atom in added if atom.attribute not in unseen]
                if goes_on and shown:
                    links.usn, links.latest_us = added[0].local_usn, max(links.latest_us, *shown)
                else:
                    del kept[entry]

    def follow_target(self, target: Entry, at_us: int) -> None:
        """For a new write that changes what links show of this entry, and of no other."""
        for holder, attribute in self._store.back_references.holders(target.id):
            for hidden, kept in self.kept.items():
                if attribute not in hidden and (links := kept.get(holder)):
                    links.latest_us = max(links.latest_us, at_us)

    def forget(self) -> None:
        self.kept = {}

    def _begin(self, entry: Entry, hidden: _Hidden) -> Links:
        unread: list[Atom] = []
        for attribute, slots in entry.loose_attributes().items():
            if attribute not in hidden and next(iter(slots.values())).is_reference:
                unread += slots.values()
        links = Links(*self._last_shown(entry, hidden), unread)
        kept = self.kept.setdefault(hidden, {})
        if len(kept) < _MAX_KEPT or not _is_small(entry):
            kept[entry] = links
        return links

    def _read_some(self, entry: Entry, links: Links, unread: list[Atom]) -> None:
        store, usn, parents, expiries = self._store, links.usn, set(), []
        times = [links.latest_us]
        # One that a write has replaced meanwhile is left to ``follow_holder``.
        for atom in filter(entry.holds_loose, unread[-_LINKS_PER_SLICE:]):
            if atom.value and (target := store.entries.get(atom.value)):
                parents.add(target.parent)
                times.append(self._link_changed_us(target, usn))
                if atom.meta:
                    expiries.append(lasts_until(store, atom))
        times += map(self._dn_changed_us, filter(None, parents))
        links.latest_us = max(times)
        links.expiries += tuple(set(expiries))
        del unread[-_LINKS_PER_SLICE:]
        links.unread = unread or None


def _is_small(entry: Entry) -> bool:
    return sum(map(len, entry.loose_attributes().values())) <= _LINKS_PER_SLICE
