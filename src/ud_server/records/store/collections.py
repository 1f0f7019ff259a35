"""Collections: creating, finding, listing, changing and deleting them."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ColumnElement, and_, bindparam, case, delete, func, or_, select, true, update
from sqlalchemy.exc import IntegrityError

from ud_proto.records import RecordsCaller, RecordsError
from ud_proto.records.collections import CollectionSearch, StoredCollection, collection_not_found
from ud_proto.records.sessions import UNFINISHED
from ud_server.records.store import tables
from ud_server.records.store.database import Database, Sql, SqlTransaction, contains, fold
from ud_server.records.store.tables import collections, sessions, versions

_BY_ID = select(collections).where(collections.c.id == bindparam("id"))
_BY_SLUG = select(collections).where(
    collections.c.owner == bindparam("owner"), collections.c.slug == bindparam("slug")
)
_CONTENTS = (
    *(tables.entries, tables.blocks, tables.nodes, tables.documents, tables.files),
    *(tables.file_uploads, tables.unchecked_file_trees, tables.schema_uses, versions, sessions),
)


def is_member(caller: RecordsCaller) -> ColumnElement[bool]:
    organisations = caller.organisations
    return true() if organisations is None else collections.c.owner.in_(sorted(organisations))


def readable(caller: RecordsCaller, private: ColumnElement[bool]) -> ColumnElement[bool]:
    """The visibility rule, for a row joined to its collection."""
    return or_(and_(collections.c.public, ~private), is_member(caller))


def by_id(sql: Sql, id_: str) -> StoredCollection | None:
    row = sql.row(_BY_ID, id=id_)
    return StoredCollection(*row) if row else None


def by_slug(sql: Sql, owner: str, slug: str) -> StoredCollection | None:
    row = sql.row(_BY_SLUG, owner=owner, slug=slug)
    return StoredCollection(*row) if row else None


def lock(transaction: SqlTransaction, collection: StoredCollection) -> StoredCollection:
    """Its present state, which no other transaction can change until this one ends."""
    row = transaction.row(_BY_ID.with_for_update(), id=collection.id)
    if row is None:
        raise collection_not_found()
    return StoredCollection(*row)


def create(
    database: Database, owner: str, slug: str, name: str, about: str | None, public: bool, now: str
) -> str:
    id_ = str(uuid.uuid4())
    values = _searchable({"slug": slug, "name": name, "description": about})
    values |= {"id": id_, "owner": owner, "public": public, "salt": os.urandom(32).hex()}
    values |= {"created_at": now, "updated_at": now, "head": 0}
    with database.write() as transaction, _slug_must_be_free():
        transaction.run(collections.insert().values(values))
    return id_


def change(
    database: Database, collection: StoredCollection, changes: dict[str, Any], now: str
) -> None:
    with database.write() as transaction, _slug_must_be_free():
        current = lock(transaction, collection)
        texts = {"slug": current.slug, "name": current.name, "description": current.description}
        values = _searchable(texts | changes) | {"updated_at": now}
        transaction.run(update(collections).where(collections.c.key == current.key).values(values))


def remove(database: Database, collection: StoredCollection, if_unused: bool) -> None:
    with database.write() as transaction:
        current = lock(transaction, collection)
        its_sessions = select(sessions.c.key).where(sessions.c.collection == collection.key)
        transaction.rows(its_sessions.with_for_update())
        if if_unused:
            pushes = transaction.rows(its_sessions.where(sessions.c.status.in_(UNFINISHED)))
            current.require_unused(len(pushes))
        for table in tables.staged, tables.staged_files:
            transaction.run(delete(table).where(table.c.session.in_(its_sessions)))
        for table in _CONTENTS:
            transaction.run(delete(table).where(table.c.collection == collection.key))
        transaction.run(delete(collections).where(collections.c.key == collection.key))


def of_owner(sql: Sql, caller: RecordsCaller, owner: str) -> list[StoredCollection]:
    query = select(collections).where(
        collections.c.owner == owner, or_(collections.c.public, is_member(caller))
    )
    return [StoredCollection(*row) for row in sql.rows(query.order_by(*_NEWEST_FIRST))]


_NEWEST_FIRST = (collections.c.updated_at.desc(), collections.c.key.desc())


def search(
    sql: Sql,
    matching: CollectionSearch,
    owner: str | None,
    sort: str | None,
    limit: int,
    offset: int,
) -> list[StoredCollection]:
    count = case(
        (is_member(matching.caller), versions.c.all_records), else_=versions.c.public_records
    )
    orders: dict[str, list[ColumnElement[Any]]] = {
        "name": [collections.c.folded],
        "records": [func.coalesce(count, 0).desc()],
    }
    at_head = and_(versions.c.collection == collections.c.key, versions.c.seq == collections.c.head)
    query = select(collections).outerjoin(versions, at_head).where(_matches(matching))
    if owner is not None:
        query = query.where(collections.c.owner == owner)
    query = query.order_by(*orders.get(sort or "", ()), *_NEWEST_FIRST)
    return [StoredCollection(*row) for row in sql.rows(query.limit(limit).offset(offset))]


def count_by_owner(sql: Sql, matching: CollectionSearch) -> list[tuple[str, int]]:
    query = select(collections.c.owner, func.count()).where(_matches(matching))
    return [(owner, count) for owner, count in sql.rows(query.group_by(collections.c.owner))]


def _matches(matching: CollectionSearch) -> ColumnElement[bool]:
    scope = is_member(matching.caller) if matching.mine else collections.c.public
    found = contains(collections.c.folded, matching.text or "")
    if matching.named:
        owner, slug = matching.named
        found = or_(found, and_(collections.c.owner == owner, contains(collections.c.slug, slug)))
    return and_(scope, found)


def _searchable(values: dict[str, Any]) -> dict[str, Any]:
    text = f"{values['name']}\n{values['slug']}\n{values['description'] or ''}"
    return values | {"folded": fold(text)}


@contextmanager
def _slug_must_be_free() -> Iterator[None]:
    try:
        yield
    except IntegrityError:
        raise RecordsError(409, "The organization has a collection with this slug") from None
