"""How one object is held in memory and in a snapshot. No other module knows the layout.

Most atoms are packed into one bytes value, which takes a third of the memory that objects
would and loads without being parsed. References, values with metadata, long values and
whatever overflows stay loose, where each can be read and replaced without touching the others.
"""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from sys import intern
from types import MappingProxyType
from typing import Final

from msgspec import Struct, msgpack

from ud_proto.merge import EXISTENCE, LATCH, PLACEMENT, STRUCTURAL, Atom, split_placement

# Every write repacks the object, so these bound what a write pays for atoms it does not touch.
MAX_PACKED_ATOMS: Final = 48
MAX_PACKED_VALUE_CHARS: Final = 512

_NOTHING: Final[Mapping[str | None, Atom]] = MappingProxyType({})


class Stage(StrEnum):
    ALIVE = "alive"
    DELETED = "deleted"
    SHREDDED = "shredded"
    # Some atoms have arrived by replication, but not yet both existence and placement.
    INCOMPLETE = "incomplete"


class Fact(Struct, array_like=True, gc=False):
    """The leading fields of an atom: all that a reader who wants no stamps has to unpack."""

    attribute: str
    key: str | None
    value: str | None


_pack = msgpack.Encoder().encode
_unpack = msgpack.Decoder(list[Atom]).decode
_unpack_facts = msgpack.Decoder(list[Fact]).decode


class Entry(Struct, array_like=True, gc=False, eq=False):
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
    packed_usns: tuple[int, ...] = ()
    _packs_absences: bool = False
    _packed: bytes = b"\x90"  # an empty list
    _loose: dict[str, dict[str | None, Atom]] | None = None

    def atoms(self) -> list[Atom]:
        """Every atom, absences and the structural ones included, in no particular order."""
        atoms = _unpack(self._packed)
        if self._loose:
            for slots in self._loose.values():
                atoms += slots.values()
        return atoms

    def packed_atoms(self) -> list[Atom]:
        """The structural atoms and the small plain values: a bounded number."""
        return _unpack(self._packed)

    def packed_facts(self) -> list[Fact]:
        return _unpack_facts(self._packed)

    def loose_attributes(self) -> Mapping[str, Mapping[str | None, Atom]]:
        """What ``packed_atoms`` leaves out, by attribute and key. A live view: do not keep it."""
        return self._loose or {}

    def references(self, attribute: str) -> Mapping[str | None, Atom]:
        """A live view of a reference attribute's atoms by key, absences included."""
        return self._loose.get(attribute, _NOTHING) if self._loose else _NOTHING

    def atom(self, attribute: str, key: str | None = None) -> Atom | None:
        if self._loose and (atom := self._loose.get(attribute, _NOTHING).get(key)):
            return atom
        for atom in _unpack(self._packed):
            if atom.attribute == attribute and atom.key == key:
                return atom
        return None

    def slots(self, attribute: str) -> dict[str | None, Atom]:
        """One attribute's atoms by key, absences included."""
        slots = {atom.key: atom for atom in _unpack(self._packed) if atom.attribute == attribute}
        if self._loose and attribute in self._loose:
            slots.update(self._loose[attribute])
        return slots

    def values(self, attribute: str) -> list[str]:
        """One attribute's present values, in no particular order."""
        values = [
            fact.value
            for fact in _unpack_facts(self._packed)
            if fact.attribute == attribute and fact.value is not None
        ]
        if self._loose and attribute in self._loose:
            values += [a.value for a in self._loose[attribute].values() if a.value is not None]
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
        """A quick test for scans: False proves that no atom has this attribute or value."""
        return self._loose is not None or guid in self._packed

    def may_hold(self, attribute: str, encoded: bytes) -> bool:
        """The same for an attribute alone, and so also False for most entries with references."""
        return encoded in self._packed or (self._loose is not None and attribute in self._loose)

    @property
    def may_hold_absences(self) -> bool:
        return self._packs_absences or self._loose is not None

    @property
    def has_loose(self) -> bool:
        return self._loose is not None

    def holds_loose(self, atom: Atom) -> bool:
        return self.references(atom.attribute).get(atom.key) is atom

    def replace(self, added: Sequence[Atom], dropped: Iterable[Atom]) -> tuple[list[Atom], bool]:
        """Empty the slots of ``dropped``, then fill those of ``added``. For the store alone.

        ``added`` has one atom for each slot. Returns the atoms that were in those slots, and
        whether a structural one changed.
        """
        packed = _unpack(self._packed)
        removed: list[Atom] = []
        reshaped = False
        if packed or self._loose:
            by_slot = {(atom.attribute, atom.key): atom for atom in packed}
            for atom in (*dropped, *added):
                held = by_slot.pop((atom.attribute, atom.key), None) or self._pop_loose(atom)
                if held is not None:
                    removed.append(held)
                    reshaped = reshaped or held.attribute in STRUCTURAL
            packed = list(by_slot.values())
        for atom in added:
            if atom.attribute in STRUCTURAL:
                reshaped = True
            elif (
                atom.is_reference
                or atom.meta
                or len(packed) >= MAX_PACKED_ATOMS
                or len(atom.value or atom.key or "") > MAX_PACKED_VALUE_CHARS
            ):
                self._add_loose(atom)
                continue
            packed.append(atom)
        self._packed = _pack(packed)
        usns: tuple[int, ...] = ()
        structure, packs_absences = {}, False
        for atom in packed:
            if atom.local_usn not in usns:
                usns += (atom.local_usn,)
            if atom.value is None:
                packs_absences = True
            elif reshaped and atom.attribute in STRUCTURAL:
                structure[atom.attribute] = atom
        self.packed_usns, self._packs_absences = usns, packs_absences
        if reshaped:
            self._read_structure(
                structure.get(EXISTENCE), structure.get(PLACEMENT), LATCH in structure
            )
        return removed, reshaped

    def share_strings(self) -> None:
        """After decoding, hold one copy of the GUIDs that many objects repeat."""
        self.class_id = intern(self.class_id)
        self.parent = self.parent and intern(self.parent)
        if self._loose:
            loose, self._loose = self._loose, None
            for slots in loose.values():
                for atom in slots.values():
                    self._add_loose(atom)

    def _add_loose(self, atom: Atom) -> None:
        atom.attribute = intern(atom.attribute)
        atom.origin = intern(atom.origin)
        if atom.value == atom.key:
            atom.value = atom.key
        if self._loose is None:
            self._loose = {}
        self._loose.setdefault(atom.attribute, {})[atom.key] = atom

    def _pop_loose(self, atom: Atom) -> Atom | None:
        if not self._loose or not (slots := self._loose.get(atom.attribute)):
            return None
        held = slots.pop(atom.key, None)
        if not slots:
            del self._loose[atom.attribute]
            self._loose = self._loose or None
        return held

    def _read_structure(self, existence: Atom | None, placement: Atom | None, latch: bool) -> None:
        if existence is None or placement is None:
            self.stage, self.parent, self.name = Stage.INCOMPLETE, None, ""
            return
        parent, self.name = split_placement(placement)
        self.parent = parent and intern(parent)
        if latch:
            self.stage = Stage.SHREDDED
        elif existence.value == "alive":
            self.stage = Stage.ALIVE
            if parent and not self.name:
                self.name = self.id  # restored elsewhere after its name was hardened away here
        else:
            self.stage = Stage.DELETED if self.name else Stage.SHREDDED
