"""The directory as it was: the present, with the writes made since then taken back.

The result is a store of its own, so that the code which reads the present reads the past too. It
holds only the objects that a question needs.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Set
from itertools import chain
from typing import Final

from msgspec.structs import replace

from ud_proto.clock import US_PER_SECOND
from ud_proto.errors import BadRequest, BeforeHistory, HistoryIncomplete
from ud_proto.history import keys
from ud_proto.history.archive import GLANCING_PATIENCE_S, History, Selection, read_all
from ud_proto.history.events import Written
from ud_proto.history.recording import Omissions
from ud_proto.history.retention import retention_us
from ud_proto.history.rivals import standing_at
from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, Slot, placement_value, split_placement
from ud_proto.schema.model import Schema
from ud_proto.steps import PAUSE, Steps, slices
from ud_proto.store.effects import Change
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store
from ud_proto.syntax import format_timestamp

# About 10 ms each.
_OBJECTS_PER_SLICE: Final = 200
_ATOMS_PER_SLICE: Final = 2_000
# A write reaches a node a moment before its event does.
_MAX_RESTS: Final = 12
_CACHED_FOR_US: Final = 30 * US_PER_SECOND
# A caller's "now" is by its own clock.
_MAX_AHEAD_US: Final = 300 * US_PER_SECOND
_NOBODY: Final = frozenset[str]()


class PastStore(Store):
    """It has no secrets, and is read with today's schema."""

    def __init__(self, present: Store) -> None:
        super().__init__(replace(present.state))
        self._present_schema = present.schema

    @property
    def schema(self) -> Schema:
        return self._present_schema


class PastCache:
    """The last large past that was built, for the next page of the same question."""

    def __init__(self) -> None:
        self.building = False  # the whole directory, of which memory should hold one copy
        self._held: tuple[object, int, PastStore] | None = None
        self._used_us = 0

    def get(self, question: object, present: Store, monotonic_us: int) -> PastStore | None:
        self.review(present, monotonic_us)
        if self._held is None or self._held[0] != question:
            return None
        self._used_us = monotonic_us
        return self._held[2]

    def put(self, question: object, erasures: int, past: PastStore, monotonic_us: int) -> None:
        self._held, self._used_us = (question, erasures, past), monotonic_us

    def review(self, present: Store, monotonic_us: int) -> None:
        """Let it go once it is idle, or may hold something that has been erased."""
        if self._held and (
            self._held[1] != present.erasures or monotonic_us - self._used_us > _CACHED_FOR_US
        ):
            self._held = None


def earliest_us(history: History, store: Store, now_us: int) -> int:
    """When the history begins."""
    root = store.entries.get(store.state.domain_id)
    founded_us = root.created_us if root else now_us
    return max(founded_us, history.summary.complete_from_us, now_us - retention_us(store))


def check_within_history(history: History, store: Store, at_us: int, now_us: int) -> None:
    if at_us < (earliest := earliest_us(history, store, now_us)):
        raise BeforeHistory(f"the history begins at {format_timestamp(earliest)}")
    if at_us > now_us + _MAX_AHEAD_US:
        raise BadRequest(
            f"{format_timestamp(at_us)} has not come yet: it is {format_timestamp(now_us)} here"
        )


class PastObject:
    def __init__(self, class_id: str, system: bool, created_us: int, atoms: Iterable[Atom]) -> None:
        self.heading = class_id, system, created_us
        self.atoms: dict[Slot, Atom] = {(atom.attribute, atom.key): atom for atom in atoms}

    @property
    def place(self) -> tuple[str | None, str]:
        return split_placement(self.atoms[PLACEMENT, None])

    @property
    def is_alive(self) -> bool:
        return self.atoms[EXISTENCE, None].value == "alive"

    def targets(self, attributes: Collection[str] | None = None) -> list[str]:
        return [
            atom.value
            for atom in self.atoms.values()
            if atom.is_reference
            and atom.value
            and (attributes is None or atom.attribute in attributes)
        ]


