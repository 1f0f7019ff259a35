"""How LDAP spells an object's DN. Filters compare DNs, so this lies below ``mapping``."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Final

from ud_proto.errors import InvalidName
from ud_proto.naming import DEFAULT_LDAP_SUFFIX, Rdn, escape_dn_value, is_keystring, parse_suffix

# The RDN type where none is known: in a file that gives paths, or before an object's class arrives.
UNTYPED: Final = "x"

_is_legal_type: Final = lru_cache(maxsize=16)(is_keystring)  # asked of each entry that is read


def shown_rdn_type(stored: Sequence[str], class_prefix: str | None) -> str:
    """The type that an object was added or imported with, or else its class's."""
    if stored and _is_legal_type(stored[0]):
        return stored[0]
    return class_prefix or UNTYPED


def shown_suffix(stored: str | None) -> list[Rdn]:
    """A bare domain stores none."""
    try:
        return parse_suffix(stored or "")
    except InvalidName:
        return parse_suffix(DEFAULT_LDAP_SUFFIX)


def spell_dn(rdns: Iterable[Rdn], parent_dn: str = "") -> str:
    parts = [
        "+".join(f"{type_}={escape_dn_value(value)}" for type_, value in (rdn[:2], *rdn.others))
        for rdn in rdns
    ]
    return ",".join([*parts, parent_dn] if parent_dn else parts)
