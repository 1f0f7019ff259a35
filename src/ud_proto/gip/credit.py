"""Cutting messages into records and joining them again, under the reader's credit.

QUIC's own windows open as soon as bytes arrive, whether or not anyone reads them. Credit comes
back only once the reader has taken its messages, so a slow reader stops the sender.
"""

import struct
from collections import deque
from enum import IntEnum

from ud_proto.gip.frames import MAX_FRAME_BYTES, ProtocolError
from ud_proto.gip.noise import TAG_BYTES

MAX_MESSAGE_BYTES = 64 * 1024 * 1024  # what replication needs for the largest atom
MAX_WINDOW_BYTES = 1024 * 1024  # what a peer may make us hold unsent in the transport
_MAX_PIECE_BYTES = MAX_FRAME_BYTES - TAG_BYTES - 1

_GRANT = struct.Struct(">BI")


class RecordType(IntEnum):
    """The first byte of a sealed frame's plaintext."""

    CREDIT = 1
    PART = 2
    LAST = 3
    CLOSE = 4


class Outbox:
    """Messages waiting for credit. A PART or LAST record costs its whole length."""

    def __init__(self) -> None:
        self._messages: deque[memoryview] = deque()
        self._credit = 0

    def __bool__(self) -> bool:
        return bool(self._messages)

    def add(self, message: bytes) -> None:
        self._messages.append(memoryview(message))

    def handle_grant(self, record: bytes) -> None:
        if len(record) != _GRANT.size:
            raise ProtocolError("a credit record has the wrong length")
        self._credit += _GRANT.unpack(record)[1]
        if self._credit > MAX_WINDOW_BYTES:
            raise ProtocolError("more credit was granted than a window holds")

    def poll_record(self) -> bytes | None:
        if not self._messages or self._credit < 2:
            return None
        rest = self._messages.popleft()
        size = min(_MAX_PIECE_BYTES, self._credit - 1)
        kind = RecordType.LAST
        if len(rest) > size:
            self._messages.appendleft(rest[size:])
            kind = RecordType.PART
        record = bytes([kind]) + rest[:size]
        self._credit -= len(record)
        return record


class Inbox:
    """Holds at most one window beyond the message being joined."""

    def __init__(self, max_message_bytes: int) -> None:
        self._max_message_bytes = max_message_bytes
        self._window = min(MAX_WINDOW_BYTES, 2 * max_message_bytes + 1024)
        self._credit = 0
        self._partial = bytearray()
        self._messages: deque[bytes] = deque()

    def __bool__(self) -> bool:
        return bool(self._messages)

    def handle_piece(self, record: bytes) -> None:
        self._credit -= len(record)
        if self._credit < 0:
            raise ProtocolError("data was sent without credit")
        self._partial += memoryview(record)[1:]
        if len(self._partial) > self._max_message_bytes:
            raise ProtocolError(f"a message is over {self._max_message_bytes} bytes")
        if record[0] == RecordType.LAST:
            self._messages.append(bytes(self._partial))
            self._partial.clear()

    def poll_message(self) -> bytes | None:
        return self._messages.popleft() if self._messages else None

    def poll_grant(self) -> bytes | None:
        """A CREDIT record, once the reader has caught up and a grant is worth a packet."""
        spent = self._window - self._credit
        if self._messages or spent < self._window // 4:
            return None
        self._credit = self._window
        return _GRANT.pack(RecordType.CREDIT, spent)
