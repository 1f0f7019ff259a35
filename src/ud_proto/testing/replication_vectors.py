"""Test vectors for replication: its messages, digests and derived GUIDs."""

from typing import Any

import zstandard
from msgspec import Struct, msgpack
from msgspec.structs import asdict, replace

from ud_proto.directory.idempotency import idempotent_guid
from ud_proto.directory.node import empty_store
from ud_proto.directory.values import Value
from ud_proto.merge import EXISTENCE, LATCH, PLACEMENT, Atom
from ud_proto.naming import derived_guid, fold
from ud_proto.replication.digest import Digests
from ud_proto.replication.messages import (
    Chunk,
    Forgotten,
    Hello,
    Message,
    ProtocolError,
    Refusal,
    decode_message,
    encode_message,
)
from ud_proto.replication.shape import check_chunk
from ud_proto.store.effects import Birth, Bookmark, Change
from ud_proto.store.store import Store
from ud_proto.testing.gip_vectors import DOMAIN

Case = dict[str, Any]

_NODE, _ORIGIN, _OTHER, _USER, _GROUP, _GONE = (
    f"{digit * 8}-0000-4000-8000-000000000000" for digit in "12345e"
)
_AT_US = 1_800_000_000_000_000
_LABELS = (
    *("/Configuration", "/Configuration/Schema", "/LostAndFound", "/Domain Controllers"),
    *("user", "group", "member", "machineKey", "Std", "Std-uid"),
)


def guid_vectors() -> list[Case]:
    return [
        {"input": {"root": root, "label": label}, "output": derived_guid(root, label)}
        for root in (DOMAIN, _NODE)
        for label in _LABELS
    ]


def idempotent_guid_vectors() -> list[Case]:
    key = "01a3185c-5000-7000-8000-000000000000"
    member = Value(_USER, {"expiry": ["2099-01-01T00:00:00Z"]})
    attributes = {"member": [member], "description": [Value('b "\\\n'), Value("Straße")]}
    cases = []
    for actor, used, given in ((None, key, {}), (_USER, key, attributes), (None, f"{key}/0", {})):
        request = DOMAIN, actor, used, DOMAIN, "Grüne", "group"
        named: Case = dict(
            zip(("root", "actor", "key", "parent", "name", "class"), request, strict=True)
        )
        named["attributes"] = {a: [[v.value, v.meta] for v in held] for a, held in given.items()}
        cases.append({"input": named, "output": idempotent_guid(*request, given)})
    return cases


