"""Turns a session into a version, in one transaction."""

from collections.abc import Iterator
from typing import Any

import orjson
from sqlalchemy import update

from ud_proto.records import RecordsError, next_semver, root_document, sha256_hex, version_hash
from ud_proto.records.batches import Faults
from ud_proto.records.commits import access_sets, next_entry
from ud_proto.records.plans import Plan
from ud_server.records import worker
from ud_server.records.store import collections, schemas, sessions, staging, tables, versions
from ud_server.records.store.apply_files import apply_files
from ud_server.records.store.apply_records import RecordApplier
from ud_server.records.store.collections import Collection
from ud_server.records.store.database import Sql, Transaction
from ud_server.records.store.sessions import PushSession
from ud_server.records.store.store import Store
from ud_server.records.store.versions import Version
from ud_server.records.store.views import Entry, View, text_of

MAX_FILES_NEEDED = 10_000
_REVALIDATION_BYTES = 4 * 1024 * 1024


class _MissingFiles(RecordsError):
    """The one refusal that leaves a session open."""


def conflict(sql: Sql, collection: Collection) -> RecordsError:
    current = versions.at(sql, collection.key, collection.head)
    return RecordsError(409, "Version conflict", {"currentVersion": current.semver})


def commit(store: Store, collection: Collection, session: PushSession) -> dict[str, Any]:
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
                    raise conflict(transaction, collection)
                result = _publish(store, transaction, collection, session, base, plan)
                sessions.finish(transaction, session.key, "committed", result)
                return result
    except Exception as error:
        with store.database.write() as transaction:
            _give_up(transaction, session, error, store.clock())
        session = sessions.find(store.database, collection, session.id, store.clock())
        if session.status != "committed":  # else the failure came of another attempt's success
            raise
    return repeated(session)


def repeated(session: PushSession) -> dict[str, Any]:
    """The answer of a session that has already committed."""
    if session.status != "committed" or session.outcome is None:
        raise sessions.not_open()
    return session.outcome


def _give_up(transaction: Transaction, session: PushSession, error: Exception, now_us: int) -> None:
    if isinstance(error, RecordsError) and not isinstance(error, _MissingFiles):
        sessions.finish(transaction, session.key, "failed", error.payload())
    else:
        # Nothing is wrong with what was uploaded, so it is kept for another try.
        refusal = error if isinstance(error, RecordsError) else RecordsError(500, "Commit failed")
        sessions.move(transaction, session, "committing", "open", now_us, refusal.payload())


def _revalidate(store: Store, session: PushSession, base: Version, plan: Plan) -> None:
    faults = Faults()
    for slug, old_hash in sorted(base.schemas.items()):
        if slug in plan.types and plan.types[slug].hash != old_hash:
            for texts in _retained_texts(store.database, session, base, slug):
                faults.merge(
                    store.checker.run(worker.revalidate, texts, slug, plan.types[slug].text)
                )
    faults.raise_if_any("Schema validation failed")


def _retained_texts(
    sql: Sql, session: PushSession, base: Version, slug: str
) -> Iterator[list[bytes]]:
    texts, size = [], 0
    for entry in _retained(sql, session, View(sql, base, (False, True)), slug):
        texts.append(text_of(sql, entry))
        size += entry.size
        if size >= _REVALIDATION_BYTES:
            yield texts
            texts, size = [], 0
    if texts:
        yield texts


def _retained(sql: Sql, session: PushSession, base: View, slug: str) -> Iterator[Entry]:
    after = ""
    for page in staging.pages(sql, session.key, slug):
        replaced, last = {row[0] for row in page}, page[-1][0]
        yield from (entry for entry in base.scan(slug, after, last) if entry.id not in replaced)
        after = last
    yield from base.scan(slug, after)


def _publish(
    store: Store,
    transaction: Transaction,
    collection: Collection,
    session: PushSession,
    base: Version,
    plan: Plan,
) -> dict[str, Any]:
    records = RecordApplier(transaction, session.key, base)
    trees = {slug: records.apply(slug, plan.types.get(slug)) for slug in base.schemas | plan.types}
    if needed := sessions.needed_files(transaction, collection, session, MAX_FILES_NEEDED):
        raise _MissingFiles(422, "Missing files", {"filesNeeded": needed})
    records.used_blocks.drop_others(transaction, collection.key, session.key)
    files = apply_files(transaction, session.key, base)
    sets = access_sets(plan, trees, files.trees)
    root = root_document(orjson.loads(plan.metadata), sets[False], sets[True], collection.salt)
    hash_ = version_hash(root)
    if hash_ == base.hash:
        raise RecordsError(409, "No changes detected", {"hash": hash_})

    schemas_changed = base.schemas != {slug: planned.hash for slug, planned in plan.types.items()}
    semver = next_semver(
        base.semver, schemas_changed=schemas_changed, records_changed=any(records.counts.values())
    )
    entry = next_entry(base.log_entry, collection.id, plan, semver, hash_, store.clock())
    signed, now = store.secrets.log_signer.sign(entry), entry["createdAt"]
    version = Version(
        collection.key,
        base.seq + 1,
        sets,
        signed,
        sha256_hex(plan.metadata),
        files.count,
        files.bytes,
    )
    versions.add(transaction, version, [plan.metadata, *(t.text for t in plan.types.values())])
    if schemas_changed:
        schemas.note_uses(transaction, collection.key, plan.types, now)
    advance = update(tables.collections).where(tables.collections.c.key == collection.key)
    transaction.run(advance.values(head=version.seq, updated_at=now))
    return {
        "semver": semver,
        "hash": hash_,
        "recordCount": version.record_count(False) + version.record_count(True),
        "fileCount": files.count,
        "changes": records.counts,
    }
