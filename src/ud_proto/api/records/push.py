"""Delta push: open a session, upload batches to it, commit it."""

from attrs import asdict

from ud_proto.api.http import Response
from ud_proto.api.records.call import RecordsCall
from ud_proto.api.records.replies import json_response
from ud_proto.naming import parse_guid
from ud_proto.records import LIMITS, RecordsAccess
from ud_proto.records.collections import StoredCollection
from ud_proto.records.commits import require_base
from ud_proto.records.file_names import checked_names
from ud_proto.records.sessions import UNFINISHED, StoredSession


def begin(call: RecordsCall) -> Response:
    """Open a push session on a collection's head."""
    collection = call.collection(RecordsAccess.WRITE)
    head = call.view_at(collection, collection.head)
    schemas = {slug: head.document(hash_) for slug, hash_ in head.version.schemas.items()}
    expected, plan, declarations = call.store.plan_push(call.body.read(), schemas, head.metadata())
    require_base(expected, head.version)
    session = call.store.open_session(
        collection, call.caller.id or "", plan, declarations, call.store.now_us()
    )
    return json_response(
        {
            "session_id": session.id,
            "base": head.version.semver,
            "needed_files": call.store.needed_files(collection, session),
            "expires_at": session.expires_at,
            "in_key_order": False,  # batches in any order cost the same here
            "limits": asdict(LIMITS),
        }
    )


def upload_records(call: RecordsCall) -> Response:
    """Add an NDJSON batch of records to a session, whole or not at all."""
    return json_response({"received": call.store.stage_records(*_session(call), call.body.read())})


def upload_deletes(call: RecordsCall) -> Response:
    """Add an NDJSON batch of deletions to a session, whole or not at all."""
    return json_response({"received": call.store.stage_deletes(*_session(call), call.body.read())})


def upload_names(call: RecordsCall) -> Response:
    """Give files their names in the new version: a list of paths for each hash."""
    _, session = _session(call)
    names = checked_names(call.json(dict[str, list[str]]))
    session.plan()  # it may have expired
    call.store.stage_names(session, names, call.store.now_us())
    return json_response({"received": len(names)})


def finish(call: RecordsCall) -> Response:
    """Commit a session as a new version."""
    collection, session = _session(call)
    if session.status not in UNFINISHED:
        return json_response(session.result(), 201)
    if call.query.get("async") != "true":
        return json_response(call.store.commit(collection, session), 201)
    call.store.commit_in_background(collection, session)
    return json_response({"session_id": session.id, "status": "committing"}, 202)


def status(call: RecordsCall) -> Response:
    """A session's status, and the outcome of its commit."""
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


def abandon(call: RecordsCall) -> Response:
    """Abandon a session."""
    collection, session = _session(call)
    call.store.abandon_session(collection, session.id, call.store.now_us())
    return json_response({"ok": True})


def _session(call: RecordsCall) -> tuple[StoredCollection, StoredSession]:
    collection, id_ = call.collection(RecordsAccess.WRITE), call.path["session"]
    session = call.store.find_session(collection, parse_guid(id_) or "", call.store.now_us())
    session.require_owner(call.caller)
    return collection, session
