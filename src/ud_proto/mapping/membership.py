"""LDAP's idioms for a group's members."""

import re
from typing import Final

BY_LOGIN: Final = "memberUid"
# Other spellings of ``member``, each with the class of the entries on which ``*`` returns it.
MIRRORS: Final = {"uniqueMember": "groupOfUniqueNames", BY_LOGIN: "posixGroup"}

_PLACEHOLDERS: Final = ("", "cn=empty-membership-placeholder")
_UNIQUE_IDENTIFIER: Final = re.compile(r"#'[01]*'B\Z")


def is_placeholder(dn: str) -> bool:
    """``groupOfNames`` must have a member elsewhere, so tools put one in an empty group."""
    return dn in _PLACEHOLDERS


def without_unique_identifier(dn: str) -> str:
    """A bit string may follow the DN in a ``uniqueMember`` (RFC 4517 §3.3.21)."""
    return _UNIQUE_IDENTIFIER.sub("", dn) if dn.endswith("B") else dn
