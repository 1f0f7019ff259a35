"""Versions, which never change once written, and the documents that they name."""

from collections.abc import Iterable

import orjson
from sqlalchemy import bindparam, select

from ud_proto.records import AccessSet, sha256_hex
from ud_proto.records.canonical import is_hash
from ud_proto.records.collections import StoredCollection
from ud_proto.records.rows import VersionDate
from ud_proto.records.versions import HASH_PREFIX, StoredVersion, parse_semver
from ud_server.records.store.database import AnyRow, Sql, SqlTransaction
from ud_server.records.store.tables import documents, versions

_OF_COLLECTION = select(versions).where(versions.c.collection == bindparam("collection"))
_BY = {
    name: _OF_COLLECTION.where(versions.c[name] == bindparam("wanted"))
    .order_by(versions.c.seq.desc())
    .limit(1)
    for name in ("seq", "semver", "hash")
}
_DOCUMENT = select(documents.c.text).where(
    documents.c.collection == bindparam("collection"), documents.c.hash == bindparam("hash")
)


def _version(row: AnyRow) -> StoredVersion:
    public, private = map(AccessSet.from_document, orjson.loads(row.sets))
    return StoredVersion(
        row.collection,
        row.seq,
        {False: public, True: private},
        orjson.loads(row.log_entry),
        row.metadata_hash,
        row.all_files,
        row.all_file_bytes,
    )


def at(sql: Sql, collection: int, seq: int) -> StoredVersion:
    row = sql.row(_BY["seq"], collection=collection, wanted=seq)
    return _version(row) if row else StoredVersion.before_the_first(collection)


def named(sql: Sql, collection: StoredCollection, name: str) -> StoredVersion | None:
    """``name`` is a semver, a version hash or ``latest``."""
    wanted: str | int | None
    if name == "latest":
        column, wanted = "seq", collection.head
    elif name.startswith(HASH_PREFIX) and is_hash(name.removeprefix(HASH_PREFIX)):
        column, wanted = "hash", name
    else:
        column, wanted = "semver", parse_semver(name)
    row = sql.row(_BY[column], collection=collection.key, wanted=wanted)
    return _version(row) if row else None


def between(sql: Sql, collection: StoredCollection, after: int, last: int) -> list[StoredVersion]:
    """Oldest first, and none newer than the head that ``collection`` was read with."""
    after, last = (min(max(bound, 0), collection.head) for bound in (after, last))
    query = _OF_COLLECTION.where(versions.c.seq > after, versions.c.seq <= last)
    rows = sql.rows(query.order_by(versions.c.seq), collection=collection.key)
    return [_version(row) for row in rows]


def dates(sql: Sql, collection: int, seqs: list[int]) -> list[VersionDate]:
    query = select(*versions.c[VersionDate._fields]).order_by(versions.c.seq)
    rows = sql.rows(query.where(versions.c.collection == collection, versions.c.seq.in_(seqs)))
    return list(map(VersionDate._make, rows))


def document(sql: Sql, collection: int, hash_: str) -> bytes:
    text: bytes = sql.value(_DOCUMENT, collection=collection, hash=hash_)
    return text


def add(transaction: SqlTransaction, version: StoredVersion, texts: Iterable[bytes]) -> None:
    """``texts`` are the version's schemas and metadata."""
    transaction.run_many(
        transaction.insert(documents).on_conflict_do_nothing(),
        [{"collection": version.collection, "hash": sha256_hex(t), "text": t} for t in texts],
    )
    transaction.run(
        versions.insert().values(
            collection=version.collection,
            seq=version.seq,
            semver=version.semver,
            created_at=version.log_entry["createdAt"],
            hash=version.hash,
            metadata_hash=version.metadata_hash,
            public_records=version.record_count(False),
            all_records=version.record_count(False) + version.record_count(True),
            all_files=version.all_files,
            all_file_bytes=version.all_file_bytes,
            sets=orjson.dumps([version.sets[False].document(), version.sets[True].document()]),
            log_entry=orjson.dumps(version.log_entry),
        )
    )
