"""The serving end of a pull: the rows after a cursor, without what the puller has."""

from typing import Final

from ud_proto.merge import EXISTENCE, LATCH, SHORT_CHARS, Atom, Slot, Vector, content_bytes, covers
from ud_proto.replication.witnesses import Witnesses
from ud_proto.schema.policies import SETTINGS
from ud_proto.store.births import birth_at
from ud_proto.store.effects import Birth, Change
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

# About 2,000 small atoms: 10 ms to apply.
MAX_CHUNK_BYTES: Final = 256 * 1024
_ATOM_BYTES: Final = 120  # its GUIDs, stamp and certificate
# Reading a row that the puller has costs about as much as sending one atom.
_ROW_BYTES: Final = _ATOM_BYTES
# No row that this release makes has so much before its last atom. Those of release 0.1.0 can.
_MAX_ROW_BYTES: Final = 1024 * 1024

SentParts = dict[int, set[Slot]]
"""By its USN, what has been sent of a row that takes several chunks."""


def read_records(
    store: Store,
    after_usn: int,
    vector: Vector,
    max_bytes: int,
    parts: SentParts | None = None,
    witnesses: Witnesses | None = None,
) -> tuple[list[Change | Birth], int]:
    """One chunk's records, and the USN that they reach. Pass the same ``parts`` for the next."""
    records: list[Change | Birth] = []
    head, changes = store.state.usn, store.changes
    for usn, entry in changes.rows(after_usn, head):
        birth, has_more = None if changes.has_loose(usn) else birth_at(usn, entry), False
        if birth and birth.cert_usn > vector.get(birth.origin, 0):
            records.append(birth)
            size = _birth_bytes(birth)
        else:
            row = changes.atoms(usn, entry)
            atoms = [atom for atom in row if not covers(vector, atom)] if vector else row
            if witnesses and len(atoms) < len(row):
                witnesses.note(entry, row)
            if (size := _bytes(atoms)) > _MAX_ROW_BYTES:
                atoms, has_more = _next_part(atoms, usn, {} if parts is None else parts)
            if atoms:
                if len(atoms) < len(row) or entry.packed_usns != (usn,):
                    atoms += _lifecycle_beside(entry, atoms)
                records.append(_change(entry, atoms))
        max_bytes -= _ROW_BYTES + size
        if max_bytes <= 0 or has_more:
            reached = usn - has_more
            ahead = _settings_ahead(store, reached, vector) if records else []
            return [*ahead, *records], reached
    return records, head


def _change(entry: Entry, atoms: list[Atom]) -> Change:
    return Change(entry.id, entry.class_id, entry.system, entry.created_us, atoms)


def _bytes(atoms: list[Atom]) -> int:
    size = 0
    for atom in atoms:
        chars = len(atom.value or "") + len(atom.key or "")
        size += _ATOM_BYTES + (content_bytes(atom) if atom.meta or chars > SHORT_CHARS else chars)
    return size


def _birth_bytes(birth: Birth) -> int:
    """As if it had its long form, since the puller may have to give it that."""
    texts = "".join((birth.name, *birth.values, *filter(None, birth.keys)))
    return _ATOM_BYTES * (len(birth.values) + 2) + len(texts.encode())


def _next_part(atoms: list[Atom], usn: int, parts: SentParts) -> tuple[list[Atom], bool]:
    """Some atoms of a large row, and whether more are left."""
    sent = parts.pop(usn, set())
    part: list[Atom] = []
    size = 0
    for atom in atoms:
        if atom.slot not in sent:
            if size > _MAX_ROW_BYTES:
                parts[usn] = sent | {each.slot for each in part}
                return part, True
            part.append(atom)
            size += content_bytes(atom)
    return part, False


def _settings_ahead(store: Store, reached_usn: int, vector: Vector) -> list[Change]:
    """Who may see each attribute, where that lies beyond the end of this chunk.

    A setting that was written again has moved behind the values that it protects. Without this
    the puller would show them until a later chunk came, or for good if none did.
    """
    settings, records = [store.ids[name] for name in SETTINGS], []
    for entry in store.instances.get(store.ids["attributeDefinition"], {}).values():
        if entry.usn_changed > reached_usn and (
            atoms := [
                atom
                for setting in settings
                for atom in entry.slots(setting).values()
                if atom.local_usn > reached_usn and not covers(vector, atom)
            ]
        ):
            atoms += _lifecycle_beside(entry, atoms)
            records.append(_change(entry, atoms))
    return records


def _lifecycle_beside(entry: Entry, atoms: list[Atom]) -> list[Atom]:
    """Each record says whether its object was ever deleted, whatever the puller has seen.

    The puller may have purged the tombstone, or may need to know that a restore came first.
    """
    present = {atom.attribute for atom in atoms}
    return [
        atom
        for atom in entry.packed_atoms()
        if (atom.attribute == LATCH or (atom.attribute == EXISTENCE and atom.version > 1))
        and atom.attribute not in present
    ]
