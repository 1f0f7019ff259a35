"""The names that a version gives its files. They are paths, and are no part of its hash."""

import re
from collections.abc import Mapping

from ud_proto.records.canonical import is_hash
from ud_proto.records.errors import RecordsError
from ud_proto.records.limits import LIMITS

_MAX_PART_BYTES = 255
_PART = re.compile(r"(?!\.)[^\\\x00-\x1f\x7f\ud800-\udfff]+")
_SEPARATOR = "\n"


def is_file_name(name: str) -> bool:
    """Whether it is a relative path that stays in its folder, and hides nothing there."""
    return (
        all(_PART.fullmatch(p) and len(p.encode()) <= _MAX_PART_BYTES for p in name.split("/"))
        and len(name.encode()) <= LIMITS.file_name_bytes
    )


def checked_names(asked: Mapping[str, list[str]]) -> dict[str, str]:
    """By hash, each file's names as the one text that a store keeps."""
    for hash_, names in asked.items():
        if not is_hash(hash_):
            raise RecordsError(400, f"{hash_[:80]!r} is not a file's hash, in bare hex")
        for name in names:
            if not is_file_name(name):
                raise RecordsError(
                    422,
                    f"{name[:200]!r} is not a file name: a relative path of at most "
                    f"{LIMITS.file_name_bytes} bytes, with no backslash or control character, "
                    "and no part that is empty or begins with a dot",
                )
    return {hash_: _SEPARATOR.join(sorted(set(names))) for hash_, names in asked.items()}


def split_names(stored: str | None) -> list[str]:
    return stored.split(_SEPARATOR) if stored else []


def public_names(names: list[str]) -> list[str]:
    """Records refer to bytes. Of several names for them, any might be that of a private copy."""
    return names if len(names) == 1 else []
