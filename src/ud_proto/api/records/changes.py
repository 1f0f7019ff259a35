"""Diffs, manifests and the history of one record."""

from typing import Any

import orjson

from ud_proto.api.http import Response
from ud_proto.api.records import paging
from ud_proto.api.records.call import RecordsCall
from ud_proto.api.records.replies import json_response, streamed_json
from ud_proto.records import RecordsError
from ud_proto.records.differences import RecordDifference, differences, record_history
from ud_proto.records.rows import StoredRecord
from ud_proto.records.views import VersionView

MAX_MANIFEST_FILES = 25_000


def history(call: RecordsCall) -> Response:
    """How one record changed in a collection's newest versions."""
    collection = call.collection()
    type_, id_ = call.path["type"], call.path["id"]
    found = record_history(call.view_at(collection, collection.head), type_, id_)
    if found is None:
        raise RecordsError(404, "Record not found")
    return json_response({"type": type_, "id": id_, "changes": found[0], "truncated": found[1]})


def diff(call: RecordsCall) -> Response:
    """The records that differ from those of another version, in their data or their privacy."""
    collection = call.collection()
    new, start, after = call.view(collection), call.query.get("from"), paging.cursor(call)
    old = call.view(collection, start) if start else call.view_at(collection, new.version.seq - 1)
    page, pagination = paging.page(differences(old, new, after, texts=True), call.limit(500, 5000))
    first_page = after == paging.START

    def whole(entry: StoredRecord, before: StoredRecord | None = None) -> orjson.Fragment:
        text = call.store.text_of(entry)
        if before and before.private != entry.private:
            moved = orjson.dumps({"private": entry.private, "previousPrivate": before.private})
            text = b"%b,%b" % (text[:-1], moved[1:])
        return orjson.Fragment(text)

    return streamed_json(
        {
            "from": old.version.semver,
            "to": new.version.semver,
            "added": (whole(c.new) for c in page if c.new and not c.old),
            "updated": (whole(c.new, c.old) for c in page if c.new and c.old),
            "removed": [{"id": c.id, "type": c.type} for c in page if not c.new],
            "pagination": pagination,
            "meta": {
                "schemaChanged": old.schemas != new.schemas,
                "metadataChanged": old.metadata() != new.metadata(),
                "filesAdded": new.count_files_not_in(old.version) if first_page else 0,
                "filesRemoved": old.count_files_not_in(new.version) if first_page else 0,
            },
        }
    )


def manifest(call: RecordsCall) -> Response:
    """The hashes of a version's records, or of its changes ``since`` another."""
    collection = call.collection()
    view, after, limit = call.view(collection), paging.cursor(call), call.limit(10_000, 25_000)
    answer = {"semver": view.version.semver, "hash": view.version.hash, "schemas": view.schemas}
    if since := call.query.get("since"):
        old = call.view(collection, since)
        page, pagination = paging.page(differences(old, view, after, texts=False), limit)
        listing: dict[str, Any] = {"since": old.version.semver, "delta": _delta(page)}
    else:
        found = paging.entries(view, list(view.schemas), after, texts=False, expected=limit + 1)
        entries, pagination = paging.page(found, limit)
        listing = {"records": [_listed(entry) for entry in entries]}
    files = _files(view) if after == paging.START else {"files": []}
    return json_response(answer | listing | files | {"pagination": pagination})


def _listed(entry: StoredRecord) -> dict[str, Any]:
    listed = {"id": entry.id, "type": entry.type, "hash": entry.hash}
    return listed | {"private": True} if entry.private else listed


def _delta(page: list[RecordDifference]) -> dict[str, list[dict[str, Any]]]:
    return {
        "added": [_listed(c.new) for c in page if c.new and not c.old],
        "updated": [_updated(c.old, c.new) for c in page if c.new and c.old],
        "removed": [_listed(c.old) for c in page if c.old and not c.new],
    }


def _updated(old: StoredRecord, new: StoredRecord) -> dict[str, Any]:
    moved = {"previousPrivate": old.private} if old.private != new.private else {}
    return _listed(new) | {"previousHash": old.hash} | moved


def _files(view: VersionView) -> dict[str, Any]:
    hashes = [file.hash for file in view.files(MAX_MANIFEST_FILES)]
    truncated = {"filesTruncated": True} if view.file_totals.count > len(hashes) else {}
    return {"files": hashes, **truncated}
