"""Cutting a connection's bytes into messages."""

from ud_proto.ldap.ber import ProtocolError, content_span
from ud_proto.ldap.requests import Message, decode_message

# Room for a group of 100,000 members in one add. Before a bind nobody needs that much.
MAX_MESSAGE_BYTES = 16 << 20
MAX_ANONYMOUS_MESSAGE_BYTES = 64 << 10


class MessageReader:
    """Feed it with ``handle_bytes``, then call ``poll_frame`` until it gives None."""

    def __init__(self) -> None:
        self._buffer = b""
        self._position = 0
        self._arriving = bytearray()
        self._missing = 0

    @property
    def unread_bytes(self) -> int:
        return len(self._buffer) - self._position + len(self._arriving)

    def handle_bytes(self, data: bytes) -> None:
        self._missing -= len(data)
        if not self._buffer and type(data) is bytes:
            self._buffer = data
        elif self._missing > 0:
            # Kept apart until the whole message is in, or each piece would copy all before it.
            self._arriving += data
        else:
            self._buffer = b"".join((self._buffer[self._position :], self._arriving, data))
            self._position = 0
            self._arriving.clear()

    def poll_frame(self, max_bytes: int) -> bytes | None:
        """One message's bytes. Raises ``ProtocolError``, as soon as a header shows it too long."""
        buffer, position = self._buffer, self._position
        if position == len(buffer) or self._missing > 0:
            return None
        if buffer[position] != 0x30:
            raise ProtocolError("this port speaks LDAP, and these bytes are something else")
        span = content_span(buffer, position)
        if span is None:
            return None
        start, end = span
        if end - start > max_bytes:
            raise ProtocolError(f"a message is at most {max_bytes} bytes on this connection")
        if end > len(buffer):
            self._missing = end - len(buffer)
            return None
        self._buffer, self._position = (buffer, end) if end < len(buffer) else (b"", 0)
        return buffer[position:end]


def decode_frame(frame: bytes) -> Message:
    """Raises ``ProtocolError``."""
    return decode_message(frame[2 if frame[1] < 0x80 else frame[1] - 0x7E :])
