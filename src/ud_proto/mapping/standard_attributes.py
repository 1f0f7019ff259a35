"""The spellings of the standard attribute types, whose table is ``schema.ldap_attributes``."""

import re
from typing import Final

from ud_proto.schema.ldap_attributes import standard_attribute

# The types whose value, on an entry that is named by one, is the entry's name.
NAMING_TYPES: Final = ("cn", "ou", "o", "dc", "l", "st", "c")

_DESCRIPTION: Final = re.compile("[A-Za-z][A-Za-z0-9-]*(?:;[A-Za-z0-9-]+)*")


def is_ldap_name(text: str) -> bool:
    """Whether it is an RFC 4512 attribute description: a keystring and any options."""
    return _DESCRIPTION.fullmatch(text) is not None


def spellings(description: str) -> list[str]:
    """``commonName;lang-de`` as ``cn;lang-de`` and as itself: the usual one comes first."""
    kind, semicolon, options = description.partition(";")
    standard = standard_attribute(kind)
    return [name + semicolon + options for name in (standard.names.split() if standard else [kind])]


def usual_spelling(description: str) -> str:
    return spellings(description)[0]