def message_vectors() -> list[Case]:
    hello = Message(0, _AT_US, 0, invocation=_ORIGIN, hello=Hello(DOMAIN, _NODE), joining=True)
    records = [_user(), _group(), _shredded()]
    forgotten = Forgotten({_OTHER: 3}, {EXISTENCE: 2, f"r:{EXISTENCE}": _AT_US // 1000})
    chunk = Chunk(0, 9, [*records], forgotten=forgotten, answers=1, digest=_digest(records))
    full = Message(1, _AT_US, 9, {_ORIGIN: 9, _OTHER: 4}, chunk, quiet_us={_OTHER: 90_000_000})
    refusal = Refusal("must-rejoin", "it was away too long")
    sound = [
        hello,
        full,
        _with_record(_birth()),
        Message(2, _AT_US, 9, bookmark=Bookmark(_NODE, _OTHER, 4, 7), asks=1, asks_digest=True),
        Message(3, _AT_US, 9, refusal=refusal, rewinds=1, forked=[_OTHER], in_sync_with=[_NODE]),
    ]
    existence, placement, *_ = _user().atoms
    unsound = [
        _with_atoms(),
        _with_atoms(existence, existence),
        _with_atoms(replace(existence, value="true")),
        _with_atoms(replace(existence, cert_usn=0)),
        _with_atoms(replace(placement, value="Kit")),
        _with_record(replace(_birth(), keys=[None])),
        Message(1, _AT_US, 9, chunk=Chunk(0, 10)),
    ]
    unsized = zstandard.ZstdCompressor(write_content_size=False).compress(msgpack.encode(hello))
    inputs = [
        *map(encode_message, sound),
        _plain(full),
        _plain([2, _AT_US, 9]),
        _plain([2, _AT_US, 9, {}, [9, 9, [], 0, None, 0, None, [], "a later field"]]),
        *map(_plain, unsound),
        _plain([2, _AT_US]),
        _plain([-1, _AT_US, 9]),
        _plain([0, _AT_US, 0, {}, None, None, bytes(16)]),
        b"\2\1" + unsized,
        b"\2\2" + msgpack.encode(hello),
    ]
    return [{"input": data.hex(), **_decoded(data)} for data in inputs]


def digest_vectors() -> list[Case]:
    user, group = _user(), _group()
    existence, placement, *values = user.atoms
    deleted = replace(user, atoms=[replace(existence, value="deleted"), placement, *values])
    states = [
        [],
        [replace(user, atoms=[existence, placement])],
        [user],
        [group],
        [user, group, _shredded()],
        [deleted, group],
        [replace(user, atoms=[existence, *values]), group],
    ]
    return [{"input": _named(records), "output": _digest(records)} for records in states]


def _decoded(data: bytes) -> Case:
    try:
        message = decode_message(data)
        if message.chunk:
            check_chunk(_store(), message.chunk, message.head)
    except ProtocolError:
        return {"error": "protocol-error"}
    return {"output": _named(message)}


def _digest(records: list[Change]) -> str:
    store = _store()
    for usn, record in enumerate(records, 1):
        atoms = [replace(atom, local_usn=usn) for atom in record.atoms]
        store.apply_change(replace(record, atoms=atoms), _AT_US)
    return store.derived(Digests).digest()


def _store() -> Store:
    return empty_store(DOMAIN, _NODE, bytes)


def _plain(body: object) -> bytes:
    return b"\2\0" + msgpack.encode(body)


def _named(item: Any) -> Any:
    """Each record as an object with all its fields."""
    if isinstance(item, Struct):
        return {name: _named(value) for name, value in asdict(item).items()}
    return [*map(_named, item)] if isinstance(item, list | tuple) else item


def _with_atoms(*atoms: Atom) -> Message:
    return _with_record(replace(_user(), atoms=[*atoms]))


def _with_record(record: Change | Birth) -> Message:
    return Message(1, _AT_US, 9, chunk=Chunk(0, 9, [record]))


def _atom(attribute: str, key: str | None, value: str | None, version: int = 1) -> Atom:
    return Atom(attribute, key, value, None, False, version, _AT_US, _ORIGIN, 9)


def _record(guid: str, class_name: str, stage: str, name: str, *atoms: Atom) -> Change:
    own = [_atom(EXISTENCE, None, stage), _atom(PLACEMENT, None, f"{DOMAIN}/{name}")]
    return Change(guid, derived_guid(DOMAIN, class_name), False, _AT_US, [*own, *atoms])


def _user() -> Change:
    surname, email = (derived_guid(DOMAIN, name) for name in ("surname", "email"))
    address = "Straße@example.org"
    atoms = [
        replace(
            _atom(surname, None, "Marsh", 300), recertified_by=_OTHER, cert_usn=4, written_usn=2
        ),
        _atom(email, fold(address), address),
        _atom(email, "old@example.org", None, 2),
    ]
    return _record(_USER, "user", "alive", "Kit", *atoms)


def _birth() -> Birth:
    user, surname, email = (derived_guid(DOMAIN, name) for name in ("user", "surname", "email"))
    keys, values = [None, "kit@example.org"], ["Marsh", "Kit@example.org"]
    return Birth(_USER, user, _AT_US, _ORIGIN, 9, DOMAIN, "Kit", (surname, email), keys, values)


def _group() -> Change:
    member, *keys = (derived_guid(DOMAIN, name) for name in ("member", "expiry", "required"))
    # Not in the order that the digest takes them in.
    meta = dict(sorted(zip(keys, (["2099-01-01T00:00:00Z"], ["true"]), strict=True), reverse=True))
    added = replace(_atom(member, _USER, _USER, 3), meta=meta)
    removed = replace(_atom(member, _NODE, None, 2), restricts=True, absorbed=((_OTHER, 4),))
    atoms = [replace(a, is_reference=True, revocation=_AT_US // 1000) for a in (added, removed)]
    return _record(_GROUP, "group", "alive", "Staff", *atoms)


def _shredded() -> Change:
    return _record(_GONE, "user", "shredded", "", _atom(LATCH, None, ""))
