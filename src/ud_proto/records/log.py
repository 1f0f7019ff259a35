"""The signed log: one entry for each version, chained by hash."""

import base64
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ud_proto.records.canonical import canonical, hash_of, sha256_hex
from ud_proto.records.errors import VerificationError

LogEntry = Mapping[str, Any]

_HEAD_MEMBERS = ("entryHash", "seq", "versionHash")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def timestamp(at_us: int) -> str:
    """The API's form of a time. These sort as the times do."""
    moment = _EPOCH + timedelta(microseconds=at_us)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Signer:
    """Signs entries with the Ed25519 key made from a 32-byte seed."""

    def __init__(self, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        public = self._key.public_key().public_bytes_raw()
        self.public_key = {"id": _key_id(public), "alg": "Ed25519", "publicKey": _encode(public)}

    def sign(self, unsigned: LogEntry) -> dict[str, Any]:
        entry = {**unsigned, "keyId": self.public_key["id"]}
        return {**entry, "sig": _encode(self._key.sign(canonical(entry)))}


def head_of(entry: LogEntry) -> dict[str, Any]:
    return {"entryHash": hash_of(entry), "seq": entry["seq"], "versionHash": entry["versionHash"]}


def verify_log(
    description: Mapping[str, Any], entries: Iterable[LogEntry], head: Mapping[str, Any] | None
) -> None:
    """Check a whole log against its collection and head. Raises VerificationError."""
    try:
        keys = _public_keys(description["keys"])
        reached = None
        for seq, entry in enumerate(entries, 1):
            if entry["seq"] != seq:
                raise VerificationError(f"log entry {seq} is missing")
            if entry["collectionId"] != description["id"]:
                raise VerificationError(f"log entry {seq} belongs to another collection")
            if entry["prev"] != (reached and reached["entryHash"]):
                raise VerificationError(f"log entry {seq} does not follow the one before it")
            _check_signature(entry, keys)
            reached = head_of(entry)
        claimed = None if head is None else {name: head[name] for name in _HEAD_MEMBERS}
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise VerificationError(f"the log is malformed: {error!r}") from error
    if reached != claimed:
        raise VerificationError("the log does not end at its head")


def _public_keys(listed: Iterable[Mapping[str, str]]) -> dict[str, Ed25519PublicKey]:
    # Ids are derived, never taken on trust.
    raw_keys = [_decode(key["publicKey"]) for key in listed if key["alg"] == "Ed25519"]
    return {_key_id(raw): Ed25519PublicKey.from_public_bytes(raw) for raw in raw_keys}


def _check_signature(entry: LogEntry, keys: Mapping[str, Ed25519PublicKey]) -> None:
    if entry["keyId"] not in keys:
        raise VerificationError(f"log entry {entry['seq']} is signed with an unknown key")
    signed = canonical({name: value for name, value in entry.items() if name != "sig"})
    try:
        keys[entry["keyId"]].verify(_decode(entry["sig"]), signed)
    except InvalidSignature:
        raise VerificationError(f"log entry {entry['seq']} has a bad signature") from None


def _key_id(public: bytes) -> str:
    return sha256_hex(public)[:16]


def _encode(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()


def _decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")
