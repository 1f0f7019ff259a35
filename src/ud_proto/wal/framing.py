"""The bytes around what a log or a snapshot holds: a file header, then checksummed blocks."""

import struct
from collections.abc import Generator, Iterable, Iterator
from io import BytesIO
from typing import Final
from zlib import crc32

from ud_proto.wal.damage import Damaged, NewerFormat, Torn
from ud_proto.wal.spare_space import SPARE_BYTE, is_partly_unwritten

FORMAT_VERSION: Final = 2

_FILE_HEADER: Final = struct.Struct(">8sIQ")  # magic, format version, generation
_WORD: Final = struct.Struct(">I")
_BLOCK_HEADER: Final = struct.Struct(">III")  # length, the length's CRC, the payload's CRC
# Ends each block. It shows that a write was completed, and cannot occur in UTF-8 text.
_END_MARK: Final = b"\xc1END"
_BYTES_PER_SLICE: Final = 4 << 20

FILE_HEADER_BYTES: Final = _FILE_HEADER.size + _WORD.size


def file_header(magic: bytes, generation: int) -> bytes:
    fields = _FILE_HEADER.pack(magic, FORMAT_VERSION, generation)
    return fields + _WORD.pack(crc32(fields))


def block(payload: bytes, checksum: int | None = None) -> bytes:
    """``checksum`` is the payload's CRC, from a caller that already has it."""
    return b"".join((_block_header(len(payload), checksum or crc32(payload)), payload, _END_MARK))


def block_in_slices(pieces: Iterable[bytes]) -> Generator[None, None, tuple[bytes, int]]:
    """The ``block`` of the joined pieces, and its payload's CRC. It yields between slices.

    One copy of a large payload can take 50 ms, since the system has to find the memory.
    """
    buffer, checksum, paused_at = BytesIO(), 0, 0
    buffer.seek(_BLOCK_HEADER.size)
    for piece in pieces:
        buffer.write(piece)
        checksum = crc32(piece, checksum)
        if buffer.tell() - paused_at >= _BYTES_PER_SLICE:
            paused_at = buffer.tell()
            yield
    header = _block_header(buffer.tell() - _BLOCK_HEADER.size, checksum)
    buffer.write(_END_MARK)
    buffer.seek(0)
    buffer.write(header)
    return buffer.getvalue(), checksum  # which is no copy


def _block_header(length: int, checksum: int) -> bytes:
    return _BLOCK_HEADER.pack(length, crc32(_WORD.pack(length)), checksum)


def read_blocks(data: bytes, magic: bytes, generation: int) -> Iterator[tuple[int, memoryview]]:
    """Each payload with its block's offset. Raises Damaged, or its subclass Torn."""
    _check_file_header(data, magic, generation)
    view, offset = memoryview(data), FILE_HEADER_BYTES
    while offset < len(data):
        start = offset + _BLOCK_HEADER.size
        if start > len(data):
            raise Torn(offset, "the file ends inside a block's header")
        length, length_crc, payload_crc = _BLOCK_HEADER.unpack_from(data, offset)
        if crc32(view[offset : offset + _WORD.size]) != length_crc:
            raise _fault(data, offset, start, "a block's length fails its checksum")
        end = start + length + len(_END_MARK)
        if end > len(data):
            raise Torn(offset, "the file ends inside a block")
        payload = view[start : start + length]
        if crc32(payload) != payload_crc:
            raise _fault(data, offset, end, "a block fails its checksum")
        if data[end - 1] == SPARE_BYTE[0]:
            raise _fault(data, offset, end, "a block lacks its end mark")
        yield offset, payload
        offset = end


def end_of_blocks(data: bytes, offset: int) -> int:
    """Where the last block ends whose header is in ``data``, from one at ``offset``. Unchecked."""
    while offset + _BLOCK_HEADER.size <= len(data):
        offset += _BLOCK_HEADER.size + _WORD.unpack_from(data, offset)[0] + len(_END_MARK)
    return offset


def _check_file_header(data: bytes, magic: bytes, generation: int) -> None:
    if len(data) < FILE_HEADER_BYTES:
        raise Torn(0, "the file ends inside its header")
    found_magic, version, found_generation = _FILE_HEADER.unpack_from(data)
    if _WORD.unpack_from(data, _FILE_HEADER.size)[0] != crc32(data[: _FILE_HEADER.size]):
        raise _fault(data, 0, 0, "the header fails its checksum")
    if found_magic != magic:
        raise Damaged(0, "the header belongs to another kind of file")
    if version > FORMAT_VERSION:
        raise NewerFormat(version, FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise Damaged(0, f"no release has written format version {version}")
    if found_generation != generation:
        raise Damaged(0, f"the header is that of generation {found_generation}")


def _fault(data: bytes, offset: int, end: int, problem: str) -> Damaged:
    if is_partly_unwritten(data, offset, end):
        return Torn(offset, problem)
    # If a write was completed here or later, it may have been acknowledged: never cut it off.
    kind = Damaged if data.find(_END_MARK, offset) >= 0 else Torn
    return kind(offset, problem)
