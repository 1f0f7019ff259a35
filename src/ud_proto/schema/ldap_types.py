"""Which LDAP attribute type, with its syntax and matching rule, a stored attribute has."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Final

from ud_proto.errors import SyntaxViolation
from ud_proto.schema.ldap_attributes import LdapAttribute, standard_attribute, usual_type
from ud_proto.schema.ldap_definitions import LdapClass, attribute_from, class_from, read_terms
from ud_proto.schema.shared_names import is_built_in

# An import once stored every unknown attribute as text. These rules apply to such text too.
_RULES_OVER_TEXT: Final = ("integerMatch", "generalizedTimeMatch", "telephoneNumberMatch")


def ldap_type_of(name: str, aliases: Iterable[str], definition: str | None) -> LdapAttribute | None:
    """``definition`` is what ``ud schema import`` stored. Else a standard name decides."""
    if definition is not None:
        with suppress(SyntaxViolation):
            return attribute_from(read_terms(definition))
    for alias in (*aliases, name):
        standard = standard_attribute(usual_type(alias))
        if standard and (is_built_in(name) or standard.type.equality in _RULES_OVER_TEXT):
            return standard
    return None


def holds_bytes(name: str, ldap_type: LdapAttribute | None, flag: str | None) -> bool:
    """``flag`` is the definition's ``Std-binary``, which a built-in does without."""
    is_standard = is_built_in(name) and ldap_type is not None
    return flag == "true" or bool(is_standard and ldap_type and ldap_type.type.syntax == "binary")


def ldap_classes_in(definitions: Iterable[str | None]) -> dict[str, LdapClass]:
    """A site's own classes by each lower-case name and by OID. The first claim of a name wins."""
    classes: dict[str, LdapClass] = {}
    for definition in filter(None, definitions):
        with suppress(SyntaxViolation):
            class_ = class_from(terms := read_terms(definition))
            for name in (*terms["NAME"], class_.oid):
                classes.setdefault(name.lower(), class_)
    return classes
