"""Prepare a domain of several nodes on loopback, for trying things out."""

import argparse
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, closing
from pathlib import Path

from anyio.from_thread import start_blocking_portal

from ud_proto.directory.creation import create
from ud_proto.directory.node import Node
from ud_proto.directory.values import Value
from ud_proto.gip.keys import KeyPair, format_key
from ud_proto.gip.machines import read_machine
from ud_server.cli.options import DEFAULT_DATA_DIR
from ud_server.daemon import Daemon
from ud_server.domain import new_domain
from ud_server.errors import StartupError
from ud_server.fabric.binding import bind_for_dialling
from ud_server.fabric.first_pull import pull_everything
from ud_server.fabric.joining import start_empty
from ud_server.fabric.serving import fabric_service
from ud_server.runtime.clock import now
from ud_server.storage.boot import Booted, boot
from ud_server.storage.data_dir import new_folder
from ud_server.storage.folder import Folder

_MAX_NODES = 16
_FIRST_HTTP_PORT = 5401


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data-dir",
        type=Path,
        default=DEFAULT_DATA_DIR.with_name("ud-fixture"),
        metavar="D",
        help="an empty folder, which gets one inside it for each node (default: ./%(default)s)",
    )
    parser.add_argument("--nodes", type=int, default=2, metavar="N", help="(default: 2)")


def run(arguments: argparse.Namespace) -> None:
    if not 2 <= arguments.nodes <= _MAX_NODES:
        raise StartupError(f"--nodes is from 2 to {_MAX_NODES}")
    paths = [arguments.data_dir / f"dc{number + 1}" for number in range(arguments.nodes)]
    with new_folder(arguments.data_dir), ExitStack() as stack:
        _fill([stack.enter_context(new_folder(path)) for path in paths])
    print(f"Prepared a domain of {len(paths)} nodes. Serve each:")
    for port, path in enumerate(paths, _FIRST_HTTP_PORT):
        print(f"  udd --data-dir {path} --listen 127.0.0.1:{port} &")
    print("Then write on one and read on another:")
    print(f"  ud --data-dir {paths[0]} create ou /Sales")
    print(f"  ud --data-dir {paths[1]} ls /")


def _fill(folders: Sequence[Folder]) -> None:
    """Every machine is listed before any pulls, so that any two can later run alone."""
    addresses = _free_addresses(len(folders))
    new_domain(folders[0], name="dc1", addresses=addresses[:1])
    first = boot(folders[0])
    store = first.node.store
    source = read_machine(store, store.entries[store.state.machine_id])
    for number, folder in enumerate(folders[1:], 1):
        key = KeyPair.generate(os.urandom)
        machine = _list_machine(first.node, f"dc{number + 1}", addresses[number], key)
        start_empty(folder, store.state.domain_id, machine, key)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(_served(folders[0], first)),
    ):
        for folder in folders[1:]:
            pull_everything(folder, boot(folder), [source], lambda objects, fraction: None)


def _free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(closing(bind_for_dialling([]))) for _ in range(count)]
        return [str(udp.bound) for udp in sockets]


def _list_machine(node: Node, name: str, address: str, key: KeyPair) -> str:
    home = node.store.entries[node.store.ids["/Domain Controllers"]]
    values = {"networkAddress": [Value(address)], "machineKey": [Value(format_key(key.public))]}
    with node.transaction(now(), action="join") as tx:
        return create(tx, home, name, "computer", values).id


@asynccontextmanager
async def _served(folder: Folder, booted: Booted) -> AsyncIterator[None]:
    daemon = Daemon(folder, booted, None)
    async with daemon.running(), fabric_service(daemon, None):
        yield
