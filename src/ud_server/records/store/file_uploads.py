"""The uploads of large files. Any node on the store can serve any step."""

import uuid

from sqlalchemy import Update, delete, func, select, update

from ud_proto.records.collections import StoredCollection
from ud_proto.records.file_uploads import NO_BYTES, FileUpload, UploadStatus, forgotten_before
from ud_proto.records.log import timestamp
from ud_server.records.store import collections, files
from ud_server.records.store.database import Database, Sql
from ud_server.records.store.tables import file_uploads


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
        transaction.run(
            delete(file_uploads).where(file_uploads.c.created_at < forgotten_before(now_us))
        )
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


def _change(upload: FileUpload, status: UploadStatus) -> Update:
    return update(file_uploads).where(
        file_uploads.c.id == upload.id, file_uploads.c.status == status
    )
