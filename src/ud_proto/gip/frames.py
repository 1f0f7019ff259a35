"""The frames on a channel's stream: a type byte, a 16-bit length and a body."""

import struct
from enum import IntEnum

MAX_FRAME_BYTES = 65535  # Noise's own limit on a message

_HEADER = struct.Struct(">BH")


class ProtocolError(Exception):
    """The peer broke the protocol. Whatever raised this stays failed."""


class FrameType(IntEnum):
    OPEN = 1
    ACCEPT = 2
    REFUSE = 3
    SEALED = 4


# Anyone can send a handshake frame, so we wait for no more than a real one needs.
_MAX_BODY_BYTES = {
    FrameType.OPEN: 512,
    FrameType.ACCEPT: 512,
    FrameType.REFUSE: 1,
    FrameType.SEALED: MAX_FRAME_BYTES,
}


def encode_frame(kind: FrameType, body: bytes) -> bytes:
    return _HEADER.pack(kind, len(body)) + body


class FrameReader:
    """Gives the same frames, and fails at the same one, however the bytes are split."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def handle_data(self, data: bytes) -> None:
        self._buffer += data

    def poll_frame(self) -> tuple[FrameType, bytes] | None:
        """The next whole frame. Raises ``ProtocolError`` on a bad header, before its body."""
        buffer = self._buffer
        if len(buffer) < _HEADER.size:
            return None
        kind, length = _HEADER.unpack_from(buffer)
        limit = _MAX_BODY_BYTES.get(kind)
        if limit is None:
            raise ProtocolError(f"unknown frame type {kind}")
        if length > limit:
            raise ProtocolError(f"a frame of type {kind} declares {length} bytes, over {limit}")
        end = _HEADER.size + length
        if len(buffer) < end:
            return None
        body = bytes(buffer[_HEADER.size : end])
        del buffer[:end]
        return FrameType(kind), body
