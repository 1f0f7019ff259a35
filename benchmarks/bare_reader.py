"""A server with no rules, which has been told beforehand which entries answer each request.

It has our event loop, and holds values packed as we must to stay within the memory target. All
that it does is unpack and encode them. It parses nothing, searches nothing and checks no right.
"""

import asyncio
import gc
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import cast

import uvloop
from msgspec import msgpack

from benchmarks import ldap_wire
from benchmarks.load import Endpoint
from benchmarks.process import Server, free_port
from ud_proto.ldap import ber, responses
from ud_proto.ldap.ber import SEQUENCE_HEADERS, STRING_HEADERS
from ud_proto.ldap.layouts import lone_value_headers

_Entry = tuple[list[ber.Headers], bytes, bytes]
"""Headers for each lone value; the other attributes, encoded; the lone values and DN, packed."""

_NUMBER = ber.count(1)
_ENTRY_HEADERS = ber.headers_of(responses.SEARCH_ENTRY)
_ENTRIES_PER_WRITE = 250  # so that the client reads some while the rest are made


class BareReader(Server):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.ldap = Endpoint(free_port(), ldap_wire.scan)

    def start_with(self, answers: Mapping[bytes, bytes]) -> None:
        """``answers`` are another server's, by request."""
        self.stop()
        (self.folder / "answers").write_bytes(msgpack.encode(answers))
        self.start()

    def command(self) -> Sequence[str]:
        return [sys.executable, "-m", __name__, str(self.ldap.port), str(self.folder / "answers")]

    def probe(self) -> None:
        self.ldap.connect().socket.close()


@cache
def _headers(names: tuple[bytes, ...]) -> list[ber.Headers]:
    return [lone_value_headers(ber.element(0x04, name)) for name in names]


@cache
def _taken_apart(message: bytes) -> _Entry:
    (_, dn), (_, attributes) = ber.split(ber.split(message)[1][1])
    lone, others = {}, b""
    for _, attribute in ber.split(attributes):
        (_, name), (_, listed) = ber.split(attribute)
        if len(values := ber.split(listed)) == 1 and name != b"objectClass":
            lone[name] = values[0][1].decode()
        else:
            others += ber.element(0x30, attribute)
    return _headers(tuple(lone)), others, msgpack.encode([*lone.values(), dn.decode()])


async def serve(port: int, path: Path) -> None:
    unpack = msgpack.Decoder(list[str]).decode
    known: dict[bytes, tuple[list[_Entry], bytes]] = {}
    for request, answer in msgpack.decode(path.read_bytes()).items():
        *found, done = (message for _, message in ber.split(answer))
        known[request] = [*map(_taken_apart, found)], ber.element(0x30, done)

    class Client(asyncio.Protocol):
        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            self.transport = cast(asyncio.Transport, transport)

        def data_received(self, request: bytes) -> None:
            entries, done = known[request]
            messages = []
            for lone, others, packed in entries:
                values, parts = unpack(packed), [others]
                dn = values.pop().encode()
                for position, headers in enumerate(lone):
                    value = values[position].encode()
                    parts.append(headers[len(value)] + value)
                listed = b"".join(parts)
                body = b"".join(
                    (STRING_HEADERS[len(dn)], dn, SEQUENCE_HEADERS[len(listed)], listed)
                )
                head = _NUMBER + _ENTRY_HEADERS[len(body)]
                messages.append(b"".join((SEQUENCE_HEADERS[len(head) + len(body)], head, body)))
                if len(messages) == _ENTRIES_PER_WRITE:
                    self.transport.write(b"".join(messages))
                    messages.clear()
            messages.append(done)
            self.transport.write(b"".join(messages))

    server = await asyncio.get_running_loop().create_server(Client, "127.0.0.1", port)
    await server.serve_forever()


if __name__ == "__main__":
    gc.disable()
    uvloop.run(serve(int(sys.argv[1]), Path(sys.argv[2])))
