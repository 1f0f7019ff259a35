"""Finding schemas, and adding labels to them."""

from typing import Any

import orjson

from ud_proto.records import Access, RecordsError
from ud_proto.records.canonical import is_hash
from ud_proto.records.labels import parse_label
from ud_server.http import json_response
from ud_server.records.routes.call import Call
from ud_server.records.routes.replies import Reply, json_reply
from ud_server.records.store import schemas, versions
from ud_server.records.store.database import AnyRow
from ud_server.records.store.views import View


def search(call: Call) -> Reply:
    if hash_ := call.query.get("schema_hash"):
        found = _find(call, hash_)
        return json_response(_described(call, found) | {"usageCount": found.usage_count})
    rows = schemas.search(call.sql, call.caller, call.query, call.limit(50, 100), call.offset())
    return json_reply(_described(call, row) for row in rows)


def get(call: Call) -> Reply:
    found = _find(call, call.path["hash"])
    labels = schemas.labels_of(call.sql, call.caller.organisations, found.hash)
    usage = [
        {"slug": type_, "semver": semver, "collection": f"{call.owner(owner).handle}/{slug}"}
        for type_, semver, owner, slug in schemas.usage(call.sql, call.caller, found.hash)
    ]
    dated = [{"label": label, "createdAt": created_at} for label, created_at in labels.items()]
    return json_response(_described(call, found) | {"labels": dated, "usage": usage})


def of_collection(call: Call) -> Reply:
    collection = call.collection()
    version = versions.named(call.sql, collection, call.query.get("version") or "latest")
    if version is None:
        raise RecordsError(404, "No versions found")
    view, organisations = View(call.sql, version, call.sets(collection)), call.caller.organisations
    if organisations is not None and True in view.sets:
        organisations |= {collection.owner}  # a confined key is a member on this route

    def listed(slug: str, hash_: str) -> dict[str, Any]:
        text = versions.document(call.sql, collection.key, hash_)
        schema: Any = orjson.Fragment(text)
        raw = call.query.get("raw") == "true"
        if not raw and (labels := schemas.labels_of(call.sql, organisations, hash_)):
            schema = orjson.loads(text) | {"x-underlay-labels": list(labels)}
        return {"slug": slug, "schemaId": hash_, "schemaHash": hash_, "schema": schema}

    each = (listed(slug, hash_) for slug, hash_ in view.schemas.items())
    return json_reply({"version": version.semver, "semver": version.semver, "schemas": each})


def add_label(call: Call) -> Reply:
    if call.caller.scope < Access.WRITE:
        raise RecordsError(403, "Write access required")
    label = parse_label(call.body.read())
    hash_ = _find(call, call.path["hash"]).hash
    new = schemas.add_label(call.sql, call.caller, hash_, label, call.now())
    answer = {"status": "created" if new else "exists", "schemaId": hash_, "label": label}
    return json_response(answer, 201 if new else 200)


def _find(call: Call, hash_: str) -> AnyRow:
    found = schemas.find(call.sql, call.caller, hash_) if is_hash(hash_) else None
    if found is None:
        raise RecordsError(404, "Schema not found")
    return found


def _described(call: Call, found: AnyRow) -> dict[str, Any]:
    return {
        "id": found.hash,
        "schemaHash": found.hash,
        "schema": orjson.Fragment(versions.document(call.sql, found.holder, found.hash)),
        "createdAt": found.created_at,
        "labels": list(schemas.labels_of(call.sql, call.caller.organisations, found.hash)),
    }
