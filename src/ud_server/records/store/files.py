"""Which files have been uploaded to a collection, and which of them a caller may have."""

from sqlalchemy import exists, select

from ud_proto.records.collections import StoredCollection
from ud_proto.records.versions import FILES
from ud_proto.records.visibility import ReadableSets
from ud_server.records.store import collections
from ud_server.records.store.database import Database, Sql, SqlTransaction
from ud_server.records.store.tables import entries, files


def note_upload(
    database: Database, collection: StoredCollection, hash_: str, size: int, media_type: str
) -> None:
    with database.write() as transaction:
        collections.lock(transaction, collection)
        add(transaction, collection, hash_, size, media_type)


def add(
    transaction: SqlTransaction,
    collection: StoredCollection,
    hash_: str,
    size: int,
    media_type: str,
) -> None:
    insert = transaction.insert(files).values(
        collection=collection.key, hash=hash_, size=size, media_type=media_type
    )
    transaction.run(
        insert.on_conflict_do_update(
            index_elements=list(files.primary_key), set_={"media_type": media_type}
        )
    )


def is_uploaded(sql: Sql, collection: StoredCollection, hash_: str) -> bool:
    query = select(files.c.hash).where(files.c.collection == collection.key, files.c.hash == hash_)
    return sql.row(query) is not None


def published(
    sql: Sql, collection: StoredCollection, hash_: str, sets: ReadableSets
) -> tuple[int, str] | None:
    """The size and media type of a file that any version has held in one of ``sets``."""
    ever_held = exists().where(
        entries.c.collection == collection.key,
        entries.c.type == FILES,
        entries.c.id == hash_,
        entries.c.private.in_(sets),
    )
    query = select(files.c.size, files.c.media_type)
    row = sql.row(
        query.where(files.c.collection == collection.key, files.c.hash == hash_, ever_held)
    )
    return (row.size, row.media_type) if row else None
