"""What a push's lines do to the records that the head holds."""

from collections import Counter
from collections.abc import Iterable, Mapping
from operator import itemgetter
from typing import NamedTuple

from attrs import Factory, define

from ud_proto.records.packing import StagedRow, deletion
from ud_proto.records.plans import PlannedType
from ud_proto.records.trees import TreeEdit
from ud_proto.records.versions import StoredVersion

_tree_entry = itemgetter(0, 4, 5)  # of a staged row: the id, the hash and the size
_id, _flagged, _hash, _files = map(itemgetter, (0, 3, 4, 6))


class HeldRecord(NamedTuple):
    """A record of the head. A ``flagged`` one stays private, whatever its schema comes to say."""

    id: str
    key: int
    private: bool
    flagged: bool
    hash: str
    files: str  # the hashes that it refers to, with spaces between


@define
class RecordCounts:
    """How many records a commit changes. A move between the sets is an update."""

    added: int = 0
    removed: int = 0
    updated: int = 0


@define
class RecordEdits:
    """What a store must write for one page of lines. False is the public set, True the private."""

    opened: dict[bool, list[StagedRow]] = Factory(lambda: {False: [], True: []})
    closed: list[int] = Factory(list)  # the keys of held records that the new version lacks
    reflagged: dict[int, bool] = Factory(dict)  # by key, where nothing but the flag changes
    trees: dict[bool, list[TreeEdit]] = Factory(lambda: {False: [], True: []})
    references: Counter[tuple[str, bool]] = Factory(Counter)  # the change, by file and set


def edit_records(
    page: list[StagedRow], held: Mapping[str, HeldRecord], private_type: bool, counts: RecordCounts
) -> RecordEdits:
    """``page`` has one row an id, in order. ``held`` is by id. Adds to ``counts``."""
    edits = RecordEdits()
    opened, trees, references = edits.opened, edits.trees, edits.references
    if not held and not any(map(_flagged, page)) and not any(map(_files, page)):
        # A first push is nearly all such pages, which need no decision for each row.
        opened[private_type] = rows = list(filter(_hash, page))
        trees[private_type] = list(zip(map(_id, rows), map(_tree_entry, rows), strict=True))
        counts.added += len(rows)
        return edits
    added = 0
    for row in page:
        id_, _, _, flagged, hash_, _, files = row
        private = private_type or flagged == 1
        if id_ in held:
            old = held[id_]
            if hash_ == old.hash and private == old.private:
                if flagged != old.flagged:
                    edits.reflagged[old.key] = bool(flagged)
                continue
            if hash_:
                counts.updated += 1
            else:
                counts.removed += 1
            edits.closed.append(old.key)
            if old.files:
                references.subtract((file, old.private) for file in old.files.split())
            if hash_ is None or private != old.private:
                trees[old.private].append((id_, None))
        elif hash_:
            added += 1
        if hash_:
            opened[private].append(row)
            trees[private].append((id_, _tree_entry(row)))
            if files:
                references.update((file, private) for file in files.split())
    counts.added += added
    return edits


def changes_every_record(base: StoredVersion, slug: str, planned: PlannedType | None) -> bool:
    """Whether the type is dropped or changes sets, which reaches records that were not sent."""
    was_private = slug not in base.sets[False].schemas
    return slug in base.schemas and (planned is None or planned.private != was_private)


def implied_rows(held: Iterable[StagedRow], planned: PlannedType | None) -> list[StagedRow]:
    """Such a type's records, as if sent again, or deleted, before the session's first batch."""
    if planned is None:
        return [deletion(row[0], 0) for row in held]
    return [
        (id_, block, start, +flagged, hash_, size, files)
        for id_, block, start, flagged, hash_, size, files in held
    ]
