"""GUIDs, which the core holds as lower-case hyphenated text."""

import re
from hashlib import sha1

_GUID = re.compile("[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}")
# RFC 9562: the top two bits of the seventeenth digit are 10.
_VARIANT_DIGIT = dict(zip("0123456789abcdef", "89ab" * 4, strict=True))


def parse_guid(text: str) -> str | None:
    """The canonical spelling of a hyphenated GUID, or None if ``text`` is not one."""
    return text.lower() if _GUID.fullmatch(text) else None


def new_guid(sixteen_random_bytes: bytes) -> str:
    """A version 4 GUID."""
    return _spell(sixteen_random_bytes.hex(), "4")


def derived_guid(root_guid: str, label: str) -> str:
    """The version 5 GUID that every node of the domain computes for ``label``."""
    seed = bytes.fromhex(root_guid.replace("-", "")) + label.encode()
    return _spell(sha1(seed, usedforsecurity=False).hexdigest(), "5")


def is_derived_guid(guid: str) -> bool:
    """Whether it has the version that ``derived_guid`` gives."""
    return guid[14:15] == "5"


def _spell(digits: str, version: str) -> str:
    return (
        f"{digits[:8]}-{digits[8:12]}-{version}{digits[13:16]}-"
        f"{_VARIANT_DIGIT[digits[16]]}{digits[17:20]}-{digits[20:32]}"
    )
