"""Records and files by hash, across the collections that a caller can read."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, func, or_, select

from ud_proto.records import RecordsCaller
from ud_proto.records.rows import Addition, StoredRecord
from ud_proto.records.versions import FILES
from ud_server.records.store import denylist
from ud_server.records.store.collections import readable
from ud_server.records.store.database import Sql
from ud_server.records.store.reads import entry_columns
from ud_server.records.store.tables import collections, entries, hash_prefix, versions

MAX_RUNS = 300
MAX_VERSIONS_PER_COLLECTION = 100

_IS_RECORD = entries.c.type != FILES
# The sum leaves the planner one way into the entries: by hash, and not by collection.
_HOLDER = entries.c.collection + 0


def _has_hash(hashes: Sequence[str]) -> ColumnElement[bool]:
    prefixes = [hash_[:12] for hash_ in hashes]
    # Given the bare column, SQLite would put a lone hash into the prefix too, and lose the index.
    return and_(hash_prefix(entries.c.hash).in_(prefixes), (entries.c.hash + "").in_(hashes))


def records(sql: Sql, caller: RecordsCaller, hashes: Sequence[str]) -> dict[str, StoredRecord]:
    one_each = _readable(caller, hashes, func.min(entries.c.key)).where(_IS_RECORD)
    keys = one_each.group_by(entries.c.hash).correlate(None)
    rows = sql.rows(select(*entry_columns()).where(entries.c.key.in_(keys)))
    return {row.hash: StoredRecord._make(row) for row in rows}


def first_addition(sql: Sql, caller: RecordsCaller, hash_: str) -> Addition | None:
    row = sql.row(_additions(caller, hash_).limit(1))
    return Addition._make(row) if row else None


def containing_versions(
    sql: Sql, caller: RecordsCaller, hash_: str
) -> tuple[list[tuple[Addition, str, str]], bool]:
    """The collection, time and semver of each readable version with a record, oldest first.

    Also whether a limit has left some out.
    """
    runs: dict[int, list[Addition]] = {}
    additions = list(sql.rows(_additions(caller, hash_).where(_IS_RECORD).limit(MAX_RUNS + 1)))
    truncated = len(additions) > MAX_RUNS
    for row in additions[:MAX_RUNS]:
        run = Addition._make(row)
        runs.setdefault(run.collection, []).append(run)
    found = []
    for collection, its_runs in runs.items():
        seqs, oldest = versions.c.seq, its_runs[0]
        query = select(versions.c.created_at, seqs, versions.c.semver).where(
            versions.c.collection == collection,
            seqs >= oldest.added,
            or_(*(and_(seqs >= run.added, seqs < run.removed) for run in its_runs)),
        )
        rows = list(sql.rows(query.order_by(seqs).limit(MAX_VERSIONS_PER_COLLECTION + 1)))
        truncated |= len(rows) > MAX_VERSIONS_PER_COLLECTION
        found += [
            (at, seq, collection, name) for at, seq, name in rows[:MAX_VERSIONS_PER_COLLECTION]
        ]
    return [(runs[key][0], at, semver) for at, _, key, semver in sorted(found)], truncated


def collection_with_file(sql: Sql, caller: RecordsCaller, hash_: str) -> str | None:
    query = _readable(caller, [hash_], collections.c.id).where(~_IS_RECORD)
    collection_id: str | None = sql.value(query.order_by(collections.c.key).limit(1))
    return collection_id


def _readable(
    caller: RecordsCaller, hashes: Sequence[str], *columns: ColumnElement[Any]
) -> Select[*tuple[Any, ...]]:
    return (
        select(*columns)
        .join_from(entries, collections, collections.c.key == _HOLDER)
        .where(_has_hash(hashes), readable(caller, entries.c.private), ~denylist.IS_WITHHELD)
    )


def _additions(caller: RecordsCaller, hash_: str) -> Select[*tuple[Any, ...]]:
    adding = and_(versions.c.collection == _HOLDER, versions.c.seq == entries.c.added)
    query = _readable(
        caller,
        [hash_],
        *entries.c["collection", "type", "id", "added", "removed"],
        *collections.c["owner", "slug", "name"],
        *versions.c["semver", "created_at"],
    )
    return query.join(versions, adding).order_by(
        versions.c.created_at, versions.c.seq, collections.c.key, entries.c.type
    )
