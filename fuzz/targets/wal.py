"""The write-ahead log: as a whole file, and as one frame behind a correct checksum."""

from collections.abc import Iterator
from contextlib import suppress

from fuzz.domain import JSON, NOW, fresh_api, fresh_store, snapshot_of
from fuzz.targets import api_requests
from ud_proto.api.http import Request
from ud_proto.wal import Damaged, load_snapshot, log_header, read_frames, replay_log
from ud_proto.wal.framing import block
from ud_proto.wal.log import encode_frame


def check(data: bytes) -> None:
    for file in (data, log_header(1) + block(data)):
        with suppress(Damaged):
            _check_file(file)


def _check_file(file: bytes) -> None:
    store = fresh_store()
    replayed = replay_log(store, file, 1, newest=True)
    if not replayed.frames:
        return
    try:
        # Cutting the torn tail leaves a sound log, and what was replayed can be saved and loaded.
        frames = [frame for _, frame in read_frames(file[: replayed.sound_bytes], 1)]
        rewritten = log_header(1) + b"".join(map(encode_frame, frames))
        assert [frame for _, frame in read_frames(rewritten, 1)] == frames
        assert len(frames) == replayed.frames
        assert load_snapshot(snapshot_of(store), 1).entries.keys() == store.entries.keys()
    except Damaged as damage:
        raise AssertionError("what was accepted is then refused") from damage


def seeds() -> Iterator[bytes]:
    for request in api_requests.seeds():
        line, _, body = request.partition(b"\n")
        method, target = line.decode().split()
        api = fresh_api()
        api.answer(Request(method, f"/api/{target}", JSON, body), NOW)
        log = log_header(1) + api.node.take_log()
        *_, (_, last) = read_frames(log, 1)
        yield from (log, payload_of(encode_frame(last)))


def payload_of(one_block: bytes) -> bytes:
    """What is between a block's header and its end mark."""
    return one_block[12:-4]
