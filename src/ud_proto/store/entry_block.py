"""Some entries as a snapshot holds them. The order of the fields is the stored layout."""

from collections.abc import Iterable, Iterator
from sys import intern

from msgspec import Struct

from ud_proto.merge import Atom
from ud_proto.store.entry import Entry, Loose, Stage
from ud_proto.store.shape import shape_of


class EntryKind(Struct, array_like=True, frozen=True, gc=False):
    """What many entries have in common."""

    class_id: str
    system: bool
    stage: Stage
    attributes: tuple[str, ...]
    packs_absences: bool


class EntryRow(Struct, array_like=True, gc=False):
    id: str
    kind: int
    parent: int
    name: str
    created_us: int
    arrived_us: int | None  # None: when it was created
    usn_changed: int
    packed_usns: int | tuple[int, ...] | None  # None: only ``usn_changed``
    packed: bytes
    loose: Loose | None


class EntryBlock(Struct, array_like=True):
    """A row gives its kind and its parent as places in these lists."""

    kinds: list[EntryKind]
    parents: list[str | None]
    rows: list[EntryRow]


def block_of(entries: Iterable[Entry]) -> EntryBlock:
    kinds: dict[tuple[str, bool, Stage, tuple[str, ...], bool], int] = {}
    parents: dict[str | None, int] = {}
    rows = [
        EntryRow(
            entry.id,
            kinds.setdefault(
                (
                    entry.class_id,
                    entry.system,
                    entry.stage,
                    entry.shape.attributes,
                    entry._packs_absences,
                ),
                len(kinds),
            ),
            parents.setdefault(entry.parent, len(parents)),
            entry.name,
            entry.created_us,
            None if entry.arrived_us == entry.created_us else entry.arrived_us,
            entry.usn_changed,
            None if entry._usns == entry.usn_changed else entry._usns,
            entry._packed,
            entry.loose,
        )
        for entry in entries
    ]
    return EntryBlock([EntryKind(*kind) for kind in kinds], [*parents], rows)


def load_entries(block: EntryBlock, loaded: dict[str, Entry], foreseen: dict[str, str]) -> None:
    """Add them to ``loaded``. They hold one copy of each GUID and number that they repeat.

    ``foreseen`` has the copies of the GUIDs that were referred to before their own rows.
    """
    kinds = [
        (intern(k.class_id), k.system, k.stage, shape_of(k.attributes), k.packs_absences)
        for k in block.kinds
    ]
    parents = [parent and intern(parent) for parent in block.parents]
    for row in block.rows:
        class_id, system, stage, shape, packs_absences = kinds[row.kind]
        guid = foreseen.pop(row.id, row.id) if foreseen else row.id
        entry = loaded[guid] = Entry(
            guid,
            class_id,
            system,
            row.created_us,
            row.created_us if row.arrived_us is None else row.arrived_us,
            row.usn_changed,
            stage,
            parents[row.parent],
            row.name,
            shape,
            row.usn_changed if row.packed_usns is None else row.packed_usns,
            packs_absences,
            row.packed,
        )
        if row.loose:
            for slots in row.loose.values():
                for atom in _sharing_numbers(slots.values()):
                    if atom.is_reference and (key := atom.key):
                        target = loaded.get(key)
                        atom.key = target.id if target else foreseen.setdefault(key, key)
                    entry._add_loose(atom)


def _sharing_numbers(atoms: Iterable[Atom]) -> Iterator[Atom]:
    """Neighbours often come from one write, as the members of an imported group do."""
    at_us = cert_usn = local_usn = 0
    for atom in atoms:
        if atom.at_us == at_us and atom.cert_usn == cert_usn and atom.local_usn == local_usn:
            atom.at_us, atom.cert_usn, atom.local_usn = at_us, cert_usn, local_usn
        else:
            at_us, cert_usn, local_usn = atom.at_us, atom.cert_usn, atom.local_usn
        yield atom
