"""How one object is held in memory. Besides this, ``packed``, ``entry_block`` and ``births`` know.

Most atoms are packed into one bytes value, which takes a fraction of the memory that objects
would and loads without being parsed. References, values with metadata, long values and
whatever overflows stay loose, where each can be read and replaced without touching the others.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import chain, islice
from operator import attrgetter
from sys import intern
from types import MappingProxyType
from typing import Final

from msgspec import Struct

from ud_proto.merge import EXISTENCE, LATCH, PLACEMENT, STRUCTURAL, Atom, placement_value
from ud_proto.store.packed import (
    NOTHING_PACKED,
    Marker,
    Packed,
    pack,
    split_birth,
    unpack,
    unpack_values,
)
from ud_proto.store.shape import NO_VALUES, Shape, shape_of

_NOTHING: Final[Mapping[str | None, Atom]] = MappingProxyType({})
# Packed in place of a placement's value, where ``parent`` and ``name`` spell it.
_AS_PLACED: Final = ""
_READ_AHEAD: Final = 64
_SCANNED: Final = attrgetter("_packed", "name")

Loose = dict[str, dict[str | None, Atom]]
"""Atoms by attribute and key."""


class Stage(StrEnum):
    ALIVE = "alive"
    DELETED = "deleted"
    SHREDDED = "shredded"
    # Some atoms have arrived by replication, but not yet both existence and placement.
    INCOMPLETE = "incomplete"


# An enum takes several times as long as a module to give up a name, which hot paths feel.
ALIVE: Final = Stage.ALIVE


class Entry(Struct, gc=False, eq=False):
    """One object. ``stage``, ``parent`` and ``name`` repeat what its structural atoms say."""

    id: str
    class_id: str
    system: bool
    created_us: int
    arrived_us: int = 0  # wall time of the last change on this node
    usn_changed: int = 0
    stage: Stage = Stage.INCOMPLETE
    parent: str | None = None
    name: str = ""
    shape: Shape = NO_VALUES
    _usns: int | tuple[int, ...] = ()  # most entries have one, which needs no tuple
    _packs_absences: bool = False
    _packed: bytes = NOTHING_PACKED
    loose: Loose | None = None  # only this class writes it

    @staticmethod
    def born(
        guid: str, class_id: str, parent: str, name: str, atoms: Sequence[Atom], arrived_us: int
    ) -> "Entry":
        """What ``replace`` makes of an empty entry and the atoms of ``Store.apply_birth``."""
        packed, attributes = Packed.of_birth(atoms, _AS_PLACED)
        at_us, usn = atoms[0].at_us, atoms[0].local_usn
        return Entry(
            guid, class_id, False, at_us, arrived_us, usn, ALIVE, parent, name,
            shape_of(attributes), usn, False, pack(packed),
        )  # fmt: skip

    def shaped_values(self) -> tuple[Shape, list[str]]:
        """The packed values, in the order of the shape's ``attributes``: the fastest read.

        Unless ``has_loose``, these are all the values that the entry has.
        """
        return self.shape, unpack_values(self._packed).values

    def atoms(self) -> list[Atom]:
        """Every atom, absences and the structural ones included, in no particular order."""
        atoms = self.packed_atoms()
        if self.loose:
            for slots in self.loose.values():
                atoms += slots.values()
        return atoms

    def packed_atoms(self) -> list[Atom]:
        """The structural atoms and the small plain values: a bounded number."""
        return self._unpack().atoms(self.shape.attributes)

    @property
    def packed_usns(self) -> tuple[int, ...]:
        """The local USNs of the packed atoms, each once."""
        return (usns,) if isinstance(usns := self._usns, int) else usns

    def loose_attributes(self) -> Mapping[str, Mapping[str | None, Atom]]:
        """What ``packed_atoms`` leaves out, by attribute and key. A live view: do not keep it."""
        return self.loose or {}

    def references(self, attribute: str) -> Mapping[str | None, Atom]:
        """A live view of a reference attribute's atoms by key, absences included."""
        return self.loose.get(attribute, _NOTHING) if self.loose else _NOTHING

    def atom(self, attribute: str, key: str | None = None) -> Atom | None:
        if self.loose and (atom := self.loose.get(attribute, _NOTHING).get(key)):
            return atom
        if not self._may_pack(attribute):
            return None
        packed = self._unpack() if attribute == PLACEMENT else unpack(self._packed)
        place = packed.place_of(self.shape.attributes, attribute, key)
        return None if place is None else packed.atom_at(place, attribute, key)

    def slots(self, attribute: str) -> dict[str | None, Atom]:
        """One attribute's atoms by key, absences included."""
        slots, attributes = {}, self.shape.attributes
        if attributes.count(attribute) == 1 and not self._packs_absences:
            atom = unpack(self._packed).value_at(attributes.index(attribute), attribute)
            slots = {atom.key: atom}
        elif self._may_pack(attribute):
            packed = self._unpack() if attribute == PLACEMENT else unpack(self._packed)
            slots = packed.slots(attributes, attribute)
        if self.loose and attribute in self.loose:
            slots.update(self.loose[attribute])
        return slots

    def values(self, attribute: str) -> list[str]:
        """One attribute's present values, in no particular order."""
        attributes, values = self.shape.attributes, []
        if count := attributes.count(attribute):
            packed = unpack_values(self._packed).values
            if count == 1:
                values = [packed[attributes.index(attribute)]]
            else:
                values = [packed[n] for n, held in enumerate(attributes) if held == attribute]
        elif attribute in STRUCTURAL and (atom := self.atom(attribute)):
            return [atom.value or ""]
        if self.loose and attribute in self.loose:
            values += [a.value for a in self.loose[attribute].values() if a.value is not None]
        return values

    def value(self, attribute: str) -> str | None:
        values = self.values(attribute)
        return values[0] if values else None

    def structural(self, attribute: str) -> Atom:
        """The existence or placement atom of an entry that is not incomplete."""
        if (atom := self.atom(attribute)) is None:
            raise KeyError(attribute)
        return atom

    def may_mention(self, guid: bytes) -> bool:
        """A quick test for scans: False proves that no atom has this attribute, value or origin."""
        if self.loose is not None or (text := guid.decode()) in self.shape.attributes:
            return True
        return guid in self._packed or text == self.parent

    def may_hold(self, attribute: str, encoded: bytes) -> bool:
        """The same for an attribute alone, and so also False for most entries with references."""
        return (
            attribute in self.shape.attributes
            or (self._packs_absences and encoded in self._packed)
            or (self.loose is not None and attribute in self.loose)
        )

    @property
    def may_hold_absences(self) -> bool:
        return self._packs_absences or self.loose is not None

    def is_all_in_shape(self) -> bool:
        """Whether its shape names every attribute that it holds, or that its last change wrote."""
        if self._packs_absences or self.loose is not None:
            return False
        usns = self._usns
        return usns == self.usn_changed if isinstance(usns, int) else self.usn_changed in usns

    @property
    def has_loose(self) -> bool:
        return self.loose is not None

    def holds_loose(self, atom: Atom) -> bool:
        return self.references(atom.attribute).get(atom.key) is atom

    def overwrite(self, atom: Atom) -> Atom | None:
        """A short cut of ``replace``, for a packed value in place of its attribute's only one.

        Returns the atom that was in the slot. If None, nothing has been done.
        """
        attributes = self.shape.attributes
        if attributes.count(atom.attribute) != 1:
            return None
        packed = unpack(self._packed)
        if (held := packed.overwrite(attributes.index(atom.attribute), atom)) is not None:
            self._packed, self._usns = pack(packed), packed.local_usns()
        return held

    def replace(self, added: Sequence[Atom], dropped: Sequence[Atom]) -> tuple[list[Atom], bool]:
        """Empty the slots of ``dropped``, then fill those of ``added``. For the store alone.

        ``added`` has one atom for each slot. Returns the atoms that were in those slots, and
        whether a structural one changed.
        """
        removed: list[Atom] = []
        if self._packed is NOTHING_PACKED and self.loose is None:
            return removed, self._fill(added)
        attributes, reshaped = [*self.shape.attributes], False
        touched = (*dropped, *added) if dropped else added
        packed = unpack(self._packed)
        for atom in touched:
            if atom.attribute in STRUCTURAL:
                reshaped = True
                self._spell_placement(packed.markers)
                break
        if self.loose:
            removed += filter(None, map(self._pop_loose, touched))
        for atom in dropped:
            if (place := packed.place_of(attributes, atom.attribute, atom.key)) is not None:
                removed.append(packed.atom_at(place, atom.attribute, atom.key))
                packed.remove(attributes, place)
        for atom in packed.put(attributes, added, removed):
            self._add_loose(atom)
        if removed:
            packed.drop_unused_stamps()
        if reshaped:
            self._read_structure(packed.markers)
        self._pack(packed, tuple(attributes))
        return removed, reshaped

    def recertify(self, invocation: str) -> bytes:
        """Move every packed atom to the last change's USN. For the store alone.

        Returns what ``take_back`` needs.
        """
        before, packed = self._packed, unpack(self._packed)
        packed.recertify(invocation, self.usn_changed)
        self._packed, self._usns = pack(packed), self.usn_changed
        return before

    def take_back(self, before: bytes) -> None:
        """Undo ``recertify``, which must be the last thing that was done."""
        self._pack(unpack(before), self.shape.attributes)

    def _fill(self, atoms: Sequence[Atom]) -> bool:
        """Take its first atoms. Returns whether any is structural."""
        born, others = split_birth(atoms)
        packed, shaped = Packed.of_birth(born, born[1].value) if born else (self._unpack(), ())
        attributes = [*shaped]
        reshaped = bool(born) or any(atom.is_structural for atom in others)
        if others:
            for atom in packed.put(attributes, others, None):
                self._add_loose(atom)
        if reshaped:
            self._read_structure(packed.markers)
        self._pack(packed, tuple(attributes))
        return reshaped

    def _may_pack(self, attribute: str) -> bool:
        return self._packs_absences or attribute in STRUCTURAL or attribute in self.shape.attributes

    def _unpack(self) -> Packed:
        packed = unpack(self._packed)
        self._spell_placement(packed.markers)
        return packed

    def _spell_placement(self, markers: list[Marker]) -> None:
        for marker in markers:
            if marker.value == _AS_PLACED and marker.attribute == PLACEMENT and self.name:
                marker.value = placement_value(self.parent, self.name)

    def _pack(self, packed: Packed, attributes: tuple[str, ...]) -> None:
        self._packed = pack(packed)
        if attributes != self.shape.attributes:
            self.shape = shape_of(attributes)
        self._usns, self._packs_absences = packed.local_usns(), False
        for marker in packed.markers:
            if marker.value is None:
                self._packs_absences = True

    def _add_loose(self, atom: Atom) -> None:
        atom.attribute = intern(atom.attribute)
        atom.origin = intern(atom.origin)
        if atom.value == atom.key:
            atom.value = atom.key
        if self.loose is None:
            self.loose = {}
        self.loose.setdefault(atom.attribute, {})[atom.key] = atom

    def _pop_loose(self, atom: Atom) -> Atom | None:
        if not self.loose or not (slots := self.loose.get(atom.attribute)):
            return None
        held = slots.pop(atom.key, None)
        if not slots:
            del self.loose[atom.attribute]
            self.loose = self.loose or None
        return held

    def _read_structure(self, markers: list[Marker]) -> None:
        """Also takes out of the placement what ``parent`` and ``name`` then say."""
        existence, placement, latch = None, None, False
        for marker in markers:
            if marker.value is None:
                continue
            if marker.attribute == EXISTENCE:
                existence = marker
            elif marker.attribute == PLACEMENT:
                placement = marker
            elif marker.attribute == LATCH:
                latch = True
        if existence is None or placement is None:
            self.stage, self.parent, self.name = Stage.INCOMPLETE, None, ""
            return
        parent, _, self.name = (placement.value or "").partition("/")
        self.parent = intern(parent) if parent else None
        if self.name:
            placement.value = _AS_PLACED
        if latch:
            self.stage = Stage.SHREDDED
        elif existence.value == "alive":
            self.stage = ALIVE
            if parent and not self.name:
                self.name = self.id  # restored elsewhere after its name was hardened away here
        else:
            self.stage = Stage.DELETED if self.name else Stage.SHREDDED


def read_ahead(entries: Iterator[Entry]) -> Iterator[Entry]:
    """The same entries, for a scan in another order than that of memory.

    A tight loop over some lets the processor fetch them all at once, and not one after another.
    """

    def some() -> list[Entry]:
        found = [*islice(entries, _READ_AHEAD)]
        deque(map(_SCANNED, found), maxlen=0)
        return found

    return chain.from_iterable(iter(some, []))
