"""The one message that both ends of a session send, and its bytes.

The order of the fields is the wire layout.
"""

from typing import Annotated, Final, Literal

import zstandard
from msgspec import DecodeError, Meta, Struct, msgpack

from ud_proto.store.effects import Birth, Bookmark, Change

PROTOCOL_VERSION: Final = 2
# A chunk is cut at 256 KiB, but ends with a whole atom, which keeps it under 16 MiB. The rest is
# for atoms that release 0.1.0 accepted, whose metadata only its 32 MiB request limit bounded.
MAX_MESSAGE_BYTES: Final = 64 * 1024 * 1024
# Leaves room to count on without overflowing the 64 bits that MessagePack has.
MAX_COUNT: Final = 2**62

_PLAIN, _COMPRESSED = 0, 1
_COMPRESS_ABOVE_BYTES: Final = 256
# All that is said to a peer of another version. Every version reads this much alike.
VERSION_NOTICE: Final = bytes((PROTOCOL_VERSION, _PLAIN))

Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Id = Annotated[str, Meta(min_length=36, max_length=36)]
RefusalCode = Literal[
    "other-domain",
    "cloned-node",
    "must-rejoin",
    "peer-must-rejoin",
    # These two are never sent, since each end finds a difference of versions for itself.
    "must-upgrade",
    "peer-must-upgrade",
]


class ProtocolError(Exception):
    """The peer sent something that no correct node would. The session cannot go on."""


class Hello(Struct, array_like=True):
    domain_id: Id
    node_id: Id


class Refusal(Struct, array_like=True, frozen=True):
    """``must-rejoin`` is about whoever holds this; on the wire, that is the receiver."""

    code: RefusalCode
    reason: str


class Forgotten(Struct, array_like=True):
    """What the sender no longer holds, for a joiner to check and to take over."""

    purged: dict[Id, Count]
    floors: dict[str, Count]


class Chunk(Struct, array_like=True, omit_defaults=True):
    """All that the puller lacks of a range of USNs. It completes if it reaches the head."""

    after_usn: Count
    up_to_usn: Count
    records: list[Change | Birth] = []
    rewinds: Count = 0  # the puller's count, as far as the sender had heard
    forgotten: Forgotten | None = None
    answers: Count = 0  # the last request that the sender had when it completed
    digest: str | None = None
    witnesses: list[Change] = []  # some of what it leaves out, to be checked and never merged


class Message(Struct, array_like=True, omit_defaults=True):
    """The sender's status, as far as it has changed, and perhaps a chunk."""

    sequence: Count
    wall_us: Count
    head: Count
    vector: dict[Id, Count] = {}
    chunk: Chunk | None = None
    bookmark: Bookmark | None = None  # the sender's, in the receiver's stream
    invocation: Id | None = None
    hello: Hello | None = None
    joining: bool = False
    waiting: bool = False  # it is joining from someone else, and wants no chunks
    rewinds: Count = 0  # goes up when it drops a chunk: start again from its bookmark
    refusal: Refusal | None = None
    asks: Count = 0
    asks_digest: bool = False
    quiet_us: dict[Id, Count] = {}  # how long ago those entries of the vector grew, if long
    forked: list[Id] = []
    cloned: bool = False  # another node is running as the receiver
    disk_failed: bool = False  # it pulls into memory, and sends no chunks
    in_sync_with: list[Id] = []  # machines, only beside a refusal


_pack = msgpack.Encoder().encode
_unpack = msgpack.Decoder(Message).decode


def encode_message(message: Message) -> bytes:
    body = _pack(message)
    if len(body) <= _COMPRESS_ABOVE_BYTES:
        return bytes((PROTOCOL_VERSION, _PLAIN)) + body
    # Atoms repeat their GUIDs, so a chunk shrinks about tenfold.
    return bytes((PROTOCOL_VERSION, _COMPRESSED)) + zstandard.compress(body, 1)


def version_of(data: bytes) -> int:
    """The version of the protocol that a message is in. Raises ProtocolError."""
    if len(data) < len(VERSION_NOTICE) or not data[0]:
        raise ProtocolError("this is not a replication message")
    return data[0]


def decode_message(data: bytes) -> Message:
    """Raises ProtocolError."""
    if (version := version_of(data)) != PROTOCOL_VERSION:
        raise ProtocolError(f"the peer speaks version {version}; this node {PROTOCOL_VERSION}")
    if data[1] not in (_PLAIN, _COMPRESSED):
        raise ProtocolError("this is not a replication message")
    body = data[2:]
    try:
        size = zstandard.frame_content_size(body) if data[1] == _COMPRESSED else len(body)
        if not 0 <= size <= MAX_MESSAGE_BYTES:
            raise ProtocolError(f"a message must state a size of at most {MAX_MESSAGE_BYTES} bytes")
        return _unpack(zstandard.decompress(body) if data[1] == _COMPRESSED else body)
    except (DecodeError, UnicodeDecodeError, RecursionError, zstandard.ZstdError) as error:
        raise ProtocolError(f"a message is malformed: {error}") from None
