"""One version as one caller may see it. Every read of a collection's records goes through here."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from attrs import frozen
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

from ud_proto.records.trees import Summary
from ud_server.records.store import denylist
from ud_server.records.store.collections import not_found
from ud_server.records.store.database import AnyRow, Sql
from ud_server.records.store.tables import FILES, blocks, collections, entries, files
from ud_server.records.store.versions import Version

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


class Entry(NamedTuple):
    key: int
    type: str
    id: str
    private: bool
    hash: str
    size: int
    inline: bytes | None


def entry_columns(texts: bool = True) -> list[ColumnElement[Any]]:
    inline = case((entries.c.size <= INLINE_BYTES, _SLICE)) if texts else null()
    return [*entries.c["key", "type", "id", "private", "hash", "size"], inline]


def text_of(sql: Sql, entry: Entry) -> bytes:
    text: bytes | None = entry.inline or sql.value(_TEXT, key=entry.key)
    if text is None:
        raise not_found()
    return text


def held_at(seq: int, table: Any = entries) -> ColumnElement[bool]:
    return and_(table.c.added <= seq, table.c.removed > seq)


@frozen(slots=False)
class View:
    """``sets`` lists the readable ones: False is the public set, and True the private."""

    sql: Sql
    version: Version
    sets: tuple[bool, ...]

    @cached_property
    def schemas(self) -> dict[str, str]:
        """The hash of each readable type's schema, in order of type."""
        listed = (self.version.sets[private].schemas.items() for private in self.sets)
        return dict(sorted(pair for pairs in listed for pair in pairs))

    @cached_property
    def withheld(self) -> list[AnyRow]:
        return [
            entry
            for entry in denylist.withheld_entries(self.sql, self.version.collection)
            if entry.added <= self.version.seq < entry.removed and entry.private in self.sets
        ]

    def totals(self, type_: str, sets: Sequence[bool] | None = None) -> Summary:
        """The count and size of a type's readable records."""
        sets = [private for private in self.sets if sets is None or private in sets]
        trees = [self.version.sets[private].tree(type_) for private in sets]
        withheld = [e.size for e in self.withheld if e.type == type_ and e.private in sets]
        return Summary(
            count=sum(tree.count for tree in trees) - len(withheld),
            bytes=sum(tree.bytes for tree in trees) - sum(withheld),
        )

    @property
    def file_totals(self) -> Summary:
        if True in self.sets:
            return Summary(count=self.version.all_files, bytes=self.version.all_file_bytes)
        return self.version.sets[False].files

    def scan(
        self,
        type_: str,
        after: str = "",
        last: str | None = None,
        *,
        texts: bool = True,
        skip: int = 0,
        expected: int = _PAGE_ROWS,
        where: ColumnElement[bool] | None = None,
    ) -> Iterator[Entry]:
        """Entries in order of id. No connection is held between pages."""
        size = min(expected, _PAGE_ROWS)
        query = select(*entry_columns(texts)).where(
            self.holds(type_),
            entries.c.id > bindparam("after"),
            true() if last is None else entries.c.id <= last,
            true() if where is None else where,
            ~denylist.IS_WITHHELD,
        )
        query = query.order_by(entries.c.id).limit(size)
        while page := self.sql.rows(query.offset(skip), after=after):
            yield from map(Entry._make, page)
            if len(page) < size:
                break
            after, skip = page[-1].id, 0
        # Deleting the collection must break a download, not shorten it.
        if not self.sql.row(_EXISTS, key=self.version.collection):
            raise not_found()

    def count_after(self, type_: str, after: str) -> int:
        query = select(func.count()).where(self.holds(type_), entries.c.id > after)
        count: int = self.sql.value(query.where(~denylist.IS_WITHHELD))
        return count

    def record(self, type_: str, id_: str) -> Entry | None:
        if type_ not in self.schemas:
            return None
        found = select(*entry_columns()).where(
            self.holds(type_), entries.c.id == id_, ~denylist.IS_WITHHELD
        )
        row = self.sql.row(found)
        return Entry._make(row) if row else None

    def files(self, limit: int, offset: int = 0, after: str = "") -> Sequence[AnyRow]:
        """Each readable file's hash, size, media type and count of readable references."""
        media_type = select(files.c.media_type).where(
            files.c.collection == entries.c.collection, files.c.hash == entries.c.hash
        )
        return self.sql.rows(
            select(
                entries.c.id,
                func.max(entries.c.size),
                func.max(media_type.scalar_subquery()),
                func.sum(entries.c.reference_count).cast(entries.c.reference_count.type),
            )
            .where(self.holds(FILES), entries.c.id > after)
            .group_by(entries.c.id)
            .order_by(entries.c.id)
            .limit(limit)
            .offset(offset)
        )

    def holds(self, type_: str, table: Any = entries) -> ColumnElement[bool]:
        return and_(
            table.c.collection == self.version.collection,
            table.c.type == type_,
            held_at(self.version.seq, table),
            or_(*(table.c.private if private else ~table.c.private for private in self.sets)),
        )
