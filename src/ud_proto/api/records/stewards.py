"""What only stewards may do: remove labels, and block records and files."""

from typing import Literal

import msgspec

from ud_proto.api.http import Response
from ud_proto.api.records.call import RecordsCall
from ud_proto.api.records.replies import json_response
from ud_proto.records import RecordsError
from ud_proto.records.canonical import bare_hash, is_hash


class BlockRequest(msgspec.Struct):
    hash: str
    kind: Literal["record", "file"]
    reason: str | None = None


def remove_label(call: RecordsCall) -> Response:
    """Remove a label from a schema. For stewards."""
    if call.caller.id is None:
        raise RecordsError(403, "Forbidden")
    call.caller.require_steward()
    if is_hash(call.path["hash"]):
        call.store.remove_label(call.path["hash"], call.path["label"])
    return json_response({"ok": True})


def block(call: RecordsCall) -> Response:
    """Block a record or a file in every collection. For stewards."""
    call.caller.require_steward()
    asked = call.json(BlockRequest)
    call.store.block(_required_hash(asked.hash), asked.kind, asked.reason, call.now())
    return json_response({"ok": True}, 201)


def unblock(call: RecordsCall) -> Response:
    """Lift a block. For stewards."""
    call.caller.require_steward()
    call.store.unblock(_required_hash(call.path["hash"]))
    return json_response({"ok": True})


def blocked(call: RecordsCall) -> Response:
    """The blocked records and files. For stewards."""
    call.caller.require_steward()
    names = ("hash", "kind", "reason", "createdAt")
    rows = call.store.blocked_hashes()
    return json_response([dict(zip(names, row, strict=True)) for row in rows])


def _required_hash(text: str) -> str:
    if not (hash_ := bare_hash(text.lower())):
        raise RecordsError(400, '"hash" must be 64 hex digits')
    return hash_
