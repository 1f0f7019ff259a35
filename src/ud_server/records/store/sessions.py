"""Push sessions, and what has been uploaded to them. Any node on the store can serve any step."""

import uuid
from collections.abc import Mapping
from typing import Any

import msgspec
import orjson
from attrs import frozen
from sqlalchemy import bindparam, delete, func, select, update

from ud_proto.records import LIMITS, RecordsError
from ud_proto.records.log import timestamp
from ud_proto.records.plans import Plan
from ud_server.records.packing import Packed
from ud_server.records.store import collections, staging
from ud_server.records.store.collections import Collection
from ud_server.records.store.database import Database, Sql, Transaction
from ud_server.records.store.tables import blocks, files, sessions, staged, staged_files

_IDLE_US = LIMITS.session_idle_seconds * 1_000_000
# How long a session's outcome can still be asked for.
_REMEMBERED_US = 7 * 24 * 3600 * 1_000_000
_UNFINISHED = ("open", "committing")
_BY_ID = select(sessions).where(
    sessions.c.id == bindparam("id"), sessions.c.collection == bindparam("collection")
)


@frozen
class PushSession:
    """``outcome`` is the commit's answer, or its refusal. ``plan`` lasts only until then."""

    key: int
    id: str
    caller: str
    base: int
    status: str
    expires_at: str
    outcome: dict[str, Any] | None
    packed_plan: bytes | None

    def plan(self) -> Plan:
        if self.packed_plan is None or self.status not in _UNFINISHED:
            raise not_open()
        return msgspec.msgpack.decode(self.packed_plan, type=Plan)


def not_open() -> RecordsError:
    return RecordsError(409, "Session is not open")


def find(
    sql: Sql, collection: Collection, id_: str, now_us: int, *, lock: bool = False
) -> PushSession:
    row = sql.row(_BY_ID.with_for_update() if lock else _BY_ID, id=id_, collection=collection.key)
    if row is None:
        raise RecordsError(404, "Session not found")
    lapsed = row.status in _UNFINISHED and row.expires_at <= timestamp(now_us)
    status = "expired" if lapsed else row.status
    outcome = row.outcome and orjson.loads(row.outcome)
    return PushSession(
        row.key, row.id, row.caller, row.base, status, row.expires_at, outcome, row.plan
    )


def begin(
    database: Database,
    collection: Collection,
    caller: str,
    plan: Plan,
    declarations: Mapping[str, bool],
    now_us: int,
) -> PushSession:
    """Opens on the head that ``collection`` was read with."""
    _sweep(database, now_us)
    id_ = str(uuid.uuid4())
    with database.write() as transaction:
        collections.lock(transaction, collection)
        unfinished = sessions.c.caller == caller, sessions.c.status.in_(_UNFINISHED)
        if transaction.value(select(func.count()).where(*unfinished)) >= LIMITS.open_sessions:
            raise RecordsError(429, f"Too many open sessions; the limit is {LIMITS.open_sessions}")
        transaction.run(
            sessions.insert().values(
                id=id_,
                collection=collection.key,
                caller=caller,
                base=collection.head,
                status="open",
                expires_at=timestamp(now_us + _IDLE_US),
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
    sql: Sql, collection: Collection, session: PushSession, limit: int | None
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
    collection: Collection,
    session: PushSession,
    parts: list[Packed],
    now_us: int,
) -> None:
    with database.write() as transaction:
        if not move(transaction, session, "open", "open", now_us):
            raise not_open()
        for packed in parts:
            staging.add(transaction, collection.key, session.key, packed)


def move(
    transaction: Transaction,
    session: PushSession,
    old: str,
    new: str,
    now_us: int,
    outcome: dict[str, Any] | None = None,
) -> bool:
    """Change the status if it is ``old``, and put off the expiry."""
    change = update(sessions).where(sessions.c.key == session.key, sessions.c.status == old)
    expires_at = timestamp(now_us + _IDLE_US)
    values = change.values(status=new, expires_at=expires_at, outcome=orjson.dumps(outcome))
    return transaction.run(values) > 0


def finish(
    transaction: Transaction, key: int, status: str, outcome: dict[str, Any] | None = None
) -> None:
    """End a session, unless it has ended, and drop what no version needs."""
    change = update(sessions).where(sessions.c.key == key, sessions.c.status.in_(_UNFINISHED))
    ended = change.values(status=status, outcome=orjson.dumps(outcome), plan=None)
    collection = transaction.value(ended.returning(sessions.c.collection))
    if collection is None:
        return
    for table in staged, staged_files:
        transaction.run(delete(table).where(table.c.session == key))
    if status != "committed":
        its_blocks = blocks.c.collection == collection, blocks.c.session == key
        transaction.run(delete(blocks).where(*its_blocks))


def reopen_interrupted(database: Database) -> None:
    """For a store with one node, at start-up: a commit that was cut short left no trace."""
    with database.write() as transaction:
        interrupted = update(sessions).where(sessions.c.status == "committing")
        transaction.run(interrupted.values(status="open"))


def _sweep(database: Database, now_us: int) -> None:
    lapsed = select(sessions.c.key).where(
        sessions.c.expires_at <= timestamp(now_us), sessions.c.status.in_(_UNFINISHED)
    )
    with database.write() as transaction:
        for (key,) in transaction.rows(lapsed.with_for_update(skip_locked=True)):
            finish(transaction, key, "expired")
        forgotten = sessions.c.expires_at < timestamp(now_us - _REMEMBERED_US)
        transaction.run(delete(sessions).where(forgotten, sessions.c.status.not_in(_UNFINISHED)))
