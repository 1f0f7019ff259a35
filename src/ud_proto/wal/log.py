"""The write-ahead log as bytes: frames out, and replay in."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from msgspec import msgpack

from ud_proto.store.effects import Frame
from ud_proto.store.store import Store
from ud_proto.wal import version_1
from ud_proto.wal.damage import MISFITS, Damaged, Torn, decode
from ud_proto.wal.framing import block, file_header, read_blocks

_MAGIC: Final = b"UD-WAL\0\0"
_encode = msgpack.Encoder().encode
_decoder = msgpack.Decoder(Frame)


class Replayed(NamedTuple):
    frames: int
    sound_bytes: int  # cut the file here before appending; 0 means that it needs its header


def log_header(generation: int) -> bytes:
    return file_header(_MAGIC, generation)


def encode_frame(frame: Frame) -> bytes:
    return block(_encode(frame))


def read_frames(data: bytes, generation: int) -> Iterator[tuple[int, Frame]]:
    """Each frame with its offset. Raises Damaged, or its subclass Torn."""
    if version_1.is_version_1(data):
        yield from version_1.read_frames(data, generation)
        return
    for offset, payload in read_blocks(data, _MAGIC, generation):
        yield offset, decode(_decoder, offset, payload)


def replay_log(store: Store, data: bytes, generation: int, *, newest: bool) -> Replayed:
    """Raises Damaged. Only the newest log may end in a torn write, which is left out."""
    frames = 0
    try:
        for offset, frame in read_frames(data, generation):
            try:
                store.replay(frame)
            except MISFITS as error:
                raise Damaged(offset, "a frame does not fit the state before it") from error
            frames += 1
    except Torn as torn:
        if not newest:
            raise
        return Replayed(frames, torn.offset)
    return Replayed(frames, len(data))
