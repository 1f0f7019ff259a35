"""An entry's small plain atoms as columns, which encode to one short bytes value.

The attributes of the values are left to the entry's shape, and the atoms of one write share one
stamp. The order of the fields is the stored layout.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import Final

from msgspec import Struct, msgpack
from msgspec.structs import astuple

from ud_proto.merge import EXISTENCE, PLACEMENT, STRUCTURAL, Absorbed, Atom, recertified

# Every write repacks the object, so these bound what a write pays for atoms it does not touch.
MAX_PACKED_ATOMS: Final = 48
MAX_PACKED_VALUE_CHARS: Final = 512

SharedStamp = tuple[int, int, str, int, str | None, int, int, int, int, bool, Absorbed | None, int]
"""The fields of an ``Atom`` from ``version`` on."""

_LOCAL_USN: Final = 6  # its place in a ``SharedStamp``
local_usn_of: Final = itemgetter(_LOCAL_USN)

_PackedKey = str | bool | None
"""A set key, or True if that is the value itself, or False if it is the value in lower case."""


class Marker(Struct, array_like=True, gc=False):
    """A structural atom or an absence: one that gives no attribute a value."""

    attribute: str
    key: str | None
    value: str | None
    held_from_us: int  # kept out of the stamp, which the rest of its write can then share


class Values(Struct, array_like=True, gc=False):
    """How a ``Packed`` begins: all that a reader who wants no stamps has to decode."""

    values: list[str]


class Packed(Values):
    """Its methods take the attribute of each value. A *place* counts markers, then values."""

    keys: list[_PackedKey]  # of each value
    markers: list[Marker]
    stamp_numbers: list[int]  # by place
    stamps: list[SharedStamp]

    @staticmethod
    def of_birth(atoms: Sequence[Atom], placed_as: str | None) -> tuple["Packed", tuple[str, ...]]:
        """A short cut of ``put``, for an existence, a placement and values that share a stamp.

        Returns the attributes too.
        """
        existence, placement, attributes, values, keys = atoms[0], atoms[1], [], [], []
        for atom in atoms[2:]:
            attributes.append(atom.attribute)
            values.append(value := atom.value or "")
            keys.append(atom.key and packed_key(atom.key, value))
        markers = [
            Marker(EXISTENCE, existence.key, existence.value, existence.held_from_us),
            Marker(PLACEMENT, placement.key, placed_as, placement.held_from_us),
        ]
        packed = Packed(values, keys, markers, [0] * len(atoms), [_stamp(existence, 0)])
        return packed, tuple(attributes)

    def local_usns(self) -> int | tuple[int, ...]:
        """Each once. Most entries have one, which needs no tuple."""
        if len(self.stamps) == 1:
            return self.stamps[0][_LOCAL_USN]
        usns = tuple(dict.fromkeys(map(local_usn_of, self.stamps)))
        return usns[0] if len(usns) == 1 else usns

    def set_keys(self) -> list[str | None]:
        """Of each value."""
        values = self.values
        return [None if key is None else _key(key, values[n]) for n, key in enumerate(self.keys)]

    def atoms(self, attributes: Sequence[str]) -> list[Atom]:
        stamps, numbers, atoms = self.stamps, iter(self.stamp_numbers), []
        for marker in self.markers:
            atom = _atom(marker.attribute, marker.key, marker.value, stamps[next(numbers)])
            atom.held_from_us = marker.held_from_us
            atoms.append(atom)
        # Every pull comes through here, so this is ``_atom`` without its call.
        keys, values, last = self.keys, self.values, None
        for index, number in enumerate(numbers):
            if number != last:
                last = number
                (
                    version, at, origin, cert, by, written, usn, held, rank, restricts, absorbed,
                    delay,
                ) = stamps[number]  # fmt: skip
            value, key = values[index], keys[index]
            atoms.append(
                Atom(
                    attributes[index], None if key is None else _key(key, value), value,
                    None, False, version, at, origin, cert, by, written, usn, held, rank, restricts,
                    absorbed, delay,
                )
            )  # fmt: skip
        return atoms

    def slots(self, attributes: Sequence[str], attribute: str) -> dict[str | None, Atom]:
        slots, markers = {}, self.markers
        for marker in markers:
            if marker.attribute == attribute:
                slots[marker.key] = self.atom_at(markers.index(marker), attribute, marker.key)
        index, left = -1, attributes.count(attribute)
        while left:
            index, left = attributes.index(attribute, index + 1), left - 1
            atom = self.value_at(index, attribute)
            slots[atom.key] = atom
        return slots

    def value_at(self, index: int, attribute: str) -> Atom:
        value, key = self.values[index], self.keys[index]
        stamp = self.stamps[self.stamp_numbers[len(self.markers) + index]]
        return _atom(attribute, None if key is None else _key(key, value), value, stamp)

    def place_of(self, attributes: Sequence[str], attribute: str, key: str | None) -> int | None:
        index, left = -1, attributes.count(attribute)
        while left:
            index, left = attributes.index(attribute, index + 1), left - 1
            if key == _key(self.keys[index], self.values[index]):
                return len(self.markers) + index
        for marker in self.markers:
            if marker.key == key and marker.attribute == attribute:
                return self.markers.index(marker)
        return None

    def atom_at(self, place: int, attribute: str, key: str | None) -> Atom:
        stamp, markers = self.stamps[self.stamp_numbers[place]], self.markers
        if place >= len(markers):
            return _atom(attribute, key, self.values[place - len(markers)], stamp)
        atom = _atom(attribute, key, markers[place].value, stamp)
        atom.held_from_us = markers[place].held_from_us
        return atom

    def remove(self, attributes: list[str], place: int) -> None:
        del self.stamp_numbers[place]
        if (index := place - len(self.markers)) >= 0:
            del attributes[index], self.keys[index], self.values[index]
        else:
            del self.markers[place]

    def overwrite(self, index: int, atom: Atom) -> Atom | None:
        """Put a value in place of this one, if it fits and has the same key. Returns that one."""
        value, key, former_value = atom.value, atom.key, self.values[index]
        if value is None or not _fits(atom):
            return None
        if (held_key := self.keys[index]) is not None or key is not None:
            if _key(held_key, former_value) != key:
                return None
            self.keys[index] = key and packed_key(key, value)
        self.values[index] = value
        numbers, stamps, place = self.stamp_numbers, self.stamps, len(self.markers) + index
        stamp, former = _stamp(atom, atom.held_from_us), numbers[place]
        held = _atom(atom.attribute, key, former_value, stamps[former])
        if stamp in stamps:
            numbers[place] = stamps.index(stamp)
            self.drop_unused_stamps()
        elif numbers.count(former) == 1:
            stamps[former] = stamp
        else:
            numbers[place] = len(stamps)
            stamps.append(stamp)
        return held

    def put(
        self, attributes: list[str], atoms: Sequence[Atom], removed: list[Atom] | None
    ) -> list[Atom]:
        """Take an atom for each of some slots, and add what those held to ``removed``, which is
        None where they are known to be empty.

        Returns the atoms that cannot be packed. A new value takes the place of the old one, so
        that the shape stays as it was.
        """
        markers, numbers, stamps = self.markers, self.stamp_numbers, self.stamps
        keys, values = self.keys, self.values
        refused, last_stamp, number, place = [], None, 0, None
        for atom in atoms:
            attribute, key, value = atom.attribute, atom.key, atom.value
            is_structural = attribute in STRUCTURAL
            is_marker = is_structural or value is None
            fits = is_structural or _fits(atom)
            if (
                removed is not None
                and (place := self.place_of(attributes, attribute, key)) is not None
            ):
                removed.append(self.atom_at(place, attribute, key))
                if not fits or is_marker != (place < len(markers)):
                    self.remove(attributes, place)
                    place = None
            if not fits or (
                len(numbers) >= MAX_PACKED_ATOMS and place is None and not is_structural
            ):
                refused.append(atom)
                continue
            stamp = _stamp(atom, 0 if is_marker else atom.held_from_us)
            if stamp != last_stamp:
                last_stamp, number = stamp, len(stamps)
                if stamp in stamps:
                    number = stamps.index(stamp)
                else:
                    stamps.append(stamp)
            if is_marker or value is None:
                marker = Marker(attribute, key, value, atom.held_from_us)
                if place is None:
                    numbers.insert(len(markers), number)
                    markers.append(marker)
                else:
                    numbers[place], markers[place] = number, marker
                continue
            short_key = key and packed_key(key, value)
            if place is None:
                numbers.append(number)
                attributes.append(attribute)
                keys.append(short_key)
                values.append(value)
            else:
                index = place - len(markers)
                numbers[place], keys[index], values[index] = number, short_key, value
        return refused

    def recertify(self, invocation: str, usn: int) -> None:
        """Give this place in the invocation's stream to every atom that does not have it."""
        for number, stamp in enumerate(self.stamps):
            if stamp[_LOCAL_USN] != usn:
                atom = recertified(_atom("", None, None, stamp), invocation)
                atom.cert_usn = atom.local_usn = usn
                self.stamps[number] = astuple(atom)[-len(stamp) :]

    def drop_unused_stamps(self) -> None:
        numbers, number = self.stamp_numbers, len(self.stamps)
        while number:
            number -= 1
            if number not in numbers:
                del self.stamps[number]
                numbers = self.stamp_numbers = [n - 1 if n > number else n for n in numbers]


