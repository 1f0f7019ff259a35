"""What only stewards may do: remove labels, and block records and files."""

from typing import Literal

import msgspec

from ud_proto.records import RecordsError
from ud_proto.records.canonical import bare_hash, is_hash
from ud_server.http import json_response
from ud_server.records.routes.call import Call
from ud_server.records.routes.replies import Reply
from ud_server.records.store import denylist, schemas


class _Block(msgspec.Struct):
    hash: str
    kind: Literal["record", "file"]
    reason: str | None = None


def remove_label(call: Call) -> Reply:
    call.caller.require_steward()
    if is_hash(call.path["hash"]):
        schemas.remove_label(call.sql, call.path["hash"], call.path["label"])
    return json_response({"ok": True})


def block(call: Call) -> Reply:
    call.caller.require_steward()
    asked = call.json(_Block)
    denylist.block(call.sql, _required_hash(asked.hash), asked.kind, asked.reason, call.now())
    return json_response({"ok": True}, 201)


def unblock(call: Call) -> Reply:
    call.caller.require_steward()
    denylist.unblock(call.sql, _required_hash(call.path["hash"]))
    return json_response({"ok": True})


def blocked(call: Call) -> Reply:
    call.caller.require_steward()
    names = ("hash", "kind", "reason", "createdAt")
    rows = denylist.everything(call.sql)
    return json_response([dict(zip(names, row, strict=True)) for row in rows])


def _required_hash(text: str) -> str:
    if not (hash_ := bare_hash(text.lower())):
        raise RecordsError(400, '"hash" must be 64 hex digits')
    return hash_
