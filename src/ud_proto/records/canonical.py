"""Canonical JSON (RFC 8785) and the hashes made from it."""

import hashlib
import re
from typing import Any

import orjson
import rfc8785

MAX_SAFE_INTEGER = 2**53 - 1

_HASH = re.compile(r"[0-9a-f]{64}")


def sha256_hex(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def is_hash(text: str) -> bool:
    return _HASH.fullmatch(text) is not None


def bare_hash(text: str) -> str:
    """Without its ``sha256:``. A malformed one becomes empty, which nothing has."""
    hash_ = text.removeprefix("sha256:")
    return hash_ if is_hash(hash_) else ""


def canonical(value: Any) -> bytes:
    """Raises ValueError or TypeError for a value that JSON cannot hold."""
    return orjson.dumps(_ordered(value))


def hash_of(value: Any) -> str:
    return sha256_hex(canonical(value))


def utf16_length(text: str) -> int:
    return len(_utf16(text)) // 2


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-be")


def _ordered(value: Any) -> Any:
    """orjson writes strings as the RFC does, which leaves member order and numbers to us."""
    if isinstance(value, dict):
        return {key: _ordered(value[key]) for key in sorted(value, key=_utf16)}
    if isinstance(value, list | tuple):
        return [_ordered(item) for item in value]
    if isinstance(value, float) or (isinstance(value, int) and abs(value) > MAX_SAFE_INTEGER):
        return orjson.Fragment(rfc8785.dumps(float(value)))
    return value
