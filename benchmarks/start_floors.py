"""The floors for a restart and for a first sync: the same bytes taken in, with no rules."""

import gc
import socket
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from time import perf_counter

from msgspec import msgpack

from benchmarks.first_sync import APPLY_BUDGET_S_PER_USER, populated
from benchmarks.process import Server, free_port
from benchmarks.race import ROUNDS
from benchmarks.rows import Row
from benchmarks.udd import Udd
from ud_proto.replication.messages import Chunk, Message, decode_message, encode_message
from ud_proto.replication.sender import MAX_CHUNK_BYTES, read_records
from ud_proto.store.effects import Birth
from ud_proto.store.store import Store
from ud_proto.wal.framing import block

RESTART_LIMIT_S = 0.4


class BareStart(Server):
    def __init__(self, folder: Path, snapshot: Path, users: int) -> None:
        super().__init__(folder)
        self._port, self._snapshot, self._users = free_port(), snapshot, users

    def command(self) -> Sequence[str]:
        return [sys.executable, "-m", "benchmarks.bare_start", str(self._port), str(self._snapshot)]

    def probe(self) -> None:
        with socket.create_connection(("127.0.0.1", self._port)) as connection:
            if int(connection.recv(20)) < self._users:
                raise RuntimeError("the snapshot lacks some users")


def rows(folder: Path, users: int) -> Iterator[Row]:
    yield from _restart(folder, users)
    store = populated(users).store
    messages = [*_messages(store)]
    taken_s = median(_take_in_s(messages, len(store.entries)) for _ in range(ROUNDS))
    budget_s = users * APPLY_BUDGET_S_PER_USER
    yield Row("Floor: apply a first sync with no rules", taken_s, budget_s, "s", 1, "budget")


def _restart(folder: Path, users: int) -> Iterator[Row]:
    with Udd(folder / "udd") as udd:
        udd.create_domain()
        udd.start()
        udd.seed(users)
        udd.call("POST", "storage/rotate")
        udd.settle()
        udd.stop(kill=True)
        [snapshot] = udd.data_dir.glob("snap-*")
        with BareStart(folder / "bare-start", snapshot, users) as bare:
            rounds = [(_start_s(bare), _start_s(udd)) for _ in range(ROUNDS)]
    floor_s, ours_s = map(median, zip(*rounds, strict=True))
    name = "Floor: import our libraries and load the snapshot"
    yield Row(name, floor_s, RESTART_LIMIT_S, "s", 1, "limit")
    yield Row("A restart of ours, from that snapshot", ours_s, RESTART_LIMIT_S, "s", 1, "limit")


def _start_s(server: Server) -> float:
    seconds = server.start()
    server.stop(kill=True)
    return seconds


def _messages(store: Store) -> Iterator[bytes]:
    after, head = 0, store.state.usn
    while after < head:
        records, reached = read_records(store, after, {}, MAX_CHUNK_BYTES)
        yield encode_message(Message(0, 0, head, chunk=Chunk(after, reached, records)))
        after = reached


def _take_in_s(messages: Sequence[bytes], objects: int) -> float:
    """Decode each chunk, frame it for a log, and keep each object's values packed."""
    held: dict[str, bytes] = {}
    encode = msgpack.Encoder().encode
    gc.disable()  # as a joiner does
    start = perf_counter()
    for message in messages:
        chunk = decode_message(message).chunk
        assert chunk is not None
        block(encode(chunk.records))
        for record in chunk.records:
            held[record.id] = encode(record.values if isinstance(record, Birth) else record.atoms)
    seconds = perf_counter() - start
    gc.enable()
    if len(held) != objects:
        raise RuntimeError("the chunks lack some objects")
    return seconds
