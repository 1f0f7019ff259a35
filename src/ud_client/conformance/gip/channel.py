"""One channel, sent frame by frame so that a check can break any rule.

All that arrives is held to the rules of frames and credit, whichever check is running.
"""

import struct
from collections.abc import Callable
from enum import IntEnum
from typing import Final

from ud_client.conformance.gip.link import Link
from ud_client.conformance.rules import Violation
from ud_proto.gip.frames import ProtocolError
from ud_proto.gip.noise import Transport

MAX_WINDOW_BYTES: Final = 1024 * 1024
_MAX_PIECE_BYTES: Final = 65_518
_HEADER: Final = struct.Struct(">BH")


class Frame(IntEnum):
    OPEN = 1
    ACCEPT = 2
    REFUSE = 3
    SEALED = 4


class Record(IntEnum):
    CREDIT = 1
    PART = 2
    LAST = 3
    CLOSE = 4


def frame(kind: int, body: bytes) -> bytes:
    return _HEADER.pack(kind, len(body)) + body


class Channel:
    """``rule`` is the one that the node breaks if what a method waits for does not come."""

    transport: Transport  # set once the handshake is over

    def __init__(self, link: Link, stream: int, transcript: list[str]) -> None:
        self.link, self.stream = link, stream
        self.messages: list[bytes] = []
        self.closed = False  # by a CLOSE record
        self.credit = 0  # ours to spend
        self.granted = 0  # theirs to spend
        self.renews = True  # whether what they spend is granted again
        self.trickles = False  # whether each byte goes in a packet of its own
        self._transcript = transcript
        self._pieces: list[bytes] = []
        self._has_records = False

    @property
    def has_ended(self) -> bool:
        link = self.link
        return self.closed or self.stream in link.ended_streams or link.end_reason is not None

    def note(self, text: str) -> None:
        self._transcript.append(f"stream {self.stream}: {text}")

    def write(self, data: bytes, what: str) -> None:
        self.note(f"the kit sends {what}")
        for piece in [data[n : n + 1] for n in range(len(data))] if self.trickles else [data]:
            self.link.write(self.stream, piece)

    def sealed(self, kind: int, rest: bytes) -> bytes:
        return frame(Frame.SEALED, self.transport.sending.encrypt(bytes([kind]) + rest))

    def grant(self, size: int) -> None:
        self.granted += size
        self.write(self.sealed(Record.CREDIT, size.to_bytes(4)), f"CREDIT {size}")

    def send(self, message: bytes, piece_bytes: int = _MAX_PIECE_BYTES) -> None:
        """What is left when the channel ends is dropped."""
        while message:
            rule = "credit.renewed" if self._has_records else "credit.first"
            if not self.until(rule, "credit", lambda: self.credit >= 2):
                return
            size = min(self.credit - 1, piece_bytes)
            piece, message = message[:size], message[size:]
            kind = Record.PART if message else Record.LAST
            self.credit -= 1 + len(piece)
            self.write(self.sealed(kind, piece), f"{kind.name} of {len(piece)} bytes")

    def close(self) -> None:
        self.write(self.sealed(Record.CLOSE, b""), "CLOSE")
        self.link.write(self.stream, b"", end=True)

    def receive(self, rule: str) -> bytes | None:
        """None if the channel ends first."""
        self.until(rule, "a message", lambda: self.messages)
        return self.messages.pop(0) if self.messages else None

    def until(self, rule: str, awaited: str, condition: Callable[[], object]) -> bool:
        """Reads records until the condition holds. False if the channel ends first."""
        while not condition():
            if self.closed or (found := self.read_frame(rule, awaited)) is None:
                return False
            self._take_record(*found)
        return True

    def read_frame(self, rule: str, awaited: str) -> tuple[int, bytes] | None:
        """None if the stream ends first."""
        data = self.link.arrived[self.stream]

        def is_whole() -> bool:
            return len(data) >= _HEADER.size + int.from_bytes(data[1 : _HEADER.size])

        self.link.wait(lambda: is_whole() or self.has_ended)
        if not is_whole():
            if self.has_ended:
                self.note(f"the node ends it ({self.link.end_reason or 'the stream alone'})")
                return None
            raise Violation(rule, f"{awaited} did not come within {self.link.patience_s:g} s")
        kind, length = _HEADER.unpack_from(data)
        body = bytes(data[_HEADER.size : _HEADER.size + length])
        del data[: _HEADER.size + length]
        if kind not in list(Frame):
            raise Violation("frames.sent", f"a frame has the unknown type {kind}")
        if kind != Frame.SEALED:
            self.note(f"the node sends {Frame(kind).name} {body.hex():.32}")
        return kind, body

    def _take_record(self, frame_kind: int, body: bytes) -> None:
        if frame_kind != Frame.SEALED:
            raise Violation("frames.sent", f"{Frame(frame_kind).name} came after the handshake")
        try:
            record = self.transport.receiving.decrypt(body)
        except ProtocolError:
            raise Violation("frames.sent", "a SEALED frame does not decrypt") from None
        if not record or record[0] not in list(Record):
            raise Violation("frames.sent", "a record is empty, or has an unknown type")
        kind, rest = Record(record[0]), record[1:]
        shown = {Record.CREDIT: int.from_bytes(rest[:4]), Record.CLOSE: ascii(rest[:200])}
        self.note(f"the node sends {kind.name} {shown.get(kind, f'of {len(rest)} bytes')}")
        if not self._has_records and kind is not Record.CREDIT:
            raise Violation("credit.first", f"the first record is {kind.name}")
        self._has_records = True
        if kind is Record.CLOSE:
            self.closed = True
        elif kind is Record.CREDIT:
            self.credit += int.from_bytes(rest[:4])
            if len(rest) != 4 or self.credit > MAX_WINDOW_BYTES:
                raise Violation("credit.window", "a grant is not 4 bytes, or passes 1 MiB unspent")
        else:
            self._take_piece(kind, rest)

    def _take_piece(self, kind: Record, piece: bytes) -> None:
        cost = 1 + len(piece)
        if cost > self.granted:
            raise Violation("credit.respected", f"{cost} bytes came on credit of {self.granted}")
        self.granted -= cost
        self._pieces.append(piece)
        if kind is Record.LAST:
            self.messages.append(b"".join(self._pieces))
            self._pieces.clear()
        if self.renews:
            self.grant(cost)
