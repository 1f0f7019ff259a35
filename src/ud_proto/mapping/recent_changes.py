"""The candidates for ``modifyTimestamp>=``, at the cost of what has changed since.

``ChangeTimes`` works back from an entry to all that it shows. This works forward from each change
to the entries that may show it, so it has a case for each one there.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Final

from ud_proto.access.effective_grants import lasts_until
from ud_proto.mapping.change_times import ChangeTimes
from ud_proto.merge import Atom
from ud_proto.search.dynamic_groups import DynamicGroups
from ud_proto.search.fields import Candidates
from ud_proto.search.read_view import ReadView
from ud_proto.steps import AWAIT_WRITABLE, Steps
from ud_proto.store.arrivals import Arrivals
from ud_proto.store.curtain import Curtain
from ud_proto.store.entry import Entry
from ud_proto.store.lazy_index import LazyIndex, NotBuilt
from ud_proto.store.sorted_index import SortedIndex, sort_key
from ud_proto.store.sorted_keys import Span
from ud_proto.store.store import Store
from ud_proto.syntax import parse_timestamp

# Listing more would hold up other requests, so they are left to a scan, which pauses.
_MAX_CANDIDATES: Final = 10_000


class _Deadlines(SortedIndex):
    """Derived from a store: the times at which an entry, or a link of it, changes unwritten."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._timed, self._expiry = store.derived(ChangeTimes).timed, store.ids["expiry"]
        self._curtain = store.derived(Curtain)
        store.observers.append(self.follow)

    def build(self) -> Steps[None]:
        yield from super().build()
        while self._curtain.in_use:
            yield AWAIT_WRITABLE

    def between(self, first_us: int, last_us: int) -> list[Collection[str]] | None:
        return [] if self.is_empty() else self.find(Span(sort_key(first_us), sort_key(last_us)))

    def _keys_of(self, entry: Entry, atoms: Sequence[Atom]) -> Iterator[str]:
        for atom in atoms:
            if atom.value is not None:
                if atom.attribute in self._timed:
                    yield sort_key(parse_timestamp(atom.value))
                elif atom.meta and (expiry := atom.meta.get(self._expiry)):
                    yield sort_key(parse_timestamp(expiry[0]))

    def _held_keys(self, entry: Entry) -> Iterable[str]:
        may_have = entry.has_loose or not self._timed.isdisjoint(entry.shape.attributes)
        return self._keys_of(entry, entry.atoms()) if may_have else ()


class _EarlierRivals(LazyIndex):
    """Derived from a store. Tells ``ChangeTimes`` of the POSIX ids shared before it was made."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._times = store.derived(ChangeTimes)

    def check_built(self) -> None:
        if self._waiting:
            raise NotBuilt(self)

    def _take(self, entry: Entry) -> None:
        self._times.note_earlier_claims(entry)


def changed_since(view: ReadView, since_us: int) -> Candidates:
    """May raise ``NotBuilt``."""
    store = view.store
    first_usn = store.derived(Arrivals).first_usn(since_us)
    store.derived(_EarlierRivals).check_built()
    deadlines = store.derived(_Deadlines)
    if store.derived(Curtain).in_use:
        # What it writes bears the time at which it began, so the next poll would miss it.
        raise NotBuilt(deadlines)
    due = deadlines.between(since_us, view.now_us)
    if due is None or store.derived(ChangeTimes).all_changed_us(view) >= since_us:
        return None
    found = [*islice(_changed(view, since_us, first_usn, due), _MAX_CANDIDATES)]
    return (dict.fromkeys(found),) if len(found) < _MAX_CANDIDATES else None


def _changed(
    view: ReadView, since_us: int, first_usn: int | None, due: Iterable[Iterable[str]]
) -> Iterator[str]:
    store = view.store
    times = store.derived(ChangeTimes)
    yield from store.tree.displaced
    yield from store.derived(DynamicGroups).groups
    for guids in due:
        for guid in guids:
            yield guid
            for atom in store.entries[guid].references(store.ids["member"]).values():
                # Those that are not due count too, so that the work is bounded.
                is_due = atom.meta and since_us <= lasts_until(store, atom) <= view.now_us
                yield atom.value if is_due and atom.value else guid
    times.settle_contests()
    if times.last_unwritten_us >= since_us:  # one large shred leaves many
        yield from _since(times.unwritten_us, since_us)
    if without_trace_us := store.derived(Arrivals).without_trace_us:
        yield from _since(without_trace_us, since_us)
    for by_guid in times.renamed_us, store.derived(Curtain).ended_us:
        for guid in _since(by_guid, since_us) if by_guid else ():
            if top := store.entries.get(guid):
                yield from _showing_dn_of(store, top)
    if first_usn is not None:
        for usn, entry in store.changes.rows(first_usn - 1, store.state.usn):
            yield entry.id
            if entry.has_loose or _is_shown_elsewhere(store, entry):
                yield from _showing(store, entry, store.changes.atoms(usn, entry))


def _since(times_us: Mapping[str, int], since_us: int) -> list[str]:
    return [guid for guid, at_us in times_us.items() if at_us >= since_us]


def _is_shown_elsewhere(store: Store, entry: Entry) -> bool:
    return bool(store.back_references.holders(entry.id) or store.tree.stored_children(entry.id))


def _showing(store: Store, entry: Entry, atoms: Sequence[Atom]) -> Iterator[str]:
    """The other entries that may show these atoms of it."""
    times, member = store.derived(ChangeTimes), store.ids["member"]
    yield from (atom.key for atom in atoms if atom.attribute == member and atom.key)
    attributes = {atom.attribute for atom in atoms}
    if not attributes.isdisjoint(times.in_dn):
        yield from _showing_dn_of(store, entry)
    elif not attributes.isdisjoint(times.in_links):
        yield from (holder.id for holder, _ in store.back_references.holders(entry.id))


def _showing_dn_of(store: Store, top: Entry) -> Iterator[str]:
    """It and all beneath it, and whatever links to those or is their member."""
    levels: list[Iterable[Entry]] = [(top,)]
    for level in levels:
        for entry in level:
            yield entry.id
            yield from (holder.id for holder, _ in store.back_references.holders(entry.id))
            yield from filter(None, entry.references(store.ids["member"]))
            if children := store.tree.stored_children(entry.id):
                levels.append(child for child in children if child is not top)
