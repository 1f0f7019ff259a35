"""Between a ``Birth`` and the ``Change`` that it stands for, and the entry that either makes."""

from sys import intern
from typing import Final

from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, placement_value, split_placement
from ud_proto.merge.atoms import delay_of
from ud_proto.store.effects import Birth, Change
from ud_proto.store.entry import ALIVE, Entry
from ud_proto.store.packed import (
    MAX_PACKED_ATOMS,
    MAX_PACKED_VALUE_CHARS,
    Marker,
    Packed,
    pack,
    packed_key,
    split_birth,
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


def shortened(change: Change) -> Change | Birth:
    """The ``Birth`` that says the same to a peer, if there is one."""
    first = change.atoms[0]
    if change.system or first.value != "alive" or first.stamp[:3] != (0, 1, change.created_us):
        return change
    born, others = split_birth(change.atoms)
    if others or first.recertified_by or first.written_usn or first.restricts or first.absorbed:
        return change
    parent, name = split_placement(born[1])
    attributes, keys, values = [], [], []
    for atom in born[2:]:
        attributes.append(atom.attribute)
        keys.append(atom.key)
        values.append(atom.value or "")
    return Birth(
        change.id, change.class_id, first.at_us, first.origin, first.cert_usn,
        parent or "", name, tuple(attributes), keys, values,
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
    delay_s = delay_of(at_us, arrived_us)
    stamp = 1, at_us, birth.origin, birth.cert_usn, None, 0, usn, 0, 0, False, None, delay_s
    markers = [Marker(EXISTENCE, None, "alive", running_us), _PLACED]
    numbers = [0] * (len(markers) + len(values))
    keys = [key and packed_key(key, values[n]) for n, key in enumerate(birth.keys)]
    packed = pack(Packed(values, keys, markers, numbers, [stamp]))
    return Entry(
        birth.id, intern(birth.class_id), False, at_us, arrived_us, usn, ALIVE,
        intern(birth.parent), birth.name, shape_of(birth.attributes), usn, False, packed,
    )  # fmt: skip
