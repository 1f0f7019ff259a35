"""The write-ahead log, as a whole file that follows a small domain's snapshot."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random
from typing import Any

from msgspec import DecodeError, msgpack

from fuzz.domain import JSON, NOW, fresh_api, fresh_store, snapshot_of
from fuzz.mutation import MutateBytes, mutate_tree
from fuzz.targets import api_requests
from ud_proto.api.http import Request
from ud_proto.wal import Damaged, load_snapshot, log_header, read_frames, replay_log
from ud_proto.wal.log import next_block


def check(data: bytes) -> None:
    store = fresh_store()
    try:
        replayed = replay_log(store, data, 1, newest=True)
    except Damaged:
        return
    if not replayed.frames:
        return
    # Cutting the torn tail leaves a sound log, and what was replayed can be saved and loaded.
    frames = _frames(data[: replayed.sound_bytes])
    assert _frames(_log_of(frames)) == frames and len(frames) == replayed.frames
    assert load_snapshot(snapshot_of(store), 1).entries.keys() == store.entries.keys()


def mutate(data: bytes, random: Random, mutate_bytes: MutateBytes) -> bytes:
    """Change the frames, and give them their numbers and checksums again."""
    with suppress(Damaged, DecodeError):
        frames = msgpack.decode(msgpack.encode(_frames(data)))
        mutate_tree(frames, random, mutate_bytes)
        return _log_of(frames)
    return mutate_bytes(data)


def _frames(log: bytes) -> list[Any]:
    return [frame for _, frame in read_frames(log, 1)]


def _log_of(frames: list[Any]) -> bytes:
    store = fresh_store()
    return log_header(1) + b"".join(next_block(store, frame) for frame in frames)


def seeds() -> Iterator[bytes]:
    for request in api_requests.seeds():
        line, _, body = request.partition(b"\n")
        method, target = line.decode().split()
        api = fresh_api()
        api.answer(Request(method, f"/api/{target}", JSON, body), NOW)
        yield log_header(1) + api.node.take_log()
