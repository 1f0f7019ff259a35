"""Push sessions, and what has been uploaded to them. Any node on the store can serve any step."""

import uuid
from collections.abc import Mapping
from typing import Any

import msgspec
import orjson
from sqlalchemy import bindparam, delete, func, select, update

from ud_proto.records import RecordsError
from ud_proto.records.collections import StoredCollection
from ud_proto.records.log import timestamp
from ud_proto.records.packing import Packed
from ud_proto.records.plans import PushPlan
from ud_proto.records.sessions import (
    EXPIRE,
    PUBLISH,
    PUT_OFF_COMMIT,
    START_COMMIT,
    TAKE_BATCH,
    UNFINISHED,
    SessionMove,
    StoredSession,
    expiry,
    forgotten_before,
    not_open,
    require_room,
    status_at,
)
from ud_server.records.store import collections, staging
from ud_server.records.store.database import Database, Sql, SqlTransaction
from ud_server.records.store.tables import blocks, files, sessions, staged, staged_files

_BY_ID = select(sessions).where(
    sessions.c.id == bindparam("id"), sessions.c.collection == bindparam("collection")
)


def find(
    sql: Sql, collection: StoredCollection, id_: str, now_us: int, *, lock: bool = False
) -> StoredSession:
    row = sql.row(_BY_ID.with_for_update() if lock else _BY_ID, id=id_, collection=collection.key)
    if row is None:
        raise RecordsError(404, "Session not found")
    status = status_at(row.status, row.expires_at, now_us)
    outcome = row.outcome and orjson.loads(row.outcome)
    return StoredSession(
        row.key, row.id, row.caller, row.base, status, row.expires_at, outcome, row.plan
    )


def begin(
    database: Database,
    collection: StoredCollection,
    caller: str,
    plan: PushPlan,
    declarations: Mapping[str, bool],
    now_us: int,
) -> StoredSession:
    """Opens on the head that ``collection`` was read with."""
    _sweep(database, now_us)
    id_ = str(uuid.uuid4())
    with database.write() as transaction:
        collections.lock(transaction, collection)
        unfinished = sessions.c.caller == caller, sessions.c.status.in_(UNFINISHED)
        require_room(transaction.value(select(func.count()).where(*unfinished)))
        transaction.run(
            sessions.insert().values(
                id=id_,
                collection=collection.key,
                caller=caller,
                base=collection.head,
                status="open",
                expires_at=expiry(now_us),
                plan=msgspec.msgpack.encode(plan),
            )
        )
        session = find(transaction, collection, id_, now_us)
        transaction.run_many(
            staged_files.insert(),
            [
                {"session": session.key, "hash": hash_, "declared": declared}
                for hash_, declared in declarations.items()
            ],
        )
    return session


def needed_files(
    sql: Sql, collection: StoredCollection, session: StoredSession, limit: int | None = None
) -> list[str]:
    """The files that the push declares or adds references to, and that were never uploaded."""
    uploaded = select(files.c.hash).where(
        files.c.collection == collection.key, files.c.hash == staged_files.c.hash
    )
    wanted = staged_files.c.declared | (
        staged_files.c.public_change + staged_files.c.private_change > 0
    )
    query = select(staged_files.c.hash).where(
        staged_files.c.session == session.key, wanted, uploaded.scalar_subquery().is_(None)
    )
    return [hash_ for (hash_,) in sql.rows(query.order_by(staged_files.c.hash).limit(limit))]


def stage(
    database: Database,
    collection: StoredCollection,
    session: StoredSession,
    parts: list[Packed],
    now_us: int,
) -> None:
    with database.write() as transaction:
        if not move(transaction, session.key, TAKE_BATCH, now_us):
            raise not_open()
        for packed in parts:
            staging.add(transaction, collection.key, session.key, packed)


def stage_names(
    database: Database, session: StoredSession, names: Mapping[str, str], now_us: int
) -> None:
    with database.write() as transaction:
        if not move(transaction, session.key, TAKE_BATCH, now_us):
            raise not_open()
        insert = transaction.insert(staged_files)
        transaction.run_many(
            insert.on_conflict_do_update(
                index_elements=list(staged_files.primary_key), set_={"names": insert.excluded.names}
            ),
            [{"session": session.key, "hash": key, "names": text} for key, text in names.items()],
        )


def start_commit(database: Database, session: StoredSession, now_us: int) -> None:
    with database.write() as transaction:
        move(transaction, session.key, START_COMMIT, now_us)


def abandon(database: Database, collection: StoredCollection, id_: str, now_us: int) -> None:
    with database.write() as transaction:
        session = find(transaction, collection, id_, now_us, lock=True)
        session.require_unpublished()
        move(transaction, session.key, EXPIRE, now_us)


def move(
    transaction: SqlTransaction,
    key: int,
    asked: SessionMove,
    now_us: int,
    outcome: dict[str, Any] | None = None,
) -> bool:
    """Returns whether the move applied. One that ends a session drops what no version needs."""
    change = update(sessions).where(sessions.c.key == key, sessions.c.status.in_(asked.sources))
    change = change.values(status=asked.target, outcome=orjson.dumps(outcome))
    if not asked.ends_session:
        return transaction.run(change.values(expires_at=expiry(now_us))) > 0
    if not transaction.run(change.values(plan=None)):
        return False
    for table in staged, staged_files:
        transaction.run(delete(table).where(table.c.session == key))
    if asked != PUBLISH:
        collection = transaction.value(select(sessions.c.collection).where(sessions.c.key == key))
        its_blocks = blocks.c.collection == collection, blocks.c.session == key
        transaction.run(delete(blocks).where(*its_blocks))
    return True


def reopen_interrupted(database: Database) -> None:
    """For a store with one node, at start-up: a commit that was cut short left no trace."""
    with database.write() as transaction:
        interrupted = update(sessions).where(sessions.c.status.in_(PUT_OFF_COMMIT.sources))
        transaction.run(interrupted.values(status=PUT_OFF_COMMIT.target))


def _sweep(database: Database, now_us: int) -> None:
    lapsed = select(sessions.c.key).where(
        sessions.c.expires_at <= timestamp(now_us), sessions.c.status.in_(UNFINISHED)
    )
    with database.write() as transaction:
        for (key,) in transaction.rows(lapsed.with_for_update(skip_locked=True)):
            move(transaction, key, EXPIRE, now_us)
        forgotten = sessions.c.expires_at < forgotten_before(now_us)
        transaction.run(delete(sessions).where(forgotten, sessions.c.status.not_in(UNFINISHED)))
