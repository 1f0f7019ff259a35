"""The write-ahead log as bytes: frames out, and replay in.

Each frame is stored with the end of the log that it follows. So a frame that is missing, repeated,
out of order or from another node's log is found, within a file and between files.
"""

from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from typing import Any, Final, NamedTuple
from zlib import crc32

from msgspec import Raw, msgpack

from ud_proto.store.effects import Change, Frame
from ud_proto.store.store import Store
from ud_proto.wal import version_1
from ud_proto.wal.damage import MISFITS, Damaged, Torn, decode
from ud_proto.wal.framing import block, block_in_slices, file_header, read_blocks

_MAGIC: Final = b"UD-WAL\0\0"
# No frame holds these bytes: text has no 0xC1, and a number has at most eight.
GAP: Final[Any] = Raw(b"\0" + b"\xc1" * 9)
_encode = msgpack.Encoder().encode
_decoder = msgpack.Decoder(tuple[int, int, Frame])


class Replayed(NamedTuple):
    frames: int
    sound_bytes: int  # cut the file here before appending; 0 means that it needs its header


def log_header(generation: int) -> bytes:
    return file_header(_MAGIC, generation)


def next_block(store: Store, frame: Frame) -> bytes:
    """The frame as the next block of the store's log, which from now on ends with it."""
    payload = _encode((store.frame_count, store.frame_checksum, frame))
    _advance(store, payload)
    return block(payload, store.frame_checksum)


def next_block_in_slices(
    store: Store, frame: Frame, *fillings: Iterable[bytes]
) -> Generator[None, None, bytes]:
    """``next_block`` for a large frame. Nothing else may be logged until it has returned.

    The frame has a ``GAP`` for each of the ``fillings``, which are the pieces of an encoded value.
    """
    first, *others = _encode((store.frame_count, store.frame_checksum, frame)).split(bytes(GAP))
    rest = (chain(filling, [after]) for filling, after in zip(fillings, others, strict=True))
    whole, store.frame_checksum = yield from block_in_slices(chain([first], *rest))
    store.frame_count += 1
    return whole


def read_frames(data: bytes, generation: int) -> Iterator[tuple[int, Frame]]:
    """Each frame with its offset, whatever their order. Raises Damaged, or its subclass Torn."""
    if version_1.is_version_1(data):
        yield from version_1.read_frames(data, generation)
        return
    for offset, payload in read_blocks(data, _MAGIC, generation):
        yield offset, decode(_decoder, offset, payload)[2]


def replay_log(store: Store, data: bytes, generation: int, *, newest: bool) -> Replayed:
    """Raises Damaged. Only the newest log may end in a torn write, which is left out."""
    in_order = _version_1_in_order if version_1.is_version_1(data) else _in_order
    frames = 0
    try:
        for offset, frame in in_order(store, data, generation):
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


def _advance(store: Store, payload: bytes | memoryview) -> None:
    store.frame_count += 1
    store.frame_checksum = crc32(payload)


def _in_order(store: Store, data: bytes, generation: int) -> Iterator[tuple[int, Frame]]:
    for offset, payload in read_blocks(data, _MAGIC, generation):
        count, checksum, frame = decode(_decoder, offset, payload)
        if count != store.frame_count:
            raise _out_of_order(offset, "frame", count + 1, store.frame_count + 1)
        if checksum != store.frame_checksum:
            raise Damaged(offset, "a frame belongs to another node's log, or to another copy's")
        _advance(store, payload)
        yield offset, frame


def _version_1_in_order(store: Store, data: bytes, generation: int) -> Iterator[tuple[int, Frame]]:
    """Those frames have no number, but each change in them took the next USN."""
    for offset, frame in version_1.read_frames(data, generation):
        usns = [a.local_usn for e in frame.effects if isinstance(e, Change) for a in e.atoms[:1]]
        if usns and usns[0] != store.state.usn + 1:
            raise _out_of_order(offset, "change", usns[0], store.state.usn + 1)
        yield offset, frame


def _out_of_order(offset: int, unit: str, found: int, expected: int) -> Damaged:
    return Damaged(
        offset,
        f"{unit} {found} is where {unit} {expected} should be, "
        "so some are missing, repeated or out of order",
    )
