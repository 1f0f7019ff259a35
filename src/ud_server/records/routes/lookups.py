"""Batch, provenance and first: records by hash, across collections."""

import orjson

from ud_proto.records import RecordsError
from ud_proto.records.canonical import bare_hash
from ud_proto.records.limits import MAX_BATCH_HASHES
from ud_server.http import json_response
from ud_server.records.routes.call import Call
from ud_server.records.routes.replies import NDJSON, Reply, record_data, record_json, streamed
from ud_server.records.store import lookups
from ud_server.records.store.tables import FILES


def batch(call: Call) -> Reply:
    try:
        listed = orjson.loads(call.body.read())["hashes"]
    except (ValueError, TypeError, KeyError):
        listed = None
    texts = [each for each in listed if isinstance(each, str)] if isinstance(listed, list) else []
    if not 1 <= len(texts) <= MAX_BATCH_HASHES:
        raise RecordsError(400, f'"hashes" must be 1–{MAX_BATCH_HASHES} record hashes')
    hashes = [bare_hash(text) for text in texts]
    found = lookups.records(call.sql, call.caller, hashes)
    entries = (found[hash_] for hash_ in hashes if hash_ in found)
    return streamed([NDJSON], (record_json(call.sql, e, privacy=False) + b"\n" for e in entries))


def provenance(call: Call) -> Reply:
    hash_ = bare_hash(call.path["hash"])
    entry = lookups.records(call.sql, call.caller, [hash_]).get(hash_)
    containing = lookups.containing_versions(call.sql, call.caller, hash_) if entry else []
    if not (entry and containing):
        raise RecordsError(404, "Record not found")
    references = [
        {
            "owner": call.owner(holder.owner).handle,
            "collection": holder.slug,
            "collectionName": holder.name,
            "semver": semver,
            "versionCreatedAt": created_at,
        }
        for holder, created_at, semver in containing
    ]
    return json_response(
        {
            "hash": hash_,
            "recordHash": hash_,
            "recordId": entry.id,
            "type": entry.type,
            "data": record_data(call.sql, entry),
            "size": entry.size,
            "firstSeen": references[0]["versionCreatedAt"],
            "createdAt": references[0]["versionCreatedAt"],
            "references": references,
        }
    )


def first(call: Call) -> Reply:
    hash_ = bare_hash(call.path["hash"])
    found = lookups.first_addition(call.sql, call.caller, hash_)
    if found is None:
        raise RecordsError(404, "Not found")
    answer = {
        "hash": hash_,
        "kind": "file" if found.type == FILES else "record",
        "owner": call.owner(found.owner).handle,
        "collection": found.slug,
        "semver": found.semver,
        "createdAt": found.created_at,
    }
    key = {} if found.type == FILES else {"type": found.type, "id": found.id}
    return json_response(answer | key)
