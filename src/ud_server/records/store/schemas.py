"""Where schemas are used and how they are labelled, as far as a caller may know."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, delete, exists, func, or_, select, true, update

from ud_proto.records import RecordsCaller
from ud_proto.records.labels import EVERYONE, label_audiences
from ud_proto.records.plans import PlannedType
from ud_proto.records.rows import SchemaInHead, VisibleSchema
from ud_proto.records.visibility import ANONYMOUS
from ud_server.records.store.collections import readable
from ud_server.records.store.database import Database, Sql, SqlTransaction, contains, fold
from ud_server.records.store.tables import collections, labels, schema_uses, versions

MAX_USAGE = 50


def note_uses(
    transaction: SqlTransaction, collection: int, types: Mapping[str, PlannedType], now: str
) -> None:
    """Record that a new head has exactly these types."""
    of_collection = schema_uses.c.collection == collection
    transaction.run(update(schema_uses).where(of_collection).values(current=False))
    transaction.run_many(
        transaction.insert(schema_uses).on_conflict_do_update(
            index_elements=list(schema_uses.primary_key), set_={"current": True}
        ),
        [
            {"collection": collection, "schema": planned.hash, "slug": slug, "folded": fold(slug)}
            | {"private": planned.private, "first_at": now, "current": True}
            for slug, planned in types.items()
        ],
    )


def find(sql: Sql, caller: RecordsCaller, hash_: str) -> VisibleSchema | None:
    row = sql.row(_visible(caller).where(schema_uses.c.schema == hash_))
    return VisibleSchema._make(row) if row else None


def search(
    sql: Sql, caller: RecordsCaller, filters: Mapping[str, str], limit: int, offset: int
) -> list[VisibleSchema]:
    """``filters`` may hold ``q``, ``label`` and ``slug``."""

    def labelled(text: str) -> ColumnElement[bool]:
        return exists().where(
            labels.c.schema == schema_uses.c.schema,
            _shown_to(caller.organisations),
            contains(labels.c.folded, text),
        )

    def some_use(condition: ColumnElement[bool]) -> ColumnElement[bool]:
        return func.count().filter(condition) > 0

    query = _visible(caller)
    if text := filters.get("q"):
        query = query.having(or_(labelled(text), some_use(contains(schema_uses.c.folded, text))))
    if text := filters.get("label"):
        query = query.having(labelled(text))
    if text := filters.get("slug"):
        query = query.having(some_use(schema_uses.c.slug == text))
    query = query.order_by(func.min(schema_uses.c.first_at).desc(), schema_uses.c.schema)
    return list(map(VisibleSchema._make, sql.rows(query.limit(limit).offset(offset))))


def usage(sql: Sql, caller: RecordsCaller, hash_: str) -> list[SchemaInHead]:
    at_head = and_(versions.c.collection == collections.c.key, versions.c.seq == collections.c.head)
    columns = schema_uses.c.slug, versions.c.semver, collections.c.owner, collections.c.slug
    query = _uses(caller, *columns).join(versions, at_head)
    query = query.where(schema_uses.c.schema == hash_, schema_uses.c.current)
    rows = sql.rows(query.order_by(collections.c.key, schema_uses.c.slug).limit(MAX_USAGE))
    return list(map(SchemaInHead._make, rows))


def labels_of(sql: Sql, organisations: frozenset[str] | None, hash_: str) -> dict[str, str]:
    """Each label that these organisations see, with the time it was first added."""
    added = func.min(labels.c.created_at)
    query = select(labels.c.label, added).where(labels.c.schema == hash_, _shown_to(organisations))
    rows = sql.rows(query.group_by(labels.c.label).order_by(added, labels.c.label))
    return {row[0]: row[1] for row in rows}


def add_label(database: Database, caller: RecordsCaller, hash_: str, label: str, now: str) -> bool:
    """Returns whether the label is new to the caller."""
    with database.write() as transaction:
        new = label not in labels_of(transaction, caller.organisations, hash_)
        row = {"schema": hash_, "label": label, "folded": fold(label), "created_at": now}
        transaction.run_many(
            transaction.insert(labels).on_conflict_do_nothing(),
            [row | {"audience": audience} for audience in _audiences(transaction, caller, hash_)],
        )
    return new


def remove_label(database: Database, hash_: str, label: str) -> None:
    with database.write() as transaction:
        transaction.run(delete(labels).where(labels.c.schema == hash_, labels.c.label == label))


def _audiences(sql: Sql, caller: RecordsCaller, hash_: str) -> list[str]:
    def users() -> list[str]:
        owners = _uses(caller, collections.c.owner).where(schema_uses.c.schema == hash_)
        return [owner for (owner,) in sql.rows(owners.distinct())]

    return label_audiences(caller, find(sql, ANONYMOUS, hash_) is not None, users)


def _shown_to(organisations: frozenset[str] | None) -> ColumnElement[bool]:
    if organisations is None:
        return true()
    return labels.c.audience.in_([EVERYONE, *sorted(organisations)])


def _uses(caller: RecordsCaller, *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    return (
        select(*columns)
        .join_from(schema_uses, collections, collections.c.key == schema_uses.c.collection)
        .where(readable(caller, schema_uses.c.private))
    )


def _visible(caller: RecordsCaller) -> Select[*tuple[Any, ...]]:
    """Every figure is taken over the readable uses alone."""
    return _uses(
        caller,
        schema_uses.c.schema.label("hash"),
        func.min(schema_uses.c.first_at).label("created_at"),
        func.min(schema_uses.c.collection).label("holder"),
        func.count(schema_uses.c.collection.distinct()).label("usage_count"),
    ).group_by(schema_uses.c.schema)
