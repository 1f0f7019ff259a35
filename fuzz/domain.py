"""A small domain that is the same on every run, for targets that need state."""

from functools import cache
from random import Random

from ud_proto.api.dispatch import Api
from ud_proto.api.http import Request
from ud_proto.clock import Now
from ud_proto.directory.birth import create_domain, first_store
from ud_proto.directory.node import Node
from ud_proto.store.store import Store
from ud_proto.wal import load_snapshot, snapshot_pieces

NOW = Now(1_800_000_000_000_000, 0)
OU, USER, GROUP = (f"0000000{n}-0000-4000-8000-000000000000" for n in (1, 2, 3))
JSON = {"content-type": "application/json"}

_POPULATION = f"""{{"operations": [
  {{"op": "create", "id": "{OU}", "parent": "/", "name": "ou", "class": "organizationalUnit"}},
  {{"op": "create", "id": "{USER}", "parent": "/ou", "name": "u", "class": "user",
    "attributes": {{"surname": [{{"value": "U"}}]}}}},
  {{"op": "create", "id": "{GROUP}", "parent": "/ou", "name": "g", "class": "group",
    "attributes": {{"member": [{{"value": "{USER}"}}]}}}},
  {{"op": "create", "parent": "/Configuration/Schema", "name": "Ns", "class": "schemaNamespace"}}
]}}"""


def snapshot_of(store: Store) -> bytes:
    return b"".join(snapshot_pieces(store, 1))


@cache
def populated_snapshot() -> bytes:
    entropy = Random(1).randbytes
    node = Node(first_store(entropy), NOW, entropy)
    create_domain(node, NOW, machine_name="dc1")
    request = Request("POST", "/api/batch", JSON, _POPULATION.encode())
    assert Api(node, admin_token=None).answer(request, NOW).status == 200
    return snapshot_of(node.store)


def fresh_store() -> Store:
    return load_snapshot(populated_snapshot(), 1)


def fresh_api() -> Api:
    return Api(Node(fresh_store(), NOW, Random(2).randbytes), admin_token=None)
