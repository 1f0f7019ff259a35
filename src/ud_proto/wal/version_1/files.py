"""The header and the blocks of a file in format version 1. Nothing here may change."""

from collections.abc import Iterator
from struct import Struct
from typing import Final
from zlib import crc32

from ud_proto.wal.damage import Damaged, Torn

SNAPSHOT: Final = b"UD-SNAP\0"
LOG: Final = b"UD-WAL\0\0"

_VERSION: Final = (1).to_bytes(4)
_BLOCK_HEADER: Final = Struct(">III")  # length, the length's CRC, the payload's CRC
_END_MARK: Final = b"\xc1END"


def is_version_1(data: bytes) -> bool:
    """Whether a snapshot's or a log's header says so."""
    return data[8:12] == _VERSION


def payloads(data: bytes, magic: bytes, generation: int) -> Iterator[tuple[int, bytes]]:
    """Each payload with its block's offset. Raises Damaged, or its subclass Torn."""
    header = magic + _VERSION + generation.to_bytes(8)
    header += crc32(header).to_bytes(4)
    if not data.startswith(header):
        if header.startswith(data.rstrip(b"\0")):
            raise Torn(0, "the file ends inside its header")
        raise Damaged(0, f"the header is not that of this kind of file in generation {generation}")
    offset = len(header)
    while offset < len(data):
        if (start := offset + _BLOCK_HEADER.size) > len(data):
            raise Torn(offset, "the file ends inside a block's header")
        length, length_crc, payload_crc = _BLOCK_HEADER.unpack_from(data, offset)
        end, sound_length = start + length + len(_END_MARK), crc32(length.to_bytes(4)) == length_crc
        if sound_length and end > len(data):
            raise Torn(offset, "the file ends inside a block")
        if not sound_length or crc32(payload := data[start : start + length]) != payload_crc:
            # An end mark shows a completed write, which may have been acknowledged.
            completed = data.find(_END_MARK, offset) >= 0
            raise (Damaged if completed else Torn)(offset, "a block fails its checksum")
        yield offset, payload
        offset = end
