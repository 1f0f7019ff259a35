"""Batch, provenance and first: records by hash, across collections."""

import msgspec
import orjson

from ud_proto.api.http import Response
from ud_proto.api.records.call import RecordsCall
from ud_proto.api.records.replies import NDJSON, json_response, record_data, record_json, streamed
from ud_proto.records import RecordsError
from ud_proto.records.canonical import bare_hash
from ud_proto.records.limits import MAX_BATCH_HASHES
from ud_proto.records.versions import FILES


class HashesRequest(msgspec.Struct):
    """Members of ``hashes`` that are not strings are passed over."""

    hashes: list[str]


def batch(call: RecordsCall) -> Response:
    """Up to 100 records by hash, as NDJSON in the order asked."""
    try:
        listed = orjson.loads(call.body.read())["hashes"]
    except (ValueError, TypeError, KeyError):
        listed = None
    texts = [each for each in listed if isinstance(each, str)] if isinstance(listed, list) else []
    if not texts or len(listed) > MAX_BATCH_HASHES:
        raise RecordsError(400, f'"hashes" must be 1–{MAX_BATCH_HASHES} record hashes')
    hashes = [bare_hash(text) for text in texts]
    found = call.store.records_by_hash(call.caller, hashes)
    entries = (found[hash_] for hash_ in hashes if hash_ in found)
    return streamed([NDJSON], (record_json(call.store, e, privacy=False) + b"\n" for e in entries))


def provenance(call: RecordsCall) -> Response:
    """A record, and the readable versions that hold it."""
    hash_ = bare_hash(call.path["hash"])
    entry = call.store.records_by_hash(call.caller, [hash_]).get(hash_)
    containing, truncated = call.store.containing_versions(call.caller, hash_)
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
            "data": record_data(call.store, entry),
            "size": entry.size,
            "firstSeen": references[0]["versionCreatedAt"],
            "createdAt": references[0]["versionCreatedAt"],
            "references": references,
        }
        | ({"truncated": True} if truncated else {})
    )


def first(call: RecordsCall) -> Response:
    """Where a record or a file first appeared."""
    hash_ = bare_hash(call.path["hash"])
    found = call.store.first_addition(call.caller, hash_)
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
