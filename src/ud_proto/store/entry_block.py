"""Some entries as a snapshot holds them. The order of the fields is the stored layout."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import starmap
from operator import attrgetter
from sys import intern
from typing import Final, TypeVar

from msgspec import Struct

from ud_proto.merge import Atom
from ud_proto.store.entry import Entry, Loose, Stage
from ud_proto.store.shape import shape_of

T = TypeVar("T")
_KIND: Final = attrgetter("class_id", "system", "stage", "shape.attributes", "_packs_absences")


class EntryKind(Struct, array_like=True, frozen=True, gc=False):
    """What many entries have in common."""

    class_id: str
    system: bool
    stage: Stage
    attributes: tuple[str, ...]
    packs_absences: bool


class EntryBlock(Struct, array_like=True):
    """From ``ids`` to ``packed``, each list has one item for each entry.

    Columns load a fifth sooner than rows, since no Python code runs for a plain entry.
    """

    kinds: list[EntryKind]
    parents: list[str | None]
    ids: list[str]
    kind_places: list[int]
    parent_places: list[int]
    names: list[str]
    created_us: list[int]
    arrived_us: list[int | None]  # None: when it was created
    usn_changed: list[int]
    packed_usns: list[int | tuple[int, ...] | None]  # None: only ``usn_changed``
    packed: list[bytes]
    loose: dict[int, Loose]  # by the entry's place in the block


def block_of(entries: Collection[Entry]) -> EntryBlock:
    kinds: dict[tuple[str, bool, Stage, tuple[str, ...], bool], int] = {}
    parents: dict[str | None, int] = {}
    kind_places = [kinds.setdefault(kind, len(kinds)) for kind in map(_KIND, entries)]
    parent_places = [parents.setdefault(entry.parent, len(parents)) for entry in entries]
    return EntryBlock(
        [EntryKind(*kind) for kind in kinds],
        [*parents],
        [entry.id for entry in entries],
        kind_places,
        parent_places,
        [entry.name for entry in entries],
        [entry.created_us for entry in entries],
        [None if entry.arrived_us == entry.created_us else entry.arrived_us for entry in entries],
        [entry.usn_changed for entry in entries],
        [None if entry._usns == entry.usn_changed else entry._usns for entry in entries],
        [entry._packed for entry in entries],
        {place: entry.loose for place, entry in enumerate(entries) if entry.loose},
    )


def load_entries(block: EntryBlock, loaded: dict[str, Entry], foreseen: dict[str, str]) -> None:
    """Add them to ``loaded``. They hold one copy of each GUID and number that they repeat.

    ``foreseen`` has the copies of the GUIDs that were referred to before their own block.
    """
    kinds = [
        (intern(k.class_id), k.system, k.stage, shape_of(k.attributes), k.packs_absences)
        for k in block.kinds
    ]
    parents = [parent and intern(parent) for parent in block.parents]
    ids = [*map(foreseen.pop, block.ids, block.ids)] if foreseen else block.ids
    class_ids, systems, stages, shapes, packs_absences = zip(
        *map(kinds.__getitem__, block.kind_places), strict=True
    )
    fields = zip(
        ids,
        class_ids,
        systems,
        block.created_us,
        _filled_in(block.arrived_us, block.created_us),
        block.usn_changed,
        stages,
        map(parents.__getitem__, block.parent_places),
        block.names,
        shapes,
        _filled_in(block.packed_usns, block.usn_changed),
        packs_absences,
        block.packed,
        strict=True,
    )
    loaded.update(zip(ids, starmap(Entry, fields), strict=True))
    for place, loose in block.loose.items():
        entry = loaded[ids[place]]
        for slots in loose.values():
            for atom in _sharing_numbers(slots.values()):
                if atom.is_reference and (key := atom.key):
                    target = loaded.get(key)
                    atom.key = target.id if target else foreseen.setdefault(key, key)
                entry._add_loose(atom)


def _filled_in(column: Sequence[T | None], defaults: Sequence[T]) -> Sequence[T]:
    if column.count(None) == len(column) == len(defaults):
        return defaults
    return [default if own is None else own for own, default in zip(column, defaults, strict=True)]


def _sharing_numbers(atoms: Iterable[Atom]) -> Iterator[Atom]:
    """Neighbours often come from one write, as the members of an imported group do."""
    at_us = cert_usn = local_usn = 0
    for atom in atoms:
        if atom.at_us == at_us and atom.cert_usn == cert_usn and atom.local_usn == local_usn:
            atom.at_us, atom.cert_usn, atom.local_usn = at_us, cert_usn, local_usn
        else:
            at_us, cert_usn, local_usn = atom.at_us, atom.cert_usn, atom.local_usn
        yield atom
