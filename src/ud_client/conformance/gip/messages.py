"""Replication's records as docs/replication-protocol.md tabulates them, and the digest."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Annotated, Final, NamedTuple

import zstandard
from msgspec import DecodeError, Meta, Struct, msgpack

from ud_client.conformance.rules import Violation

VERSION: Final = 2
_MAX_BODY_BYTES: Final = 64 * 1024 * 1024

Count = Annotated[int, Meta(ge=0, le=2**62)]
Positive = Annotated[int, Meta(ge=1, le=2**62)]
Time = Annotated[int, Meta(ge=0, lt=253_402_300_800_000_000)]
Guid = Annotated[str, Meta(pattern="^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")]
Vector = dict[Guid, Count]


class Atom(Struct, array_like=True):
    attribute: str
    key: str | None
    value: str | None
    meta: dict[Guid, list[str]] | None
    is_reference: bool
    version: Positive
    at_us: Time
    origin: Guid
    cert_usn: Positive
    recertified_by: Guid | None = None
    written_usn: Count = 0
    local_usn: int = 0
    held_from_us: int = 0
    revocation: Count = 0
    restricts: bool = False

    @property
    def stamp(self) -> tuple[int, int, int, str]:
        return self.revocation, self.version, self.at_us, self.origin


class Change(Struct, array_like=True, tag=1):
    id: Guid
    class_id: Guid
    system: bool
    created_us: Time
    atoms: Annotated[list[Atom], Meta(min_length=1)]


class Birth(Struct, array_like=True, tag=18):
    id: Guid
    class_id: Guid
    at_us: Time
    origin: Guid
    cert_usn: Positive
    parent: Guid
    name: str
    attributes: list[Guid]
    keys: list[str | None]
    values: list[str]

    def __post_init__(self) -> None:
        if not len(self.attributes) == len(self.keys) == len(self.values):
            raise ValueError("a Birth's three arrays differ in length")

    def as_change(self) -> Change:
        own = ("e", None, "alive"), ("p", None, f"{self.parent}/{self.name}")
        slots = *own, *zip(self.attributes, self.keys, self.values, strict=True)
        atoms = [
            Atom(attribute, key, value, None, False, 1, self.at_us, self.origin, self.cert_usn)
            for attribute, key, value in slots
        ]
        return Change(self.id, self.class_id, False, self.at_us, atoms)


class Chunk(Struct, array_like=True):
    after_usn: Count
    up_to_usn: Count
    records: list[Change | Birth] = []
    rewinds: Count = 0
    forgotten: tuple[Vector, dict[str, Count]] | None = None
    answers: Count = 0
    digest: str | None = None


class Bookmark(Struct, array_like=True):
    node_id: Guid
    invocation: Guid
    watermark: Count
    head: Count


class Message(Struct, array_like=True):
    sequence: Count
    wall_us: Time
    head: Count
    vector: Vector = {}
    chunk: Chunk | None = None
    bookmark: Bookmark | None = None
    invocation: Guid | None = None
    hello: tuple[Guid, Guid] | None = None
    joining: bool = False
    waiting: bool = False
    rewinds: Count = 0
    refusal: tuple[str, str] | None = None
    asks: Count = 0
    asks_digest: bool = False


class Position(NamedTuple):
    """What a puller keeps between sessions."""

    vector: Vector
    bookmark: Bookmark


def encode(message: Message, compressed: bool) -> bytes:
    body = msgpack.encode(message)
    return bytes([VERSION, compressed]) + (zstandard.compress(body) if compressed else body)


def decode(data: bytes) -> Message:
    if data[:2] not in (bytes([VERSION, 0]), bytes([VERSION, 1])):
        raise Violation("pull.shape", f"a message starts with {data[:2].hex()}")
    try:
        if data[1] and not 0 <= zstandard.frame_content_size(data[2:]) <= _MAX_BODY_BYTES:
            raise Violation("pull.shape", "a compressed body states no size, or one over 64 MiB")
        return msgpack.decode(zstandard.decompress(data[2:]) if data[1] else data[2:], type=Message)
    except (DecodeError, UnicodeDecodeError, RecursionError, zstandard.ZstdError) as error:
        raise Violation("pull.shape", f"a message has another shape: {error}") from None


Slots = dict[tuple[str, str | None], Atom]


def merged(records: Iterable[Change]) -> dict[str, tuple[Change, Slots]]:
    """By GUID, an object's first record and the winner in each of its slots."""
    objects: dict[str, tuple[Change, Slots]] = {}
    for record in records:
        _, slots = objects.setdefault(record.id, (record, {}))
        for atom in record.atoms:
            held = slots.get((atom.attribute, atom.key))
            if held is None or atom.stamp >= held.stamp:
                slots[atom.attribute, atom.key] = atom
    return objects


def digest(records: Iterable[Change]) -> str:
    total = 0
    for record, slots in merged(records).values():
        own = {attribute: atom.value for (attribute, _), atom in slots.items()}
        if own.get("e") != "alive" or "p" not in own or "s" in own:
            continue
        header = msgpack.encode([record.id, record.class_id, record.system])
        for a in slots.values():
            if a.value is not None:
                fact = [a.attribute, a.key, a.value, a.meta, a.version, a.at_us, a.origin]
                data = header + msgpack.encode(fact, order="sorted")
                data += msgpack.encode(a.revocation) if a.revocation else b""
                total ^= int.from_bytes(blake2b(data, digest_size=16).digest())
    return f"{total:032x}"
