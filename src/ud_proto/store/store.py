"""The directory in memory, and the one apply that local writes, pulls and replay all end in."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter
from sys import intern
from typing import Any, Final
from zlib import crc32

from msgspec.structs import replace

from ud_proto.merge import EXISTENCE, LATCH, Atom, raise_to, skeletal, without
from ud_proto.schema.ids import SCHEMA_CLASSES, DomainIds
from ud_proto.schema.model import Schema
from ud_proto.schema.policies import UNAUDITED
from ud_proto.schema.standard import NAMESPACE
from ud_proto.steps import Steps
from ud_proto.store.attribute_users import AttributeUsers
from ud_proto.store.audit import Audit
from ud_proto.store.back_references import BackReferences
from ud_proto.store.births import entry_of
from ud_proto.store.change_index import ChangeIndex
from ud_proto.store.derived import Derived, Deriver
from ud_proto.store.effects import (
    Birth,
    Change,
    ClearAlarms,
    Effect,
    Forget,
    Frame,
    Harden,
    JournalEntry,
    Purge,
    Revival,
    SignIns,
)
from ud_proto.store.entry import ALIVE, Entry, Stage
from ud_proto.store.hardening import hardened
from ud_proto.store.journal import Journal
from ud_proto.store.observers import Observers
from ud_proto.store.schema_compiler import compile_schema
from ud_proto.store.state import NodeState
from ud_proto.store.tree import Tree

_ATTRIBUTE: Final = attrgetter("attribute")
_CLASS_ID: Final = attrgetter("class_id")
# A class with this share of the entries gets its index by copying theirs.
_DOMINANT_SHARE: Final = 0.75


class RepeatedObject(ValueError):
    """A snapshot holds one GUID twice."""


class Store:
    """Read it freely. Write to it only through a ``Transaction``, or the log will not know."""

    def __init__(self, state: NodeState) -> None:
        self.state = state
        self.ids = DomainIds(state.domain_id)
        self.unaudited = frozenset(self.ids[name] for name in UNAUDITED)
        self.entries: dict[str, Entry] = {}
        self.instances: dict[str, dict[str, Entry]] = {}  # by class, in every stage
        self.dead: dict[str, Entry] = {}  # tombstones and incomplete entries
        self.incomplete: set[str] = set()
        self.with_absences: dict[str, Entry] = {}  # all that may hold one
        self.latched: set[str] = set()
        self.tree = Tree(self.entries, self.ids["/LostAndFound"])
        self.back_references = BackReferences()
        self.changes = ChangeIndex()
        self.journal = Journal()
        self.alarms = Journal()  # apart, so that a flood of conflicts cannot push one out
        self.audit = Audit()
        self.observers = Observers()
        # Erasures applied since the snapshot that this store was loaded from. What each one
        # erased is in the files until a snapshot taken after it replaces them.
        self.erasures = 0
        # Where the log ends: how many frames it has ever held, and the checksum of the last.
        self.frame_count = 0
        self.frame_checksum = crc32(state.node_id.encode())
        # The one index or cache of a kind, made on first use. It goes when the store does.
        self._derived = Derived(self)
        self.derived: Deriver = self._derived.__getitem__
        self._schema: Schema | None = None
        self.schema_classes = frozenset(self.ids[name] for name in SCHEMA_CLASSES)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """``deepcopy`` shares built-in methods and weak references, which lead to the original."""
        vars(self).update(state, _derived=Derived(self))
        self._derived.update(state["_derived"])
        self.derived = self._derived.__getitem__

    @property
    def schema(self) -> Schema:
        """The compiled schema: a new object whenever a definition has changed."""
        if self._schema is None:
            self._schema = compile_schema(self)
        return self._schema

    @property
    def is_bare(self) -> bool:
        """Whether the domain has the specification's definitions alone."""
        namespace = self.entries.get(self.ids[NAMESPACE])
        return namespace is None or not namespace.system

    def alive(self, guid: str) -> Entry | None:
        entry = self.entries.get(guid)
        return entry if entry is not None and entry.stage is ALIVE else None

    def is_schema_object(self, entry: Entry) -> bool:
        """Whether it is a definition or a namespace."""
        return entry.class_id in self.schema_classes

    def replay(self, frame: Frame) -> None:
        self.state.running_us = frame.running_us
        for effect in frame.effects:
            self.apply(effect, frame.at_us)
        self.state.note_revocations(frame)
        self.audit.note(frame)

    def apply(self, effect: Effect, at_us: int) -> None:
        match effect:
            case Revival():
                self.apply_change(effect, at_us)
                self.recertify(effect)
            case Change():
                self.apply_change(effect, at_us)
            case Birth():
                self.apply_pulled_birth(effect, at_us, self.state.running_us)
            case Harden():
                self._erase(self.entries[effect.id], partial(hardened, self))
            case Purge():
                self._purge(self.entries[effect.id])
            case Forget():
                self._forget(self.entries[effect.id], effect)
            case JournalEntry():
                self.journal.append(replace(effect))  # a copy, since an erasure changes it
                if effect.alarm:
                    self.alarms.append(replace(effect))
            case ClearAlarms():
                self.alarms = Journal()
            case SignIns():
                pass
            case _:
                self.state.apply(effect)
                if self._schema is not None and self._schema.awaits_arrivals:
                    self._schema = None

    def apply_change(self, change: Change, at_us: int) -> list[Atom]:
        """Returns the atoms that the change displaced."""
        atoms, entry = change.atoms, self.entries.get(change.id)
        first = atoms[0]
        self.state.usn = usn = first.local_usn
        if entry is None:
            entry = Entry(
                change.id, intern(change.class_id), change.system, change.created_us, at_us, usn
            )
            self._register(entry)
        else:
            entry.created_us, unaudited = change.created_us, self.unaudited
            is_unaudited = first.attribute in unaudited and unaudited.issuperset(
                map(_ATTRIBUTE, atoms)
            )
            if not (is_unaudited and entry.usn_changed):
                entry.usn_changed, entry.arrived_us = usn, at_us
        displaced = self._replace(entry, atoms, ())
        if entry.stage is not ALIVE and LATCH in map(_ATTRIBUTE, atoms):
            self._latch(entry, atoms)
        return displaced

    def apply_birth(self, change: Change, parent: Entry, name: str, at_us: int) -> None:
        """A short cut of ``apply_change``, for an ordinary new object outside the schema.

        Its existence and its placement share a stamp, and every other atom ``packs_with`` them.
        """
        atoms = change.atoms
        class_id, parent_id = intern(change.class_id), intern(parent.id)
        entry = Entry.born(change.id, class_id, parent_id, name, atoms, at_us)
        self._admit(entry)
        for observer in self.observers.concerned(entry, atoms):
            observer(entry, (), atoms)

    def apply_pulled_birth(self, birth: Birth, at_us: int, running_us: int) -> None:
        """The same for one that ``is_packable``."""
        entry = entry_of(birth, self.state.usn + 1, at_us, running_us)
        self._admit(entry)
        if self.observers.may_concern(entry):
            atoms = entry.packed_atoms()
            for observer in self.observers.concerned(entry, atoms):
                observer(entry, (), atoms)

    def recertify(self, revival: Revival) -> bytes:
        """What follows its ``apply_change``. Observers hear nothing, since no value changes."""
        entry = self.entries[revival.id]
        usns = entry.packed_usns
        before = entry.recertify(revival.atoms[0].origin)
        self.changes.move_rows(entry, usns)
        return before

    def undo_change(
        self,
        change: Change | Birth,
        displaced: list[Atom],
        usn_changed: int,
        arrived_us: int,
        before_recertify: bytes | None,
    ) -> None:
        """Take back the last change, which set no latch, given the entry's earlier marks."""
        entry = self.entries[change.id]
        if before_recertify is not None:
            entry.take_back(before_recertify)
            self.changes.move_rows(entry, ())
        self.state.usn -= 1
        entry.usn_changed, entry.arrived_us = usn_changed, arrived_us
        dropped = entry.atoms() if isinstance(change, Birth) else change.atoms
        self._replace(entry, displaced, dropped)
        if not usn_changed:
            self._unregister(entry)

    def load(self, entries: Sequence[Entry]) -> None:
        """Fill an empty store. Raises ``RepeatedObject``."""
        self.entries.update((entry.id, entry) for entry in entries)
        if len(self.entries) != len(entries):
            raise RepeatedObject
        self.index_loaded()

    def index_loaded(self) -> None:
        """Take in what a snapshot has put into ``entries``, which was empty.

        Each index is made in a pass of its own, which keeps it in the processor's cache.
        """
        entries = [*self.entries.values()]
        self._load_instances(entries)
        self.tree.load()
        self.changes.load(entries)
        for entry in entries:
            if entry.may_hold_absences:
                self.with_absences[entry.id] = entry
                loose = [a for slots in entry.loose_attributes().values() for a in slots.values()]
                self.changes.update(entry, (), loose)
                self.back_references.update(entry, (), loose)
            if entry.stage is not ALIVE:
                self._file_by_stage(entry)
                if entry.atom(LATCH):
                    self.latched.add(entry.id)

    def finish_indexes(self) -> Steps[None]:
        """Do in slices what a load has left to the first request that needs it."""
        yield from self.changes.finish_loading()
        yield from self.tree.finish_loading()

    def _load_instances(self, entries: Sequence[Entry]) -> None:
        by_class: dict[str, list[Entry]] = {}
        for class_id, alike in groupby(entries, _CLASS_ID):
            by_class.setdefault(class_id, []).extend(alike)
        for class_id, members in by_class.items():
            if len(members) < len(entries) * _DOMINANT_SHARE:
                self.instances[class_id] = {entry.id: entry for entry in members}
                continue
            # A copy takes a tenth of the time that filling a dictionary does.
            instances = self.instances[class_id] = self.entries.copy()
            for others in by_class.values():
                for entry in () if others is members else others:
                    del instances[entry.id]

    def _admit(self, born: Entry) -> None:
        self.state.usn = born.usn_changed
        self._register(born)
        self.changes.add_row(born.usn_changed, born)
        self.tree.add(born)

    def _register(self, entry: Entry) -> None:
        self.entries[entry.id] = entry
        try:
            self.instances[entry.class_id][entry.id] = entry
        except KeyError:
            self.instances[entry.class_id] = {entry.id: entry}

    def _unregister(self, entry: Entry) -> None:
        del self.entries[entry.id], self.instances[entry.class_id][entry.id], self.dead[entry.id]
        self.incomplete.discard(entry.id)
        self.latched.discard(entry.id)

    def _file_by_stage(self, entry: Entry) -> None:
        if entry.stage is ALIVE:
            self.dead.pop(entry.id, None)
        else:
            self.dead[entry.id] = entry
        if entry.stage is Stage.INCOMPLETE:
            self.incomplete.add(entry.id)
        else:
            self.incomplete.discard(entry.id)

    def _replace(self, entry: Entry, added: Sequence[Atom], dropped: Sequence[Atom]) -> list[Atom]:
        """Past its birth, the only place where an entry's atoms change and every index follows."""
        if len(added) == 1 and not dropped and (held := entry.overwrite(added[0])) is not None:
            removed = [held]
            self.changes.replace_packed(entry, held.local_usn, added[0].local_usn)
        else:
            removed = self._rearrange(entry, added, dropped)
        if entry.class_id in self.schema_classes:
            self._schema = None
        for observer in self.observers.concerned(entry, (*dropped, *added) if dropped else added):
            observer(entry, removed, added)
        return removed

    def _rearrange(
        self, entry: Entry, added: Sequence[Atom], dropped: Sequence[Atom]
    ) -> list[Atom]:
        """For a change that may alter the entry's stage, place, references or absences."""
        stage, parent, name = entry.stage, entry.parent, entry.name
        had_loose = entry.has_loose
        removed, reshaped = entry.replace(added, dropped)
        loose: Collection[Atom] = ()
        if had_loose or entry.has_loose:
            loose = [*filter(entry.holds_loose, added)]
            self.back_references.update(entry, removed, loose)
        self.changes.update(entry, removed, loose)
        if reshaped:
            self.tree.update(entry, stage, parent, name)
        if entry.stage is not ALIVE or (stage is not ALIVE and entry.id in self.dead):
            self._file_by_stage(entry)
        if entry.may_hold_absences:
            self.with_absences[entry.id] = entry
        elif removed:
            self.with_absences.pop(entry.id, None)
        return removed

    def _reduce(
        self, entry: Entry, atoms: Collection[Atom], remainder: Callable[[Atom], Atom | None]
    ) -> None:
        """Put in each atom's place what an erasure leaves of it."""
        changed = [(atom, left) for atom in atoms if (left := remainder(atom)) is not atom]
        if changed:
            kept = [left for _, left in changed if left is not None]
            self._replace(entry, kept, [atom for atom, _ in changed])

    def _erase(self, entry: Entry, remainder: Callable[[Atom], Atom | None]) -> None:
        self._reduce(entry, entry.atoms(), remainder)
        if entry.usn_changed in (usns := entry.packed_usns):
            entry.usn_changed = usns[usns.index(entry.usn_changed)]  # one number instead of two
        self.journal.erase(entry.id)
        self.alarms.erase(entry.id)
        self.erasures += 1

    def _latch(self, entry: Entry, arrived: Sequence[Atom]) -> None:
        held_from_us = max(atom.held_from_us for atom in arrived)

        def remainder(atom: Atom) -> Atom | None:
            left = without(atom, (entry.id,))
            if left is not None and left.value is None and atom.value is not None:
                left.held_from_us = held_from_us  # it has become an absence, which ages from now
            return left

        self.latched.add(entry.id)
        if entry.id in self.state.set_aside:
            self.state.set_aside.remove(entry.id)
        self._erase(entry, skeletal)
        mentions: dict[Entry, dict[tuple[str, str | None], Atom]] = {}
        for holder, atom in self.back_references.atoms_naming(entry.id):
            mentions.setdefault(holder, {})[atom.slot] = atom
        if entry.class_id == self.ids["attributeDefinition"]:
            for holder in self.derived(AttributeUsers).of(entry.id):
                mentions[holder] = {atom.slot: atom for atom in holder.atoms()}
        for holder, atoms in mentions.items():
            self._reduce(holder, atoms.values(), remainder)

    def _purge(self, entry: Entry) -> None:
        atoms = entry.atoms()
        for atom in atoms:
            if atom.attribute in (EXISTENCE, LATCH):
                self.state.note_dropped(atom)
        # Its GUID can be chosen again, while other nodes still hold the tombstone.
        raise_to(self.state.floors, {a.attribute: a.version for a in atoms if a.is_structural})
        if any(skeletal(atom) != atom for atom in atoms):
            self._erase(entry, skeletal)
        self._replace(entry, (), entry.atoms())
        self._unregister(entry)

    def _forget(self, entry: Entry, forget: Forget) -> None:
        state = self.state
        absences = [atom for slot in forget.slots if (atom := entry.atom(*slot))]
        for atom in absences:
            raise_to(state.floors, {atom.attribute: atom.version})
            state.note_dropped(atom)
        self._replace(entry, (), absences)
