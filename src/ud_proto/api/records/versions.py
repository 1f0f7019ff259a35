"""A collection's versions and its signed log."""

from typing import Any

import orjson

from ud_proto.api.http import Response
from ud_proto.api.records.call import RecordsCall
from ud_proto.api.records.replies import json_response
from ud_proto.api.records.summaries import describe, summarise
from ud_proto.records.log import head_of
from ud_proto.records.views import VersionView


def newest_first(call: RecordsCall) -> Response:
    """A collection's versions, newest first."""
    collection = call.collection()
    last = collection.head - call.offset()
    found = call.store.versions_between(collection, last - call.limit(50, 100), last)
    sets = collection.readable_sets(call.caller)
    return json_response(
        [summarise(VersionView(call.store, each, sets)) for each in reversed(found)]
    )


def get(call: RecordsCall) -> Response:
    """A version, with its metadata and schemas."""
    view = call.view(call.collection())
    metadata = orjson.Fragment(view.metadata())
    return json_response(summarise(view) | {"metadata": metadata, "schemas": schemas_of(view)})


def log(call: RecordsCall) -> Response:
    """A collection's signed log."""
    collection = call.collection()
    after = max(call.number("after"), 0)
    found = call.store.versions_between(collection, after, after + call.limit(1000, 1000))
    head = call.store.version_at(collection.key, collection.head)
    keys = [call.store.log_key()]
    return json_response(
        {
            "collection": describe(call, collection) | {"keys": keys},
            "head": head_of(head.log_entry) if head.seq else None,
            "entries": [version.log_entry for version in found],
        }
    )


def schemas_of(view: VersionView) -> dict[str, Any]:
    return {slug: orjson.Fragment(view.document(hash_)) for slug, hash_ in view.schemas.items()}
