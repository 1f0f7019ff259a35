"""The floor for HTTP: an anyio and h11 server that gives every request the same reply."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import anyio
import h11
from anyio.abc import SocketStream

from benchmarks import http_wire
from benchmarks.load import Endpoint
from benchmarks.process import Server, free_port

BODY = b'{"fixed":true}'
HEADERS = [("content-type", "application/json"), ("content-length", str(len(BODY)))]


class BareServer(Server):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.http = Endpoint(free_port(), http_wire.scan)

    def command(self) -> Sequence[str]:
        return [sys.executable, "-m", "benchmarks.bare_h11", str(self.http.port)]

    def probe(self) -> None:
        self.http.connect().socket.close()


async def answer(stream: SocketStream) -> None:
    connection = h11.Connection(h11.SERVER)
    async with stream:
        with suppress(anyio.EndOfStream, anyio.BrokenResourceError):
            while True:
                event = connection.next_event()
                if event is h11.NEED_DATA:
                    connection.receive_data(await stream.receive())
                elif isinstance(event, h11.EndOfMessage):
                    head = h11.Response(status_code=200, headers=HEADERS)
                    parts = (head, h11.Data(BODY), h11.EndOfMessage())
                    await stream.send(b"".join(connection.send(part) or b"" for part in parts))
                    connection.start_next_cycle()


async def serve(port: int) -> None:
    listener = await anyio.create_tcp_listener(local_host="127.0.0.1", local_port=port)
    await listener.serve(answer)


if __name__ == "__main__":
    anyio.run(serve, int(sys.argv[1]), backend_options={"use_uvloop": True})
