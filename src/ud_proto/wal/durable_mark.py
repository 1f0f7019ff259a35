"""How many frames a node had made durable, as the bytes of a file apart from the log.

A log cannot show that its own end is lost. This count can, since it is never ahead of the disk.
"""

import struct
from typing import Final, NamedTuple

from ud_proto.wal.damage import Damaged
from ud_proto.wal.framing import block, file_header, read_blocks

_MAGIC: Final = b"UD-MARK\0"
_HEADER: Final = file_header(_MAGIC, 0)
# Always of one size, and within one sector, so that it can be overwritten in place.
_FIELDS: Final = struct.Struct(">36sQ")


class DurableMark(NamedTuple):
    node_id: str
    frame_count: int


def encode_mark(mark: DurableMark) -> bytes:
    return _HEADER + block(_FIELDS.pack(mark.node_id.encode(), mark.frame_count))


def decode_mark(data: bytes) -> DurableMark:
    """Raises Damaged."""
    _, payload = next(read_blocks(data, _MAGIC, 0), (0, b""))
    if len(payload) != _FIELDS.size:
        raise Damaged(len(_HEADER), "it holds no count")
    node_id, frame_count = _FIELDS.unpack(payload)
    return DurableMark(node_id.decode(errors="replace"), frame_count)