def packs_with(atom: Atom, placement: Atom) -> bool:
    """Whether it is a value that can be packed under the placement's stamp."""
    return bool(atom.value) and _fits(atom) and _stamp(atom, 0) == _stamp(placement, 0)


def split_birth(atoms: Sequence[Atom]) -> tuple[list[Atom], Sequence[Atom]]:
    """A new object's atoms: those that ``Packed.of_birth`` takes, if any, and the others."""
    if not 2 <= len(atoms) <= MAX_PACKED_ATOMS:
        return [], atoms
    existence, placement, *rest = atoms
    stamp = _stamp(placement, 0)
    if not (
        existence.attribute == EXISTENCE
        and placement.attribute == PLACEMENT
        and _stamp(existence, 0) == stamp
    ):
        return [], atoms
    born, others = [existence, placement], []
    plain = (None, False, *stamp)  # an atom's fields from ``meta`` on
    for atom in rest:
        if (
            (value := atom.value)
            and astuple(atom)[3:] == plain
            and len(value) <= MAX_PACKED_VALUE_CHARS
            and atom.attribute not in STRUCTURAL
        ):
            born.append(atom)
        else:
            others.append(atom)
    return born, others


def _fits(atom: Atom) -> bool:
    is_long = len(atom.value or atom.key or "") > MAX_PACKED_VALUE_CHARS
    return not (is_long or atom.is_reference or atom.meta)


