"""Whole requests to the JSON API: a line with the method and target, and then the body."""

import json
from collections.abc import Iterator

from fuzz.domain import GROUP, JSON, NOW, OU, USER, fresh_api, fresh_store, snapshot_of
from ud_proto.api.http import Request
from ud_proto.errors import BY_CODE
from ud_proto.wal import log_header, replay_log


def check(data: bytes) -> None:
    line, _, body = data.partition(b"\n")
    if not line.isascii():
        return  # HTTP would not carry it.
    method, _, target = line.decode().partition(" ")
    api = fresh_api()
    usn = api.node.store.state.usn
    response = api.answer(Request(method, f"/api/{target}", JSON, body), NOW)
    if response.status >= 400:
        assert BY_CODE[json.loads(response.body)["error"]].status == response.status != 500
        assert api.node.store.state.usn == usn
    elif api.node.store.state.usn != usn:
        replayed = fresh_store()
        replay_log(replayed, log_header(1) + api.node.take_log(), 1, newest=False)
        assert snapshot_of(replayed) == snapshot_of(api.node.store)


def seeds() -> Iterator[bytes]:
    member = {"value": OU, "meta": {"expiry": ["2027-01-01T00:00:00Z"]}}
    shape = {"syntax": "integer", "singleValued": "true", "matching": "exact"}
    definition = {"name": "a", "class": "attributeDefinition", "parent": "/Configuration/Schema/Ns"}
    operations = [
        {"op": "create", **definition, "attributes": {k: [{"value": v}] for k, v in shape.items()}},
        {"op": "put", "id": USER, "attribute": "Std-uidNumber", "values": [{"value": "1000"}]},
        {"op": "edit", "id": "/ou/g", "attribute": "member", "remove": [USER]},
        {"op": "move", "id": "/ou/u", "parent": "/", "name": "v"},
        {"op": "delete", "id": "/ou"},
    ]
    for line, body in {
        f"POST objects/{OU}/children": {"name": "Straße", "class": "user"},
        f"PATCH objects/{USER}": {"name": "v", "parent": GROUP},
        f"PUT objects/{GROUP}/attributes/member": {"values": [member]},
        f"PATCH objects/{USER}/attributes/email": {"add": [{"value": "a@b"}], "remove": ["c"]},
        "POST batch": {"operations": operations},
    }.items():
        yield f"{line}\n{json.dumps(body)}".encode()
    yield from (f"DELETE objects/{OU}".encode(), f"POST objects/{USER}/shred".encode())
    yield from (b"GET path/OU/%75", f"POST objects/{OU}/restore?subtree=true".encode())
    yield b"GET search?filter=(sn=U*)&base=/ou&scope=sub&attributes=sn&limit=1&cursor="
    yield from (b"GET changes?since=&wait=0", f"GET objects/{USER}/groups".encode())
