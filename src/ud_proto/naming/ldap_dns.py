"""How LDAP spells an object's DN. Filters compare DNs, so this lies below ``mapping``."""

from collections.abc import Iterable, Sequence
from typing import Final

from ud_proto.errors import InvalidName
from ud_proto.naming import DEFAULT_LDAP_SUFFIX, Rdn, escape_dn_value, is_keystring, parse_suffix

# The RDN type that stands for any, as in the DN of an entry that is named by a path.
UNTYPED: Final = "x"


def shown_rdn_type(stored: Sequence[str], class_prefix: str | None) -> str:
    """The type that an object was added or imported with, or else its class's."""
    if stored and is_keystring(stored[0]):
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
