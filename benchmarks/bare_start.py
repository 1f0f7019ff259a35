"""The floor for a restart: our libraries and our snapshot, with no rules and no other index.

Run it with a port and a snapshot file. It listens once it can find an object by GUID and by name.
It reads the file by itself, since importing our reader would add our own modules to the floor.
"""

import gc
import socket
import struct
import sys
from collections.abc import Iterator
from importlib import import_module
from itertools import islice
from pathlib import Path
from zlib import crc32

from msgspec import Struct, msgpack

# Those that a node imports before its first answer.
LIBRARIES = (
    *("anyio", "attrs", "cattrs", "h11", "orjson", "sqlite3", "ssl", "uvloop"),
    *("cryptography.hazmat.primitives.asymmetric.x25519", "zstandard"),
)
FILE_HEADER_BYTES, BLOCK_HEADER, END_MARK_BYTES = 24, struct.Struct(">III"), 4


class Row(Struct, gc=False):
    id: str
    kind: int
    parent: int
    name: str
    created_us: int
    arrived_us: object
    usn_changed: int
    packed_usns: object
    packed: bytes


def payloads(data: bytes) -> Iterator[memoryview]:
    offset = FILE_HEADER_BYTES
    while offset < len(data):
        length, _, checksum = BLOCK_HEADER.unpack_from(data, offset)
        start = offset + BLOCK_HEADER.size
        payload, offset = memoryview(data)[start : start + length], start + length + END_MARK_BYTES
        if crc32(payload) != checksum:
            raise ValueError("a block fails its checksum")
        yield payload


def main(port: int, snapshot: Path) -> None:
    gc.disable()
    for library in LIBRARIES:
        import_module(library)
    by_guid: dict[str, Row] = {}
    by_name: dict[str | None, dict[str, Row]] = {}
    for payload in islice(payloads(snapshot.read_bytes()), 1, None):  # the first holds no objects
        _, parents, *columns, _ = msgpack.decode(payload)
        families = [by_name.setdefault(parent, {}) for parent in parents]
        for row in map(Row, *columns):
            by_guid[row.id] = families[row.parent][row.name] = row
    with socket.create_server(("127.0.0.1", port)) as listener:
        while True:
            with listener.accept()[0] as client:
                client.sendall(b"%d" % len(by_guid))


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
