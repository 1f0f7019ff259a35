"""What differs between two views, and how one record changed over time."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import func, select

from ud_server.records.store import denylist, nodes
from ud_server.records.store.database import AnyRow, Sql
from ud_server.records.store.tables import FILES, entries, versions
from ud_server.records.store.views import Entry, View, held_at

MAX_HISTORY_VERSIONS = 500


class RecordDifference(NamedTuple):
    type: str
    id: str
    old: Entry | None
    new: Entry | None


def changes(
    old: View, new: View, after: tuple[str, str], *, texts: bool
) -> Iterator[RecordDifference]:
    """In order of type and id. A move between readable sets is a change with equal hashes."""
    for type_ in sorted(old.schemas.keys() | new.schemas.keys()):
        if type_ < after[0]:
            continue
        for first, last in _changed_ranges(old, new, type_):
            first = max(first, after[1] if type_ == after[0] else "")
            if last is None or first < last:
                yield from _changes_within(old, new, type_, first, last, texts)


def files_only_in(view: View, other: View) -> int:
    there = entries.alias()
    also_there = select(func.count()).where(other.holds(FILES, there), there.c.id == entries.c.id)
    query = select(func.count(entries.c.id.distinct())).where(
        view.holds(FILES), also_there.correlate(entries).scalar_subquery() == 0
    )
    count: int = view.sql.value(query)
    return count


def history(head: View, type_: str, id_: str) -> tuple[list[dict[str, object]], bool] | None:
    """The changes in the newest versions and whether older ones were cut; None if never seen."""
    collection, seq = head.version.collection, head.version.seq
    of_record = select(*entries.c["added", "removed", "hash"]).where(
        entries.c.collection == collection,
        entries.c.type == type_,
        entries.c.id == id_,
        entries.c.added <= seq,
        entries.c.private.in_(head.sets),
        ~denylist.IS_WITHHELD,
    )
    if type_ == FILES or not head.sql.row(of_record.limit(1)):
        return None
    oldest = seq - MAX_HISTORY_VERSIONS + 1
    runs = head.sql.rows(of_record.where(entries.c.removed >= oldest))
    before = {run.removed: run.hash for run in runs}
    after = {run.added: run.hash for run in runs}
    changed = [n for n in before | after if oldest <= n <= seq and before.get(n) != after.get(n)]
    return [
        {
            "seq": n,
            "semver": semver,
            "createdAt": created_at,
            "change": "added" if n not in before else "updated" if n in after else "removed",
            "hash": after.get(n),
        }
        for n, semver, created_at in _versions_among(head.sql, collection, changed)
    ], oldest > 1


def _versions_among(sql: Sql, collection: int, seqs: list[int]) -> Sequence[AnyRow]:
    query = select(*versions.c["seq", "semver", "created_at"]).order_by(versions.c.seq)
    return sql.rows(query.where(versions.c.collection == collection, versions.c.seq.in_(seqs)))


def _changed_ranges(old: View, new: View, type_: str) -> list[tuple[str, str | None]]:
    """Every changed id lies in a leaf that only one of the versions has."""
    leaves = [
        (span.after, span.last)
        for one, other in ((old, new), (new, old))
        for private in new.sets
        for span in nodes.spans_lacking(new.sql, one.version, other.version, private, type_)
        if span.interior is None
    ]
    ranges: list[tuple[str, str | None]] = []
    for after, last in sorted(leaves, key=lambda leaf: leaf[0]):
        if ranges and ((end := ranges[-1][1]) is None or after <= end):
            ranges[-1] = ranges[-1][0], end and last and max(end, last)
        else:
            ranges.append((after, last))
    return ranges


def _changes_within(
    old: View, new: View, type_: str, after: str, last: str | None, texts: bool
) -> Iterator[RecordDifference]:
    gone = old.scan(type_, after, last, texts=False, where=~held_at(new.version.seq))
    come = new.scan(type_, after, last, texts=texts, where=~held_at(old.version.seq))
    merged = heapq.merge(((e.id, "old", e) for e in gone), ((e.id, "new", e) for e in come))
    for id_, group in groupby(merged, key=lambda item: item[0]):
        sides = {side: entry for _, side, entry in group}
        was, now = sides.get("old"), sides.get("new")
        if not (was and now and (was.hash, was.private) == (now.hash, now.private)):
            yield RecordDifference(type_, id_, was, now)
