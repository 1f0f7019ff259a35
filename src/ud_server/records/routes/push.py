"""Delta push: open a session, upload batches to it, commit it."""

import logging
from concurrent.futures import Future
from typing import Any

from attrs import asdict

from ud_proto.naming import parse_guid
from ud_proto.records import LIMITS, Access, RecordsError
from ud_proto.records.plans import plan_push
from ud_proto.records.versions import parse_semver
from ud_server.http import json_response
from ud_server.records import worker
from ud_server.records.routes.call import Call
from ud_server.records.routes.replies import Reply
from ud_server.records.store import commit, sessions, staging, versions
from ud_server.records.store.collections import Collection
from ud_server.records.store.sessions import PushSession
from ud_server.records.uploading import check_batch

log = logging.getLogger(__name__)


def begin(call: Call) -> Reply:
    collection = call.collection(Access.WRITE)
    head = versions.at(call.sql, collection.key, collection.head)
    schemas = {
        slug: versions.document(call.sql, collection.key, hash_)
        for slug, hash_ in head.schemas.items()
    }
    expected, plan, declarations = call.store.checker.run(
        plan_push, call.body.read(), schemas, head.metadata(call.sql)
    )
    if expected is not None and (not head.seq or parse_semver(expected) != head.semver):
        raise commit.conflict(call.sql, collection)
    session = sessions.begin(
        call.sql, collection, call.caller.id or "", plan, declarations, call.store.clock()
    )
    return json_response(
        {
            "session_id": session.id,
            "base": head.semver,
            "needed_files": sessions.needed_files(call.sql, collection, session, None),
            "expires_at": session.expires_at,
            "in_key_order": False,  # batches in any order cost the same here
            "limits": asdict(LIMITS),
        }
    )


def upload_records(call: Call) -> Reply:
    collection, session = _session(call)
    plan, uploads = session.plan(), staging.next_uploads(call.sql)
    parts = check_batch(call.store.checker, call.body.read(), plan, uploads)
    sessions.stage(call.sql, collection, session, parts, call.store.clock())
    return json_response({"received": sum(part.lines for part in parts)})


def upload_deletes(call: Call) -> Reply:
    collection, session = _session(call)
    plan, uploads = session.plan(), staging.next_uploads(call.sql)
    types = {*plan.types, *plan.base_types}
    packed = call.store.checker.run(worker.pack_deletes, call.body.read(), types, uploads[0])
    sessions.stage(call.sql, collection, session, [packed], call.store.clock())
    return json_response({"received": packed.lines})


def finish(call: Call) -> Reply:
    collection, session = _session(call)
    if session.status not in ("open", "committing"):
        return json_response(commit.repeated(session), 201)
    with call.sql.write() as transaction:
        sessions.move(transaction, session, "open", "committing", call.store.clock())
    if call.query.get("async") != "true":
        return json_response(commit.commit(call.store, collection, session), 201)
    running = call.store.background.submit(commit.commit, call.store, collection, session)
    running.add_done_callback(_log_failure)
    return json_response({"session_id": session.id, "status": "committing"}, 202)


def status(call: Call) -> Reply:
    _, session = _session(call)
    committed = session.status == "committed"
    return json_response(
        {
            "session_id": session.id,
            "status": session.status,
            "result": session.outcome if committed else None,
            "error": None if committed else session.outcome,
        }
    )


def abandon(call: Call) -> Reply:
    collection, session = _session(call)
    with call.sql.write() as transaction:
        session = sessions.find(transaction, collection, session.id, call.store.clock(), lock=True)
        if session.status == "committed":
            raise sessions.not_open()
        sessions.finish(transaction, session.key, "expired")
    return json_response({"ok": True})


def _session(call: Call) -> tuple[Collection, PushSession]:
    collection, id_ = call.collection(Access.WRITE), call.path["session"]
    session = sessions.find(call.sql, collection, parse_guid(id_) or "", call.store.clock())
    if session.caller != call.caller.id:
        raise RecordsError(403, "Not your session")
    return collection, session


def _log_failure(running: Future[Any]) -> None:
    error = running.exception()
    if error and not isinstance(error, RecordsError):
        log.error("a commit failed", exc_info=error)
