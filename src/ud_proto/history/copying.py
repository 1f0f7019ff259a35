"""Copying streams between two nodes: each asks for what follows the positions that it holds.

A node answers from every stream that it holds, so a stream outlives the node that wrote it.
"""

import zlib
from collections.abc import Mapping
from typing import Annotated, Final

from msgspec import DecodeError, Meta, Struct, msgpack

from ud_proto.history.events import Event, decode_event

CLOSED: Final = 1 << 62
"""As the head of a stream: send none of it."""

ANSWER_BYTES: Final = 1 << 20
# An answer ends with the event that passes its size, and an event can hold several large values.
_MAX_UNPACKED_BYTES: Final = 64 << 20

_Time = Annotated[int, Meta(ge=0, le=1 << 62)]

Heads = dict[str, int]
"""By stream, the last position held."""

Tips = dict[str, tuple[int, int]]
"""By invocation, the position and the time of the last event of its stream.

A node whose memory is put back issues some positions twice, but not at the same times.
"""


class BadMessage(Exception):
    """The peer broke the protocol."""


class Ask(Struct, array_like=True, tag=1):
    moved: Heads  # since the last ask on this channel
    fresh: bool  # someone is waiting, so the answer should include what has just been logged
    tips: Tips = {}  # those that have changed since the last ask


class Answer(Struct, array_like=True, tag=2):
    packed: bytes  # empty if there is nothing new
    more: bool
    machine: str = ""  # the sender, if its history is up with its own log


class News(Struct, array_like=True, tag=3):
    """The sender may have events that the peer lacks. So an idle link needs few asks."""


_decode: Final = msgpack.Decoder(Ask | Answer | News).decode
_decode_packed: Final = msgpack.Decoder(tuple[dict[str, list[bytes]], _Time]).decode


def pack(streams: Mapping[str, list[bytes]], expired_us: int) -> bytes:
    """An event that the streams skip has expired, here or on its way, and is no later than that."""
    return zlib.compress(msgpack.encode((streams, expired_us)), 1) if streams else b""


def unpack(packed: bytes) -> tuple[dict[str, list[Event]], int]:
    """Raises ``BadMessage``."""
    try:
        data = zlib.decompressobj().decompress(packed, _MAX_UNPACKED_BYTES)
        streams, expired_us = _decode_packed(data)
        return {name: [*map(decode_event, bodies)] for name, bodies in streams.items()}, expired_us
    except (zlib.error, DecodeError, UnicodeDecodeError) as error:
        raise BadMessage(f"an answer cannot be read: {error}") from None


def is_ahead(heads: Heads, theirs: Heads) -> bool:
    return any(theirs.get(name, -1) < head < CLOSED for name, head in heads.items())


class Copier:
    """One end of a channel. It has at most one ask unanswered."""

    def __init__(self) -> None:
        self.theirs: Heads = {}
        self.asking = False
        self._told: Heads = {}
        self._told_tips: Tips = {}
        self._unchecked: Tips = {}  # the peer's
        self._offered: Heads | None = None  # as of the last answer, unless another ask will come

    def ask(self, heads: Heads, fresh: bool, tips: Tips) -> bytes:
        assert not self.asking
        moved = {name: head for name, head in heads.items() if self._told.get(name) != head}
        self._told |= moved
        new_tips = {name: tip for name, tip in tips.items() if self._told_tips.get(name) != tip}
        self._told_tips |= new_tips
        self.asking = True
        return msgpack.encode(Ask(moved, fresh, new_tips))

    def take_tips(self, heads: Heads) -> Tips:
        """Those of the peer that this node's streams have reached, and so must hold. Each once."""
        tips = self._unchecked
        reached = [name for name, tip in tips.items() if tip[0] <= heads.get(name, -1) < CLOSED]
        return {name: tips.pop(name) for name in reached}

    def answer(self, answer: Answer, heads: Heads) -> bytes:
        """``heads`` are those that this node had before it made the answer."""
        if not answer.more:
            later = {name: at for name, at in heads.items() if at > self.theirs.get(name, -1)}
            self._offered = self.theirs | later
        return msgpack.encode(answer)

    def news(self, heads: Heads) -> bytes | None:
        """What to send when this node's heads have moved. It is sent once between two asks."""
        if self._offered is None or not is_ahead(heads, self._offered):
            return None
        self._offered = None
        return msgpack.encode(News())

    def handle_message(self, data: bytes) -> Ask | Answer | News:
        """Reply to an ask with what follows ``theirs``. Raises ``BadMessage``."""
        try:
            message: Ask | Answer | News = _decode(data)
        except (DecodeError, UnicodeDecodeError) as error:
            raise BadMessage(f"a message cannot be read: {error}") from None
        if isinstance(message, Ask):
            self.theirs |= message.moved
            self._unchecked |= message.tips
            self._offered = None
        elif isinstance(message, Answer):
            if not self.asking:
                raise BadMessage("an answer came unasked")
            self.asking = False
        return message
