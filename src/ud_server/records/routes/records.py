"""The records of one version: by page, singly, or as a stream."""

import orjson
from attrs import evolve

from ud_proto.api.http import Response
from ud_proto.records import RecordsError
from ud_server.records.routes import paging
from ud_server.records.routes.archives import gzipped
from ud_server.records.routes.call import Call
from ud_server.records.routes.replies import JSON, NDJSON, Reply, json_reply, record_json, streamed
from ud_server.records.store.views import text_of


def page(call: Call) -> Reply:
    view = call.view(call.collection())
    types, limit = paging.types_asked(call, view), call.limit(100, 2000)
    found = paging.entries(view, types, paging.cursor(call), call.offset(), expected=limit + 1)
    entries, pagination = paging.page(found, limit)
    pagination["total"] = sum(view.totals(slug).count for slug in types)
    records = (orjson.Fragment(record_json(call.sql, entry)) for entry in entries)
    return json_reply({"records": records, "pagination": pagination})


def get(call: Call) -> Reply:
    view = call.view(call.collection())
    entry = view.record(call.path["type"], call.path["id"])
    if entry is None:
        raise RecordsError(404, "Record not found")
    semver = orjson.dumps(view.version.semver)
    return Response(200, [JSON], b'%b,"semver":%b}' % (record_json(call.sql, entry)[:-1], semver))


def ndjson(call: Call) -> Reply:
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
    lines = (record_json(call.sql, entry) + b"\n" for entry in entries)
    return streamed([NDJSON, ("x-underlay-record-count", str(count))], lines)


def ndjson_gz(call: Call) -> Reply:
    view = evolve(call.view(call.collection()), sets=(False,))
    types = paging.types_asked(call, view)
    count = sum(view.totals(slug).count for slug in types)
    if call.query.get("type") and not count:
        raise RecordsError(404, "No public records of this type")
    lines = (text_of(call.sql, entry) + b"\n" for entry in paging.entries(view, types))
    headers = [("content-type", "application/gzip"), ("x-underlay-record-count", str(count))]
    return streamed(headers, gzipped(lines))