def _stamp(atom: Atom, held_from_us: int) -> SharedStamp:
    return (
        atom.version, atom.at_us, atom.origin, atom.cert_usn, atom.recertified_by, atom.written_usn,
        atom.local_usn, held_from_us, atom.revocation, atom.restricts, atom.absorbed, atom.delay_s,
    )  # fmt: skip


def _atom(attribute: str, key: str | None, value: str | None, stamp: SharedStamp) -> Atom:
    # A call with a starred argument would take half as long again.
    version, at, origin, cert, by, written, usn, held, rank, restricts, absorbed, delay = stamp
    return Atom(
        attribute, key, value, None, False,
        version, at, origin, cert, by, written, usn, held, rank, restricts, absorbed, delay,
    )  # fmt: skip


def packed_key(key: str, value: str) -> _PackedKey:
    if key == value:
        return True
    # Beyond ASCII, what ``lower`` gives depends on the version of Python.
    return False if value.isascii() and key == value.lower() else key


def _key(packed: _PackedKey, value: str) -> str | None:
    return value if packed is True else value.lower() if packed is False else packed


def pack(packed: Packed) -> bytes:
    # The encoder's own bytes keep all the room that it grew, which is a third more.
    return memoryview(_encode(packed)).tobytes()


_encode: Final = msgpack.Encoder().encode
unpack: Final = msgpack.Decoder(Packed).decode
unpack_values: Final = msgpack.Decoder(Values).decode

NOTHING_PACKED: Final = pack(Packed([], [], [], [], []))
