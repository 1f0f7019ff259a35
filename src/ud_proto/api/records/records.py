"""The records of one version: by page, singly, or as a stream."""

import orjson
from attrs import evolve

from ud_proto.api.call import JSON_TYPE
from ud_proto.api.http import Response
from ud_proto.api.records import paging
from ud_proto.api.records.archives import gzipped
from ud_proto.api.records.call import RecordsCall
from ud_proto.api.records.replies import NDJSON, record_json, streamed, streamed_json
from ud_proto.records import RecordsError
from ud_proto.records.visibility import PUBLIC_SET


def page(call: RecordsCall) -> Response:
    """A page of a version's records, by type and then id."""
    view = call.view(call.collection())
    types, limit = paging.types_asked(call, view), call.limit(100, 2000)
    found = paging.entries(view, types, paging.cursor(call), call.offset(), expected=limit + 1)
    entries, pagination = paging.page(found, limit)
    pagination["total"] = sum(view.totals(slug).count for slug in types)
    records = (orjson.Fragment(record_json(call.store, entry)) for entry in entries)
    return streamed_json({"records": records, "pagination": pagination})


def get(call: RecordsCall) -> Response:
    """One record of a version."""
    view = call.view(call.collection())
    entry = view.record(call.path["type"], call.path["id"])
    if entry is None:
        raise RecordsError(404, "Record not found")
    semver = orjson.dumps(view.version.semver)
    return Response(
        200, [JSON_TYPE], b'%b,"semver":%b}' % (record_json(call.store, entry)[:-1], semver)
    )


def ndjson(call: RecordsCall) -> Response:
    """A version's records as a stream."""
    view = call.view(call.collection())
    after_type = call.query.get("after_type") or call.query.get("type", "")
    after_id = call.query.get("after", "")
    if after_id and not after_type:
        raise RecordsError(400, '"after" needs "type" or "after_type"')
    types = [slug for slug in paging.types_asked(call, view) if slug >= after_type]
    count = sum(
        view.count_after(slug, after_id)
        if after_id and slug == after_type
        else view.totals(slug).count
        for slug in types
    )
    entries = paging.entries(view, types, (after_type, after_id))
    lines = (record_json(call.store, entry) + b"\n" for entry in entries)
    return streamed([NDJSON, ("x-underlay-record-count", str(count))], lines)


def ndjson_gz(call: RecordsCall) -> Response:
    """The canonical lines of a version's public records, gzipped."""
    view = evolve(call.view(call.collection()), sets=PUBLIC_SET)
    types = paging.types_asked(call, view)
    count = sum(view.totals(slug).count for slug in types)
    if call.query.get("type") and not count:
        raise RecordsError(404, "No public records of this type")
    lines = (call.store.text_of(entry) + b"\n" for entry in paging.entries(view, types))
    headers = [("content-type", "application/gzip"), ("x-underlay-record-count", str(count))]
    return streamed(headers, gzipped(lines))
