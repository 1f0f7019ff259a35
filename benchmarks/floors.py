"""The floor for a durable write: a server that syncs each request's bytes, and has no rules.

It has our event loop, disk thread and log file. What a row of ours costs beyond this is the
directory's. The rows of ``idle_floors``, ``read_floors`` and ``start_floors`` follow.
"""

import asyncio
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from time import sleep
from typing import cast

import uvloop

from benchmarks import data, idle_floors, ldap_wire, read_floors, start_floors
from benchmarks.load import Endpoint, Exchange, median_ms
from benchmarks.process import Server, free_port
from benchmarks.race import ROUNDS, race_requests, row
from benchmarks.replicas import SETTLE_S
from benchmarks.rows import Row
from benchmarks.single_node import WRITES
from benchmarks.slapd import Slapd
from ud_server.storage.disk_thread import DiskThread
from ud_server.storage.folder import DiskFolder
from ud_server.storage.log_file import LogFile

MODIFIED = bytes.fromhex("300c 020101 6707 0a0100 0400 0400")
IDLE_SAMPLES = 21


class BareLog(Server):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.ldap = Endpoint(free_port(), ldap_wire.scan)

    def command(self) -> Sequence[str]:
        return [
            sys.executable,
            "-m",
            "benchmarks.floors",
            str(self.ldap.port),
            str(self.folder / "log"),
        ]

    def probe(self) -> None:
        self.ldap.connect().socket.close()


def rows(folder: Path, users: int) -> Iterator[Row]:
    turns = iter(range(sys.maxsize))

    def modify() -> Exchange:
        dn = data.user_dn((turn := next(turns)) * 7919 % users)
        return ldap_wire.modify(dn, ldap_wire.REPLACE, "displayName", f"Changed {turn}"), b""

    def after_idling_ms() -> float:
        sleep(SETTLE_S)
        return median_ms(bare.ldap, [modify()])

    with Slapd(folder / "slapd") as slapd, BareLog(folder / "bare") as bare:
        slapd.seed(data.write_ldif(folder / "users.ldif", users))
        slapd.start()
        bare.start()
        for connections, name, target in (64, "64 connections", 6), (1, "1 connection", 1.6):
            contenders = (bare, bare.ldap, modify), (slapd, slapd.ldap, modify)
            floor, peer = race_requests(connections, WRITES, *contenders, rounds=ROUNDS)
            yield row(f"Floor: a write with no rules, {name}", floor, peer, "/s", target)
        idle_ms = sorted(after_idling_ms() for _ in range(IDLE_SAMPLES))[IDLE_SAMPLES // 2]
        busy_ms = median_ms(bare.ldap, [modify() for _ in range(WRITES)])
        yield Row(f"Floor: that write after {SETTLE_S} s idle", idle_ms, busy_ms, "ms", 1, "busy")
    yield from idle_floors.rows(folder / "idle", users)
    yield from read_floors.rows(folder, users)
    yield from start_floors.rows(folder / "start", users)


async def serve(port: int, path: Path) -> None:
    file, thread = LogFile(DiskFolder(path.parent), path.name, 0), DiskThread()
    loop = asyncio.get_running_loop()
    waiting: list[tuple[asyncio.Transport, bytes]] = []
    taken: list[tuple[asyncio.Transport, bytes]] = []

    class Client(asyncio.Protocol):
        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            self.transport = cast(asyncio.Transport, transport)

        def data_received(self, request: bytes) -> None:
            if not (waiting or taken):
                loop.call_soon(start)
            waiting.append((self.transport, request))

    def start() -> None:
        taken[:], waiting[:] = waiting, []
        if taken:
            thread.start(partial(commit, b"".join(request for _, request in taken)), answer)

    def commit(requests: bytes) -> None:
        file.append(requests)
        file.sync()

    def answer(failure: BaseException | None) -> None:
        for transport, _ in taken:
            transport.abort() if failure else transport.write(MODIFIED)
        start()

    with thread:
        await (await loop.create_server(Client, "127.0.0.1", port)).serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1]), Path(sys.argv[2])))
