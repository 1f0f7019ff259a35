"""A node in memory, on a clock that the test moves, driven through the JSON API."""

import json
from random import Random
from urllib.parse import quote

from ud_proto.api.dispatch import Api
from ud_proto.api.http import Request
from ud_proto.clock import Now
from ud_proto.directory.birth import create_domain, first_store
from ud_proto.directory.node import Node
from ud_proto.wal import load_snapshot, log_header, replay_log, snapshot_pieces

DAY = 86_400
SCHEMA = "/Configuration/Schema"


class Refused(Exception):
    def __init__(self, status, body):
        super().__init__(f"{status} {body['error']}: {body['message']}")
        self.status, self.code, self.message = status, body["error"], body["message"]


def refusal(action, *arguments, **options):
    try:
        action(*arguments, **options)
    except Refused as refused:
        return refused
    raise AssertionError("the request was not refused")


def as_values(values):
    values = values if isinstance(values, list) else [values]
    return [value if isinstance(value, dict) else {"value": value} for value in values]


class Directory:
    def __init__(self, bare=False, seed=1):
        self.now = Now(1_800_000_000_000_000, 5)
        self.entropy = Random(seed).randbytes
        store = first_store(self.entropy)
        self.snapshot, self.log = b"".join(snapshot_pieces(store, 1)), log_header(1)
        self.boot(store)
        create_domain(self.node, self.now, machine_name="dc1", bare=bare)

    @property
    def store(self):
        return self.node.store

    def boot(self, store):
        self.node = Node(store, self.now, self.entropy)
        self.api = Api(self.node, admin_token=None)

    def replayed(self):
        self.log += self.node.take_log()
        store = load_snapshot(self.snapshot, 1)
        replay_log(store, self.log, 1, newest=False)
        return store

    def restart(self):
        self.node.record_running_time(self.now)
        self.boot(self.replayed())

    def wait(self, seconds):
        self.now = Now(*(us + seconds * 1_000_000 for us in self.now))

    def request(self, method, target, body=None, headers=None):
        headers = {"content-type": "application/json", **(headers or {})}
        content = b"" if body is None else json.dumps(body).encode()
        return Request(method, "/api/" + target, headers, content)

    def send(self, method, target, body=None, headers=None):
        return self.api.answer(self.request(method, target, body, headers), self.now)

    def call(self, method, target, body=None, headers=None):
        response = self.send(method, target, body, headers)
        document = json.loads(response.body) if response.body else None
        if response.status >= 400:
            raise Refused(response.status, document)
        return document

    def get(self, name):
        return self.call("GET", f"path{quote(name)}" if name[0] == "/" else f"objects/{name}")

    def id(self, name):
        return self.get(name)["id"] if name[0] == "/" else name

    def create(self, path, class_="user", **attributes):
        parent, _, name = path.rpartition("/")
        attributes = {key.replace("_", "-"): as_values(v) for key, v in attributes.items()}
        body = {"name": name, "class": class_, "attributes": attributes}
        return self.call("POST", f"objects/{self.id(parent or '/')}/children", body)["id"]

    def put(self, name, attribute, values):
        target = f"objects/{self.id(name)}/attributes/{attribute}"
        return self.call("PUT", target, {"values": as_values(values)})

    def edit(self, name, attribute, add=(), remove=()):
        body = {"add": as_values(list(add)), "remove": list(remove)}
        return self.call("PATCH", f"objects/{self.id(name)}/attributes/{attribute}", body)

    def move(self, name, to=None, parent=None):
        body = {"name": to, "parent": parent and self.id(parent)}
        return self.call("PATCH", f"objects/{self.id(name)}", body)

    def delete(self, name):
        return self.call("DELETE", f"objects/{self.id(name)}")

    def restore(self, guid, subtree=False):
        return self.call("POST", f"objects/{guid}/restore" + "?subtree=true" * subtree)

    def shred(self, name):
        return self.call("POST", f"objects/{self.id(name)}/shred")

    def attribute(self, name, attribute):
        found = [a for a in self.get(name)["attributes"] if a["name"] == attribute]
        return found[0] if found else {"values": []}

    def values(self, name, attribute):
        return [held["value"] for held in self.attribute(name, attribute)["values"]]

    def define(self, path, syntax="string", single="true", matching="caseless", **more):
        shape = {"syntax": syntax, "singleValued": single, "matching": matching, **more}
        return self.create(f"{SCHEMA}/{path}", "attributeDefinition", **shape)
