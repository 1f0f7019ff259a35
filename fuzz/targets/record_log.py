"""A collection's signed log, as a server sends it. Only what was signed may verify."""

from collections.abc import Iterator
from typing import Any

import orjson

from ud_proto.records.canonical import canonical, hash_of
from ud_proto.records.errors import VerificationError
from ud_proto.records.log import Signer, head_of, verify_log

_SIGNER = Signer(bytes(32))


def _signed_entries() -> list[dict[str, Any]]:
    entries: list[dict[str, Any]] = []
    for seq in 1, 2:
        previous = hash_of(entries[-1]) if entries else None
        unsigned = {"collectionId": "c", "seq": seq, "prev": previous, "semver": f"v{seq}.0.0"}
        entries.append(_SIGNER.sign(unsigned | {"versionHash": f"ulv2:{seq}", "message": "é"}))
    return entries


_ENTRIES = _signed_entries()


def check(data: bytes) -> None:
    try:
        description, entries, head = orjson.loads(data)
    except (ValueError, TypeError):
        return
    try:
        verify_log(description, entries, head)
    except VerificationError:
        return
    assert list(map(canonical, entries)) == list(map(canonical, _ENTRIES[: len(entries)]))
    assert (head["entryHash"] == hash_of(entries[-1])) if entries else head is None


def seeds() -> Iterator[bytes]:
    description = {"id": "c", "keys": [_SIGNER.public_key]}
    for entries in _ENTRIES, _ENTRIES[:1]:
        verify_log(description, entries, head_of(entries[-1]))
        yield orjson.dumps([description, entries, head_of(entries[-1])])
    yield orjson.dumps([description, [], None])
    yield orjson.dumps([description, _ENTRIES, 1])
    yield orjson.dumps([description, [], 0])
