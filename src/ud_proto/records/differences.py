"""What differs between two versions, and how one record changed over time."""

import heapq
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ud_proto.records.rows import StoredRecord
from ud_proto.records.trees import Span
from ud_proto.records.versions import FILES, StoredVersion
from ud_proto.records.views import VersionView

MAX_HISTORY_VERSIONS = 500


class RecordDifference(NamedTuple):
    type: str
    id: str
    old: StoredRecord | None
    new: StoredRecord | None


def differences(
    old: VersionView, new: VersionView, after: tuple[str, str], *, texts: bool
) -> Iterator[RecordDifference]:
    """In order of type and id. A move between readable sets is a change with equal hashes."""
    for type_ in sorted(old.schemas.keys() | new.schemas.keys()):
        if type_ < after[0]:
            continue
        for first, last in _changed_ranges(old, new, type_):
            first = max(first, after[1] if type_ == after[0] else "")
            if last is None or first < last:
                yield from _differences_within(old, new, type_, first, last, texts)


def spans_lacking(view: VersionView, other: StoredVersion, private: bool, type_: str) -> list[Span]:
    """The nodes of one of the view's trees that the same tree of ``other`` does not have."""
    if view.version.tree(private, type_) == other.tree(private, type_):
        return []
    spans = view.store.tree_spans
    shared = {span.hash for span in spans(other, private, type_)}
    return [span for span in spans(view.version, private, type_) if span.hash not in shared]


def record_history(
    head: VersionView, type_: str, id_: str
) -> tuple[list[dict[str, object]], bool] | None:
    """The changes in the newest versions and whether older ones were cut; None if never seen."""
    version = head.version
    oldest = version.seq - MAX_HISTORY_VERSIONS + 1
    runs = head.store.record_runs(version, head.sets, type_, id_, oldest)
    if type_ == FILES or runs is None:
        return None
    before = {run.removed: (run.hash, run.private) for run in runs}
    after = {run.added: (run.hash, run.private) for run in runs}
    changed = [
        n for n in before | after if oldest <= n <= version.seq and before.get(n) != after.get(n)
    ]
    return [
        {
            "seq": n,
            "semver": semver,
            "createdAt": created_at,
            "change": "added" if n not in before else "updated" if n in after else "removed",
            "hash": after[n][0] if n in after else None,
        }
        for n, semver, created_at in head.store.version_dates(version.collection, changed)
    ], oldest > 1


def _changed_ranges(old: VersionView, new: VersionView, type_: str) -> list[tuple[str, str | None]]:
    """Every changed id lies in a leaf that only one of the versions has."""
    leaves = [
        (span.after, span.last)
        for one, other in ((old, new), (new, old))
        for private in new.sets
        for span in spans_lacking(one, other.version, private, type_)
        if span.interior is None
    ]
    ranges: list[tuple[str, str | None]] = []
    for after, last in sorted(leaves, key=lambda leaf: leaf[0]):
        if ranges and ((end := ranges[-1][1]) is None or after <= end):
            ranges[-1] = ranges[-1][0], end and last and max(end, last)
        else:
            ranges.append((after, last))
    return ranges


def _differences_within(
    old: VersionView, new: VersionView, type_: str, after: str, last: str | None, texts: bool
) -> Iterator[RecordDifference]:
    gone = old.scan(type_, after, last, texts=False, absent_at=new.version.seq)
    come = new.scan(type_, after, last, texts=texts, absent_at=old.version.seq)
    merged = heapq.merge(((e.id, "old", e) for e in gone), ((e.id, "new", e) for e in come))
    for id_, group in groupby(merged, key=lambda item: item[0]):
        sides = {side: record for _, side, record in group}
        was, now = sides.get("old"), sides.get("new")
        if not (was and now and (was.hash, was.private) == (now.hash, now.private)):
            yield RecordDifference(type_, id_, was, now)