class Past:
    """Gathers objects as they were at one moment. Its steps raise ``HistoryIncomplete``."""

    def __init__(self, history: History, present: Store, at_us: int) -> None:
        self.history = history
        self.present = present
        self.at_us = at_us
        self.objects: dict[str, PastObject | None] = {}  # None if it did not exist
        self._member = present.ids["member"]
        self._whole: set[str] = set()  # the objects that have been gathered with all their members
        self._left_out = frozenset().union(*Omissions.of(present))

    def since(self, key: Callable[[str], int], guids: Iterable[str]) -> Steps[list[Written]]:
        """The later writes that are filed under this key of any of these objects."""
        events = yield from read_all(self.history, Selection([*map(key, guids)], self.at_us + 1))
        return [event for event in events if type(event) is Written]

    def gather(
        self, guids: Iterable[str], members: Set[str] | None = _NOBODY
    ) -> Steps[dict[str, PastObject]]:
        """Those that existed, alive or deleted. Their ancestors are gathered too.

        A group can be large, so it gets only these ``members``, beside any that it has got before.
        None stands for all.
        """
        wanted = missing = [*dict.fromkeys(guids)]
        while missing := [guid for guid in missing if self._lacks(guid, members)]:
            parents: dict[str | None, None] = {}
            for some in slices(missing, _OBJECTS_PER_SLICE):
                for guid, past in (yield from self.look_up(some, members)).items():
                    if past:
                        parents[past.place[0]] = None
                        if earlier := self.objects.get(guid):
                            earlier.atoms |= past.atoms
                            continue
                    self.objects[guid] = past
                if members is None:
                    self._whole.update(some)
            missing, members = [*filter(None, parents)], _NOBODY
        return {guid: past for guid in wanted if (past := self.objects[guid])}

    def look_up(
        self, guids: Collection[str], members: Set[str] | None = None
    ) -> Steps[dict[str, PastObject | None]]:
        # The present is copied first, so the events that are read next cover all that it holds.
        now = {g: self._copy(g, members) for g in guids if g not in self.present.latched}
        for rests in range(_MAX_RESTS + 1):
            later = defaultdict(list)
            for event in (events := (yield from self.since(keys.changes_to, now))):
                later[event.object].append(event)
            gaps = [us for guid in now for us in self._gaps(guid, now[guid], later[guid])]
            if not gaps:
                rivals = defaultdict(list)
                for lost in (
                    yield from standing_at(self.history, self.present, events, self.at_us)
                ):
                    rivals[lost.object].append(lost.loser)
                past = {g: self._taken_back(now[g], later[g], rivals[g]) for g in now}
                if members is not None:
                    for one in filter(None, past.values()):
                        self._drop_other_members(one, members)
                return dict.fromkeys(guids) | past
            if rests < _MAX_RESTS:
                yield from self.history.rest()
                yield from self.history.refresh(GLANCING_PATIENCE_S)
        raise HistoryIncomplete(
            f"this node has no account of a write made at {format_timestamp(max(gaps))}, so that "
            "is the earliest time that it can show. The account may still be on its way"
        )

    def build(self, store: PastStore, objects: dict[str, PastObject | None]) -> Steps[None]:
        written = 0
        for guid, past in objects.items():
            if past is None:
                continue
            atoms = sorted(past.atoms.values(), key=lambda atom: not atom.is_structural)
            at_us = max(atom.at_us for atom in atoms)
            for some in slices(atoms, _ATOMS_PER_SLICE):
                store.apply_change(Change(guid, *past.heading, [*some]), min(at_us, self.at_us))
                if (written := written + len(some)) >= _ATOMS_PER_SLICE:
                    written = 0
                    yield PAUSE
            store.entries[guid].usn_changed = 0  # so that its tag allows no write

    def _lacks(self, guid: str, members: Set[str] | None) -> bool:
        return guid not in (self.objects if members == _NOBODY else self._whole)

    def _copy(self, guid: str, members: Set[str] | None) -> PastObject | None:
        if (entry := self.present.entries.get(guid)) is None:
            return None
        held = entry.packed_atoms()
        for attribute, slots in entry.loose_attributes().items():
            if members is None or attribute != self._member:
                held += slots.values()
            else:
                held += (slots[key] for key in slots.keys() & members)
        atoms = (atom for atom in held if atom.attribute not in self._left_out)
        return PastObject(entry.class_id, entry.system, entry.created_us, atoms)

    def _drop_other_members(self, past: PastObject, members: Set[str]) -> None:
        """The events alone do not tell what those slots held."""
        for attribute, key in [*past.atoms]:
            if attribute == self._member and key not in members:
                del past.atoms[attribute, key]

    def _is_built_in(self, entry: Entry | None) -> bool:
        """Each node installs these for itself, which is no event."""
        return entry is not None and entry.system and self.present.is_schema_object(entry)

    def _gaps(self, guid: str, now: PastObject | None, later: list[Written]) -> list[int]:
        """The times of the later writes that no event accounts for."""
        if self._is_built_in(self.present.entries.get(guid)):
            return []
        # Not by the event's own time: a tombstone's can be a microsecond later.
        known = {edit.new.written for event in later for edit in event.edits}
        known |= {event.written for event in later}
        atoms = [edit.old for event in later for edit in event.edits if edit.old]
        atoms += now.atoms.values() if now else ()
        return [a.at_us for a in atoms if a.at_us > self.at_us and a.written not in known]

    def _taken_back(
        self, now: PastObject | None, later: list[Written], rivals: list[Atom]
    ) -> PastObject | None:
        """In each slot, the greatest atom known to have been written by then."""
        at_us = self.at_us
        if not later:
            is_whole = now and (EXISTENCE, None) in now.atoms and (PLACEMENT, None) in now.atoms
            return now if is_whole else None
        if any(event.shreds for event in later):  # and purged since, latch and all
            return None
        heading = now.heading if now else (later[0].class_id, False, later[0].created_us)
        # A second deletion keeps the time of the first, so the time alone does not tell.
        too_new = {(edit.new.slot, edit.new.stamp) for event in later for edit in event.edits}
        replaced = (
            edit.old
            for event in later
            for edit in event.edits
            if edit.old and (edit.old.is_structural or not edit.withheld)
        )
        past = PastObject(*heading, ())
        for atom in chain(now.atoms.values() if now else (), replaced, rivals):
            if atom.at_us <= at_us and (atom.slot, atom.stamp) not in too_new:
                held = past.atoms.get(atom.slot)
                if held is None or atom.stamp > held.stamp:
                    past.atoms[atom.slot] = atom
        if (existence := past.atoms.get((EXISTENCE, None))) is None:
            return None
        if (PLACEMENT, None) not in past.atoms:  # it has been purged, and its place with it
            nowhere = placement_value(self.present.tree.lost_and_found, "")
            past.atoms[PLACEMENT, None] = replace(existence, attribute=PLACEMENT, value=nowhere)
        return past
