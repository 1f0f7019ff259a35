"""Turns a session into a version, in one transaction."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from sqlalchemy import update

from ud_proto.records import commits
from ud_proto.records.batches import Faults
from ud_proto.records.collections import StoredCollection
from ud_proto.records.plans import PushPlan
from ud_proto.records.rows import StoredRecord
from ud_proto.records.sessions import PUBLISH, StoredSession
from ud_proto.records.versions import StoredVersion
from ud_proto.records.visibility import BOTH_SETS
from ud_server.records import worker
from ud_server.records.store import (
    collections,
    denylist,
    reads,
    schemas,
    sessions,
    staging,
    tables,
    versions,
)
from ud_server.records.store.apply_files import apply_files
from ud_server.records.store.apply_records import RecordApplier
from ud_server.records.store.database import Sql, SqlTransaction
from ud_server.records.store.resources import StoreResources

_REVALIDATION_BYTES = 4 * 1024 * 1024


def commit(
    store: StoreResources, collection: StoredCollection, session: StoredSession
) -> dict[str, Any]:
    """The session must be ``committing``. Running this twice at once makes one version."""
    try:
        plan = session.plan()
        base = versions.at(store.database, collection.key, session.base)
        # The base cannot change, so the slow part needs no lock.
        _revalidate(store, session, base, plan)
        with store.database.write() as transaction:
            collection = collections.lock(transaction, collection)
            session = sessions.find(transaction, collection, session.id, store.clock(), lock=True)
            if session.status == "committing":
                if collection.head != base.seq:
                    head = versions.at(transaction, collection.key, collection.head)
                    raise commits.version_conflict(head)
                result = _publish(store, transaction, collection, session, base, plan)
                sessions.move(transaction, session.key, PUBLISH, store.clock(), result)
                return result
    except Exception as error:
        move, outcome = commits.after_failure(error)
        with store.database.write() as transaction:
            sessions.move(transaction, session.key, move, store.clock(), outcome)
        session = sessions.find(store.database, collection, session.id, store.clock())
        if session.status != "committed":  # else the failure came of another attempt's success
            raise
    return session.result()


def _revalidate(
    store: StoreResources, session: StoredSession, base: StoredVersion, plan: PushPlan
) -> None:
    faults = Faults()
    for slug in commits.types_to_revalidate(base, plan):
        for texts in _retained_texts(store.database, session, base, slug):
            faults.merge(store.checker.run(worker.revalidate, texts, slug, plan.types[slug].text))
    if faults.total:
        commits.hide_blocked(
            faults, denylist.withheld_entries(store.database, base.collection), base
        )
    faults.raise_if_any("Schema validation failed")


def _retained_texts(
    sql: Sql, session: StoredSession, base: StoredVersion, slug: str
) -> Iterator[list[bytes]]:
    texts, size = [], 0
    for entry in _retained(sql, session, base, slug):
        texts.append(reads.text_of(sql, entry))
        size += entry.size
        if size >= _REVALIDATION_BYTES:
            yield texts
            texts, size = [], 0
    if texts:
        yield texts


def _retained(
    sql: Sql, session: StoredSession, base: StoredVersion, slug: str
) -> Iterator[StoredRecord]:
    """A blocked record stays in the version too, and is served again once it is unblocked."""
    after, scan = "", partial(reads.scan, sql, base, BOTH_SETS, slug, blocked_too=True)
    for page in staging.pages(sql, session.key, slug):
        replaced, last = {row[0] for row in page}, page[-1][0]
        yield from (entry for entry in scan(after, last) if entry.id not in replaced)
        after = last
    yield from scan(after)


def _publish(
    store: StoreResources,
    transaction: SqlTransaction,
    collection: StoredCollection,
    session: StoredSession,
    base: StoredVersion,
    plan: PushPlan,
) -> dict[str, Any]:
    records = RecordApplier(transaction, session.key, base)
    trees = {slug: records.apply(slug, plan.types.get(slug)) for slug in base.schemas | plan.types}
    commits.require_files(
        sessions.needed_files(transaction, collection, session, commits.MAX_FILES_NEEDED)
    )
    records.used_blocks.drop_others(transaction, collection.key, session.key)
    files = apply_files(transaction, session.key, base)
    signer = store.secrets.log_signer
    version = commits.next_version(
        collection, base, plan, trees, files, records.counts, signer, store.clock()
    )
    now = version.log_entry["createdAt"]
    versions.add(transaction, version, [plan.metadata, *(t.text for t in plan.types.values())])
    if version.schemas != base.schemas:
        schemas.note_uses(transaction, collection.key, plan.types, now)
    advance = update(tables.collections).where(tables.collections.c.key == collection.key)
    transaction.run(advance.values(head=version.seq, updated_at=now))
    return commits.commit_result(version, records.counts)
