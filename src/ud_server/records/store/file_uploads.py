"""The uploads of large files. Any node on the store can serve any step."""

import uuid
from collections.abc import Callable

from sqlalchemy import ColumnElement, Update, delete, func, select, update

from ud_proto.records.collections import StoredCollection
from ud_proto.records.file_uploads import (
    LAPSED,
    NO_BYTES,
    FileUpload,
    UploadStatus,
    forgotten_before,
)
from ud_proto.records.log import timestamp
from ud_server.records.store import collections, files, tables
from ud_server.records.store.database import Database, Sql
from ud_server.records.store.tables import file_uploads

# A request waits for the sweep, so a backlog is left to the next ones.
_SWEPT_AT_ONCE = 100


def begin(
    database: Database,
    collection: StoredCollection,
    hash_: str,
    size: int,
    media_type: str,
    now_us: int,
) -> str:
    upload = FileUpload(str(uuid.uuid4()), hash_, size, media_type)
    row = upload._asdict() | {"collection": collection.key, "created_at": timestamp(now_us)}
    with database.write() as transaction:
        collections.lock(transaction, collection)
        transaction.run(file_uploads.insert().values(row))
    return upload.id


def find(sql: Sql, collection: StoredCollection, id_: str) -> FileUpload | None:
    query = select(*file_uploads.c[FileUpload._fields])
    row = sql.row(
        query.where(file_uploads.c.id == id_, file_uploads.c.collection == collection.key)
    )
    return FileUpload._make(row) if row else None


def note_received(database: Database, collection: StoredCollection, upload: FileUpload) -> None:
    with database.write() as transaction:
        collections.lock(transaction, collection)
        transaction.run(_change(upload, "pending").values(status="received", error=None))


def reject(database: Database, collection: StoredCollection, upload: FileUpload, why: str) -> None:
    """The bytes may be sent again. If they are not, this is why the upload fails."""
    with database.write() as transaction:
        transaction.run(_change(upload, "pending").values(error=why))


def complete(database: Database, collection: StoredCollection, upload: FileUpload) -> None:
    with database.write() as transaction:
        collections.lock(transaction, collection)
        if transaction.run(_change(upload, "received").values(status="verified")):
            files.add(transaction, collection, upload.hash, upload.size, upload.media_type)
        why = func.coalesce(file_uploads.c.error, NO_BYTES)
        transaction.run(_change(upload, "pending").values(status="failed", error=why))


def sweep(database: Database, delete_bytes: Callable[[str, str], None], now_us: int) -> None:
    """Forget old uploads, and delete the bytes that only they had a claim to."""
    is_old = file_uploads.c.created_at < forgotten_before(now_us)
    query = select(tables.collections.c.id, file_uploads.c.hash).distinct()
    query = query.where(tables.collections.c.key == file_uploads.c.collection, is_old)
    for collection_id, hash_ in database.rows(query.limit(_SWEPT_AT_ONCE)):
        if not (collection := collections.by_id(database, collection_id)):
            continue
        of_file = _of_file(collection, hash_)
        # Committed first, or a crash could leave an upload that completes without its bytes.
        with database.write() as transaction:
            lapsed = update(file_uploads).where(of_file, is_old)
            transaction.run(lapsed.values(status="failed", error=LAPSED))
        with database.write() as transaction:
            collections.lock(transaction, collection)
            if transaction.run(delete(file_uploads).where(of_file, is_old)) and not (
                transaction.row(select(file_uploads.c.id).where(of_file))
                or files.is_uploaded(transaction, collection, hash_)
            ):
                delete_bytes(collection.id, hash_)


def put_off_sweep(
    database: Database, collection: StoredCollection, hash_: str, now_us: int
) -> None:
    """Call before storing these bytes without an upload, since they have no row until after."""
    of_file = _of_file(collection, hash_)
    if database.row(select(file_uploads.c.id).where(of_file)):
        with database.write() as transaction:
            collections.lock(transaction, collection)
            renewed = update(file_uploads).where(of_file).values(created_at=timestamp(now_us))
            transaction.run(renewed)


def _of_file(collection: StoredCollection, hash_: str) -> ColumnElement[bool]:
    return (file_uploads.c.collection == collection.key) & (file_uploads.c.hash == hash_)


def _change(upload: FileUpload, status: UploadStatus) -> Update:
    return update(file_uploads).where(
        file_uploads.c.id == upload.id, file_uploads.c.status == status
    )
