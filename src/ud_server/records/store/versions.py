"""Versions, which never change once written, and the documents that they name."""

from collections.abc import Iterable
from typing import Any, Self

import orjson
from attrs import frozen
from sqlalchemy import bindparam, select

from ud_proto.records import AccessSet, sha256_hex
from ud_proto.records.canonical import is_hash
from ud_proto.records.versions import HASH_PREFIX, parse_semver
from ud_server.records.store.collections import Collection
from ud_server.records.store.database import AnyRow, Sql, Transaction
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


@frozen
class Version:
    """``sets`` holds the public set under False and the private one under True."""

    collection: int
    seq: int
    sets: dict[bool, AccessSet]
    log_entry: dict[str, Any]
    metadata_hash: str | None = None
    all_files: int = 0
    all_file_bytes: int = 0

    @classmethod
    def before_the_first(cls, collection: int) -> Self:
        return cls(collection, 0, {False: AccessSet(), True: AccessSet()}, {})

    @classmethod
    def from_row(cls, row: AnyRow) -> Self:
        public, private = map(AccessSet.from_document, orjson.loads(row.sets))
        return cls(
            row.collection,
            row.seq,
            {False: public, True: private},
            orjson.loads(row.log_entry),
            row.metadata_hash,
            row.all_files,
            row.all_file_bytes,
        )

    @property
    def semver(self) -> str | None:
        return self.log_entry.get("semver")

    @property
    def hash(self) -> str | None:
        return self.log_entry.get("versionHash")

    @property
    def schemas(self) -> dict[str, str]:
        return {**self.sets[False].schemas, **self.sets[True].schemas}

    def record_count(self, private: bool) -> int:
        return sum(tree.count for tree in self.sets[private].trees.values())

    def metadata(self, sql: Sql) -> bytes:
        return document(sql, self.collection, self.metadata_hash) if self.metadata_hash else b"null"


def at(sql: Sql, collection: int, seq: int) -> Version:
    row = sql.row(_BY["seq"], collection=collection, wanted=seq)
    return Version.from_row(row) if row else Version.before_the_first(collection)


def named(sql: Sql, collection: Collection, name: str) -> Version | None:
    """``name`` is a semver, a version hash or ``latest``."""
    wanted: str | int | None
    if name == "latest":
        column, wanted = "seq", collection.head
    elif name.startswith(HASH_PREFIX) and is_hash(name.removeprefix(HASH_PREFIX)):
        column, wanted = "hash", name
    else:
        column, wanted = "semver", parse_semver(name)
    row = sql.row(_BY[column], collection=collection.key, wanted=wanted)
    return Version.from_row(row) if row else None


def between(sql: Sql, collection: Collection, after: int, last: int) -> list[Version]:
    """Oldest first, and none newer than the head that ``collection`` was read with."""
    after, last = (min(max(bound, 0), collection.head) for bound in (after, last))
    query = _OF_COLLECTION.where(versions.c.seq > after, versions.c.seq <= last)
    rows = sql.rows(query.order_by(versions.c.seq), collection=collection.key)
    return [Version.from_row(row) for row in rows]


def document(sql: Sql, collection: int, hash_: str) -> bytes:
    text: bytes = sql.value(_DOCUMENT, collection=collection, hash=hash_)
    return text


def add(transaction: Transaction, version: Version, texts: Iterable[bytes]) -> None:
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
