"""A collection's versions and its signed log."""

from typing import Any

import orjson

from ud_proto.records.log import head_of
from ud_server.http import json_response
from ud_server.records.routes.call import Call
from ud_server.records.routes.replies import Reply
from ud_server.records.routes.summaries import describe, summarise
from ud_server.records.store import versions
from ud_server.records.store.views import View


def newest_first(call: Call) -> Reply:
    collection = call.collection()
    last = collection.head - call.offset()
    found = versions.between(call.sql, collection, last - call.limit(50, 100), last)
    sets = call.sets(collection)
    return json_response([summarise(View(call.sql, each, sets)) for each in reversed(found)])


def get(call: Call) -> Reply:
    view = call.view(call.collection())
    metadata = orjson.Fragment(view.version.metadata(call.sql))
    return json_response(summarise(view) | {"metadata": metadata, "schemas": schemas_of(view)})


def log(call: Call) -> Reply:
    collection = call.collection()
    after = max(call.number("after"), 0)
    found = versions.between(call.sql, collection, after, after + call.limit(1000, 1000))
    head = versions.at(call.sql, collection.key, collection.head)
    keys = [call.store.secrets.log_signer.public_key]
    return json_response(
        {
            "collection": describe(call, collection) | {"keys": keys},
            "head": head_of(head.log_entry) if head.seq else None,
            "entries": [version.log_entry for version in found],
        }
    )


def schemas_of(view: View) -> dict[str, Any]:
    return {
        slug: orjson.Fragment(versions.document(view.sql, view.version.collection, hash_))
        for slug, hash_ in view.schemas.items()
    }
