"""Finding schemas, and adding labels to them."""

from typing import Any

import msgspec
import orjson

from ud_proto.api.http import Response
from ud_proto.api.records.call import RecordsCall
from ud_proto.api.records.replies import json_response, streamed_json
from ud_proto.records import RecordsAccess, RecordsError
from ud_proto.records.canonical import is_hash
from ud_proto.records.labels import parse_label
from ud_proto.records.rows import VisibleSchema
from ud_proto.records.views import VersionView


class LabelRequest(msgspec.Struct):
    """The label is trimmed, and may then have up to 100 characters."""

    label: str


def search(call: RecordsCall) -> Response:
    """The schemas with a readable use, newest first; with ``schema_hash``, that one."""
    if hash_ := call.query.get("schema_hash"):
        found = _find(call, hash_)
        return json_response(_described(call, found) | {"usageCount": found.usage_count})
    rows = call.store.search_schemas(call.caller, call.query, call.limit(50, 100), call.offset())
    return streamed_json(_described(call, row) for row in rows)


def get(call: RecordsCall) -> Response:
    """A schema, with its labels and its uses."""
    found = _find(call, call.path["hash"])
    labels = call.store.labels_of(call.caller.organisations, found.hash)
    usage = [
        {"slug": type_, "semver": semver, "collection": f"{call.owner(owner).handle}/{slug}"}
        for type_, semver, owner, slug in call.store.schema_uses(call.caller, found.hash)
    ]
    dated = [{"label": label, "createdAt": created_at} for label, created_at in labels.items()]
    return json_response(_described(call, found) | {"labels": dated, "usage": usage})


def of_collection(call: RecordsCall) -> Response:
    """The schemas of one of a collection's versions."""
    collection = call.collection()
    version = call.store.version_named(collection, call.query.get("version") or "latest")
    if version is None:
        raise RecordsError(404, "No versions found")
    view, organisations = (
        VersionView(call.store, version, collection.readable_sets(call.caller)),
        call.caller.organisations,
    )
    if organisations is not None and True in view.sets:
        organisations |= {collection.owner}  # a confined key is a member on this route

    def listed(slug: str, hash_: str) -> dict[str, Any]:
        text = call.store.document(collection.key, hash_)
        schema: Any = orjson.Fragment(text)
        raw = call.query.get("raw") == "true"
        if not raw and (labels := call.store.labels_of(organisations, hash_)):
            schema = orjson.loads(text) | {"x-underlay-labels": list(labels)}
        return {"slug": slug, "schemaId": hash_, "schemaHash": hash_, "schema": schema}

    each = (listed(slug, hash_) for slug, hash_ in view.schemas.items())
    return streamed_json({"version": version.semver, "semver": version.semver, "schemas": each})


def add_label(call: RecordsCall) -> Response:
    """Label a schema."""
    if call.caller.scope < RecordsAccess.WRITE:
        raise RecordsError(403, "Write access required")
    label = parse_label(call.body.read())
    hash_ = _find(call, call.path["hash"]).hash
    new = call.store.add_label(call.caller, hash_, label, call.now())
    answer = {"status": "created" if new else "exists", "schemaId": hash_, "label": label}
    return json_response(answer, 201 if new else 200)


def _find(call: RecordsCall, hash_: str) -> VisibleSchema:
    found = call.store.find_schema(call.caller, hash_) if is_hash(hash_) else None
    if found is None:
        raise RecordsError(404, "Schema not found")
    return found


def _described(call: RecordsCall, found: VisibleSchema) -> dict[str, Any]:
    return {
        "id": found.hash,
        "schemaHash": found.hash,
        "schema": orjson.Fragment(call.store.document(found.holder, found.hash)),
        "createdAt": found.created_at,
        "labels": list(call.store.labels_of(call.caller.organisations, found.hash)),
    }
