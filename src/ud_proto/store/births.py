"""A ``Birth``: the ``Change`` that it stands for, and its way into and out of an entry."""

from itertools import compress
from sys import intern
from typing import Final

from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, placement_value
from ud_proto.merge.atoms import delay_of
from ud_proto.store.effects import Birth, Change
from ud_proto.store.entry import ALIVE, Entry
from ud_proto.store.packed import (
    MAX_PACKED_ATOMS,
    MAX_PACKED_VALUE_CHARS,
    Marker,
    Packed,
    SharedStamp,
    local_usn_of,
    pack,
    packed_key,
    unpack,
)
from ud_proto.store.shape import shape_of

_PLACED: Final = Marker(PLACEMENT, None, "", 0)  # where the entry's parent and name spell it


def as_change(record: Change | Birth) -> Change:
    if not isinstance(record, Birth):
        return record
    at_us, origin, cert_usn = record.at_us, record.origin, record.cert_usn
    slots = (
        (EXISTENCE, None, "alive"),
        (PLACEMENT, None, placement_value(record.parent, record.name)),
        *zip(record.attributes, record.keys, record.values, strict=True),
    )
    atoms = [
        Atom(attribute, key, value, None, False, 1, at_us, origin, cert_usn)
        for attribute, key, value in slots
    ]
    return Change(record.id, record.class_id, False, at_us, atoms)


def birth_at(usn: int, entry: Entry) -> Birth | None:
    """The entry's packed atoms at this local USN, if they are a ``Birth``."""
    if entry.system or entry.stage is not ALIVE or entry.packed_usns[0] != usn:
        return None
    packed = unpack(entry._packed)
    markers, numbers, (stamp, *later) = packed.markers, packed.stamp_numbers, packed.stamps
    origin, cert_usn, delay_s = stamp[2], stamp[3], stamp[-1]
    if stamp != _stamp(entry.created_us, origin, cert_usn, usn, delay_s):
        return None
    if markers[1] != _PLACED or markers[0].attribute != EXISTENCE or numbers[0] or numbers[1]:
        return None
    attributes, keys, values = entry.shape.attributes, packed.set_keys(), packed.values
    if later or len(markers) > 2:
        if not all(numbers[2 : len(markers)]) or usn in map(local_usn_of, later):
            return None
        kept = [number == 0 for number in numbers[len(markers) :]]
        attributes = tuple(compress(attributes, kept))
        keys, values = [*compress(keys, kept)], [*compress(values, kept)]
    return Birth(
        entry.id, entry.class_id, entry.created_us, origin, cert_usn,
        entry.parent or "", entry.name, attributes, keys, values,
    )  # fmt: skip


def is_packable(birth: Birth) -> bool:
    """Whether ``entry_of`` takes it."""
    for value in birth.values:
        if not 0 < len(value) <= MAX_PACKED_VALUE_CHARS:
            return False
    return bool(birth.name) and len(birth.values) + 2 <= MAX_PACKED_ATOMS


def entry_of(birth: Birth, usn: int, arrived_us: int, running_us: int) -> Entry:
    """What its ``Change`` makes of an empty entry, without the cost of the atoms."""
    at_us, values = birth.at_us, birth.values
    stamp = _stamp(at_us, birth.origin, birth.cert_usn, usn, delay_of(at_us, arrived_us))
    markers = [Marker(EXISTENCE, None, "alive", running_us), _PLACED]
    numbers = [0] * (len(markers) + len(values))
    keys = [key and packed_key(key, values[n]) for n, key in enumerate(birth.keys)]
    packed = pack(Packed(values, keys, markers, numbers, [stamp]))
    return Entry(
        birth.id, intern(birth.class_id), False, at_us, arrived_us, usn, ALIVE,
        intern(birth.parent), birth.name, shape_of(birth.attributes), usn, False, packed,
    )  # fmt: skip


def _stamp(at_us: int, origin: str, cert_usn: int, usn: int, delay_s: int) -> SharedStamp:
    return 1, at_us, origin, cert_usn, None, 0, usn, 0, 0, False, None, delay_s
