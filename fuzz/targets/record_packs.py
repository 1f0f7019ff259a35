"""Packs. Each line is an object, and ``#N`` stands for the hash of line N; the last is the root."""

import gzip
import re
from collections.abc import Iterator
from contextlib import suppress

from ud_proto.records.canonical import sha256_hex
from ud_proto.records.errors import VerificationError
from ud_proto.records.packs import Pack


def check(data: bytes) -> None:
    with suppress(VerificationError):
        read_whole(data)


def read_whole(data: bytes) -> list[object]:
    objects: dict[str, bytes] = {}
    hashes: dict[bytes, bytes] = {}
    for number, line in enumerate(data.split(b"\n")):
        text = re.sub(rb"#\d", lambda mark: hashes.get(mark[0], b""), line)
        objects[root := sha256_hex(text)] = text
        hashes[b"#%d" % number] = root.encode()

    def read(name: str) -> bytes | None:
        folder, _, file = name.partition("/")
        text = objects.get(file.partition(".")[0])
        if folder == "bodies":
            text = data.partition(b"\n")[0] + b"\n"
        zipped = folder in ("bodies", "nodes", "records")
        return gzip.compress(text, 0) if zipped and text is not None else text

    pack = Pack(read, root)
    return [*(record for slug in pack.schemas for record in pack.records(slug)), *pack.files()]


def seeds() -> Iterator[bytes]:
    record = b'{"id":"a","type":"T","data":{}}'
    tree = b'"root":"#1","count":1,"bytes":%d' % len(record)
    files = b'"files":{"root":"#3","count":1,"bytes":5}'
    lines = [
        record,
        b'{"e":[["a","#0",%d]],"t":"leaf"}' % len(record),
        b'{"type":"object"}',
        b'{"e":[["#2",5]],"t":"leaf"}',
        b'{"metadata":null,"private":null,"public":{%s,"types":{"T":{"schema":"#2",%s}}}}'
        % (files, tree),
    ]
    assert len(read_whole(b"\n".join(lines))) == 2
    yield b"\n".join(lines)
