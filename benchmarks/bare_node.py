"""A node with no rules, which holds only the last request that it was told to write.

It has our event loop, disk thread, log file and QUIC library. It syncs a write's bytes, sends them
to its replica if it has one, and answers. A replica shows them at once and then syncs them, as ours
does. It parses nothing, checks nothing, and has no Noise inside QUIC.
"""

import asyncio
import socket
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import cast

import uvloop
from aioquic import asyncio as quic
from aioquic.quic import events
from aioquic.quic.connection import QuicConnection

from benchmarks import http_wire
from benchmarks.load import Endpoint
from benchmarks.process import Server, free_port
from ud_server.fabric import tls
from ud_server.storage.disk_thread import DiskThread
from ud_server.storage.folder import DiskFolder
from ud_server.storage.log_file import LogFile

_IDLE_S = 900
_LOOPBACK = "127.0.0.1"


class BareNode(Server):
    """Start its ``replica`` first. A GET is answered with the last write."""

    def __init__(self, folder: Path, replica: "BareNode | None" = None) -> None:
        super().__init__(folder)
        self.http = Endpoint(free_port(), http_wire.scan)
        self.quic_port = free_port(socket.SOCK_DGRAM)
        self._replica = replica

    def command(self) -> Sequence[str]:
        ports = self.http.port, self.quic_port, self._replica.quic_port if self._replica else 0
        return [sys.executable, "-m", __name__, str(self.folder), *map(str, ports)]

    def probe(self) -> None:
        self.http.connect().socket.close()


def _reply(body: bytes) -> bytes:
    return b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body)


async def _dial(port: int) -> quic.QuicConnectionProtocol:
    connection = QuicConnection(configuration=tls.dialling_configuration(_IDLE_S, False))
    _, link = await asyncio.get_running_loop().create_datagram_endpoint(
        partial(quic.QuicConnectionProtocol, connection), (_LOOPBACK, 0)
    )
    link.connect((_LOOPBACK, port))
    await link.wait_connected()
    return link


async def serve(folder: Path, http_port: int, quic_port: int, replica_port: int) -> None:
    file, thread = LogFile(DiskFolder(folder), "log", 0), DiskThread()
    link = await _dial(replica_port) if replica_port else None
    held = b""

    def commit(write: bytes) -> None:
        file.append(write)
        file.sync()

    class Client(asyncio.Protocol):
        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            self.transport = cast(asyncio.Transport, transport)

        def data_received(self, request: bytes) -> None:
            nonlocal held
            if request.startswith(b"GET"):
                self.transport.write(_reply(held))
            else:
                held = request
                thread.start(partial(commit, request), self.answer)

        def answer(self, failure: BaseException | None) -> None:
            if link and not failure:
                link.quic_connection.send_stream_data(0, held)
                link.transmit()
            self.transport.abort() if failure else self.transport.write(_reply(b""))

    class Origin(quic.QuicConnectionProtocol):
        def quic_event_received(self, event: events.QuicEvent) -> None:
            nonlocal held
            if isinstance(event, events.StreamDataReceived):
                held = event.data
                thread.start(partial(commit, held), lambda failure: None)

    accepting = tls.accepting_configuration(_IDLE_S, False)
    with thread:
        await quic.serve(_LOOPBACK, quic_port, configuration=accepting, create_protocol=Origin)
        server = await asyncio.get_running_loop().create_server(Client, _LOOPBACK, http_port)
        await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(Path(sys.argv[1]), *map(int, sys.argv[2:])))
