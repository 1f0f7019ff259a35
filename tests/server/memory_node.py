"""A daemon on a folder in memory, driven with no sockets."""

import json
from contextlib import asynccontextmanager
from functools import cache
from random import Random

from ud_proto.api.http import Request
from ud_server.daemon import Daemon
from ud_server.domain import new_domain
from ud_server.storage.boot import boot
from ud_server.storage.memory import MemoryFolder
from ud_server.storage_routes import add_storage_routes


@cache
def _born():
    folder = MemoryFolder()
    new_domain(folder, bare=True)
    return folder


def fresh_folder():
    return _born().after_power_loss(Random(0))


def replace_file(folder, name, data):
    file = folder.open(name)
    file.truncate(0)
    file.append(data)
    file.sync()


def files_holding(folder, needle):
    return [name for name in folder.sizes() if needle.encode() in folder.read(name)]


def user_names(store):
    users = store.instances.get(store.ids["user"], {})
    return {entry.name for guid, entry in users.items() if store.alive(guid)}


class MemoryNode(Daemon):
    async def call(self, method, target, body=None):
        content = json.dumps(body).encode() if body else b""
        request = Request(method, f"/api/{target}", {"content-type": "application/json"}, content)
        response = await self.answer(request)
        return response.status, json.loads(response.body or "null")

    async def create(self, *names, **attributes):
        """Make users in one atomic batch."""
        values = {name: [{"value": value}] for name, value in attributes.items()}
        operations = [
            {"op": "create", "parent": "/", "name": name, "class": "user", "attributes": values}
            for name in names
        ]
        return await self.call("POST", "batch", {"operations": operations})

    async def shred(self, name):
        guid = (await self.call("GET", f"path/{name}"))[1]["id"]
        return await self.call("POST", f"objects/{guid}/shred")

    async def storage(self):
        return (await self.call("GET", "storage"))[1]


@asynccontextmanager
async def running(folder):
    node = MemoryNode(folder, boot(folder), None)
    add_storage_routes(node)
    async with node.running():
        await node.log.durable()
        yield node
