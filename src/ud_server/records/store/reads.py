"""The records and files of one version, in the sets that a reader may see."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Integer,
    and_,
    bindparam,
    case,
    cast,
    func,
    null,
    or_,
    select,
    true,
)

from ud_proto.records.collections import collection_not_found
from ud_proto.records.file_names import split_names
from ud_proto.records.rows import ListedFile, RecordRun, StoredRecord
from ud_proto.records.versions import FILES, StoredVersion
from ud_proto.records.visibility import ReadableSets
from ud_server.records.store import denylist
from ud_server.records.store.database import Sql
from ud_server.records.store.tables import blocks, collections, entries, files

# Texts up to this size come with their page, and larger ones singly, which bounds memory.
INLINE_BYTES = 8192
_PAGE_ROWS = 1000

_SLICE = (
    select(func.substr(blocks.c.text, entries.c.start + 1, cast(entries.c.size, Integer)))
    .where(blocks.c.key == entries.c.block)
    .scalar_subquery()
)
_TEXT = select(_SLICE).select_from(entries).where(entries.c.key == bindparam("key"))
_EXISTS = select(collections.c.key).where(collections.c.key == bindparam("key"))


def entry_columns(texts: bool = True) -> list[ColumnElement[Any]]:
    inline = case((entries.c.size <= INLINE_BYTES, _SLICE)) if texts else null()
    return [*entries.c["key", "type", "id", "private", "hash", "size"], inline]


def text_of(sql: Sql, entry: StoredRecord) -> bytes:
    text: bytes | None = entry.inline or sql.value(_TEXT, key=entry.key)
    if text is None:
        raise collection_not_found()
    return text


def _held_at(seq: int, table: Any = entries) -> ColumnElement[bool]:
    return and_(table.c.added <= seq, table.c.removed > seq)


def scan(
    sql: Sql,
    version: StoredVersion,
    sets: ReadableSets,
    type_: str,
    after: str = "",
    last: str | None = None,
    *,
    texts: bool = True,
    skip: int = 0,
    expected: int | None = None,
    absent_at: int | None = None,
    blocked_too: bool = False,
) -> Iterator[StoredRecord]:
    """Entries in order of id. No connection is held between pages."""
    size = min(expected or _PAGE_ROWS, _PAGE_ROWS)
    query = select(*entry_columns(texts)).where(
        _holds(version, sets, type_),
        entries.c.id > bindparam("after"),
        true() if last is None else entries.c.id <= last,
        true() if absent_at is None else ~_held_at(absent_at),
        true() if blocked_too else ~denylist.IS_WITHHELD,
    )
    query = query.order_by(entries.c.id).limit(size)
    while page := sql.rows(query.offset(skip), after=after):
        yield from map(StoredRecord._make, page)
        if len(page) < size:
            break
        after, skip = page[-1].id, 0
    # Deleting the collection must break a download, not shorten it.
    if not sql.row(_EXISTS, key=version.collection):
        raise collection_not_found()


def count_after(
    sql: Sql, version: StoredVersion, sets: ReadableSets, type_: str, after: str
) -> int:
    query = select(func.count()).where(_holds(version, sets, type_), entries.c.id > after)
    count: int = sql.value(query.where(~denylist.IS_WITHHELD))
    return count


def record(
    sql: Sql, version: StoredVersion, sets: ReadableSets, type_: str, id_: str
) -> StoredRecord | None:
    found = select(*entry_columns()).where(
        _holds(version, sets, type_), entries.c.id == id_, ~denylist.IS_WITHHELD
    )
    row = sql.row(found)
    return StoredRecord._make(row) if row else None


def list_files(
    sql: Sql,
    version: StoredVersion,
    sets: ReadableSets,
    limit: int,
    offset: int = 0,
    after: str = "",
) -> list[ListedFile]:
    media_type = select(files.c.media_type).where(
        files.c.collection == entries.c.collection, files.c.hash == entries.c.hash
    )
    rows = sql.rows(
        select(
            entries.c.id,
            func.max(entries.c.size),
            func.max(media_type.scalar_subquery()),
            func.sum(entries.c.reference_count).cast(entries.c.reference_count.type),
        )
        .where(_holds(version, sets, FILES), entries.c.id > after)
        .group_by(entries.c.id)
        .order_by(entries.c.id)
        .limit(limit)
        .offset(offset)
    )
    if not rows:
        return []
    named = select(entries.c.id, entries.c.names).where(
        _holds(version, sets, FILES),
        entries.c.id.between(rows[0].id, rows[-1].id),
        entries.c.names.is_not(None),
    )
    # Where both sets name a file, the private one has every name.
    names = {row.id: row.names for row in sql.rows(named.order_by(entries.c.private))}
    return [ListedFile._make((*row, split_names(names.get(row.id)))) for row in rows]


def count_files_only_in(
    sql: Sql, version: StoredVersion, other: StoredVersion, sets: ReadableSets
) -> int:
    there = entries.alias()
    also_there = select(func.count()).where(
        _holds(other, sets, FILES, there), there.c.id == entries.c.id
    )
    query = select(func.count(entries.c.id.distinct())).where(
        _holds(version, sets, FILES), also_there.correlate(entries).scalar_subquery() == 0
    )
    count: int = sql.value(query)
    return count


def runs(
    sql: Sql, head: StoredVersion, sets: ReadableSets, type_: str, id_: str, since: int
) -> list[RecordRun] | None:
    of_record = select(*entries.c[RecordRun._fields]).where(
        entries.c.collection == head.collection,
        entries.c.type == type_,
        entries.c.id == id_,
        entries.c.added <= head.seq,
        entries.c.private.in_(sets),
        ~denylist.IS_WITHHELD,
    )
    if not sql.row(of_record.limit(1)):
        return None
    return list(map(RecordRun._make, sql.rows(of_record.where(entries.c.removed >= since))))


def _holds(
    version: StoredVersion, sets: ReadableSets, type_: str, table: Any = entries
) -> ColumnElement[bool]:
    return and_(
        table.c.collection == version.collection,
        table.c.type == type_,
        _held_at(version.seq, table),
        or_(*(table.c.private if private else ~table.c.private for private in sets)),
    )
