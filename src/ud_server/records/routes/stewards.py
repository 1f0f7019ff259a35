"""What only stewards may do: remove labels, and block records and files."""

from typing import Literal

import msgspec

from ud_proto.records import Access, RecordsError
from ud_proto.records.canonical import is_hash
from ud_server.http import json_response
from ud_server.records.routes.call import Call
from ud_server.records.routes.replies import Reply
from ud_server.records.store import denylist, schemas


class _Block(msgspec.Struct):
    hash: str
    kind: Literal["record", "file"]
    reason: str | None = None


def remove_label(call: Call) -> Reply:
    _require_steward(call)
    if is_hash(call.path["hash"]):
        schemas.remove_label(call.sql, call.path["hash"], call.path["label"])
    return json_response({"ok": True})


def block(call: Call) -> Reply:
    _require_steward(call)
    asked = call.json(_Block)
    denylist.block(call.sql, _bare(asked.hash), asked.kind, asked.reason, call.now())
    return json_response({"ok": True}, 201)


def unblock(call: Call) -> Reply:
    _require_steward(call)
    denylist.unblock(call.sql, _bare(call.path["hash"]))
    return json_response({"ok": True})


def blocked(call: Call) -> Reply:
    _require_steward(call)
    names = ("hash", "kind", "reason", "createdAt")
    rows = denylist.everything(call.sql)
    return json_response([dict(zip(names, row, strict=True)) for row in rows])


def _require_steward(call: Call) -> None:
    if not call.caller.personal or call.caller.scope < Access.WRITE:
        raise RecordsError(401, "Unauthorized")
    if not call.caller.steward:
        raise RecordsError(403, "Forbidden")


def _bare(text: str) -> str:
    hash_ = text.lower().removeprefix("sha256:")
    if not is_hash(hash_):
        raise RecordsError(400, '"hash" must be 64 hex digits')
    return hash_
