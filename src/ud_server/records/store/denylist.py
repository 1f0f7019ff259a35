"""The hashes that stewards have blocked."""

from sqlalchemy import bindparam, delete, exists, select

from ud_proto.records.rows import BlockedHash, WithheldRecord
from ud_proto.records.versions import FILES
from ud_server.records.store.database import Database, Sql
from ud_server.records.store.tables import denylist, entries, hash_prefix

# A blocked file stays in the listings, since its download has to answer 451.
IS_WITHHELD = (entries.c.type != FILES) & exists().where(denylist.c.hash == entries.c.hash)

_BLOCKED = select(denylist.c.hash).where(denylist.c.hash == bindparam("hash"))
_WITHHELD_ENTRIES = select(*entries.c[WithheldRecord._fields]).where(
    hash_prefix(entries.c.hash).in_(select(hash_prefix(denylist.alias().c.hash))),
    # The sum keeps the planner from walking the collection instead of the short denylist.
    entries.c.collection + 0 == bindparam("collection"),
    IS_WITHHELD,
)


def is_blocked(sql: Sql, hash_: str) -> bool:
    return sql.row(_BLOCKED, hash=hash_) is not None


def withheld_entries(sql: Sql, collection: int) -> list[WithheldRecord]:
    return list(map(WithheldRecord._make, sql.rows(_WITHHELD_ENTRIES, collection=collection)))


def block(database: Database, hash_: str, kind: str, reason: str | None, now: str) -> None:
    with database.write() as transaction:
        insert = transaction.insert(denylist).values(
            hash=hash_, kind=kind, reason=reason, created_at=now
        )
        transaction.run(insert.on_conflict_do_nothing())


def unblock(database: Database, hash_: str) -> None:
    with database.write() as transaction:
        transaction.run(delete(denylist).where(denylist.c.hash == hash_))


def everything(sql: Sql) -> list[BlockedHash]:
    rows = sql.rows(select(denylist).order_by(denylist.c.created_at, denylist.c.hash))
    return list(map(BlockedHash._make, rows))
