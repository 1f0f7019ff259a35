"""Which attributes and classes a stock OpenLDAP has, and a schema file for the others.

Stock means the four schemas that its packages load: core, cosine, nis and inetorgperson.
"""

import re
from collections.abc import Iterator
from uuid import NAMESPACE_OID, uuid5

from ud_client.transfer.catalogue import Catalogue
from ud_proto.mapping.standard_classes import known_class, ldap_name
from ud_proto.naming import is_keystring
from ud_proto.schema.ldap_attributes import (
    SYNTAX_ARC,
    LdapAttribute,
    ValueType,
    standard_attribute,
)
from ud_proto.schema.ldap_classes import STANDARD_CLASSES, UNIT
from ud_proto.schema.ldap_definitions import AUXILIARY, LdapClass, write_class, write_definition
from ud_proto.schema.matching import ldap_syntax

_STOCK_OID = re.compile(
    r"2\.5\.[46]\.\d+|0\.9\.2342\.19200300\.100\..*|1\.3\.6\.1\.4\.1\.(250|1466)\..*|"
    r"1\.3\.6\.1\.1\.3\.1|1\.3\.6\.1\.1\.1\.(1\.(1?\d|2[0-7])|2\.(\d|1[0-2]))|"
    r"2\.16\.840\.1\.113730\.3\.(1\.([1-4]|39|40|216|241)|2\.2)"
)
# By our syntax, the equality rule and the number of LDAP's syntax.
_TYPES = {
    "integer": ("integerMatch", 27),
    "boolean": ("booleanMatch", 7),
    "timestamp": ("generalizedTimeMatch", 24),
    "reference": ("distinguishedNameMatch", 12),
    "binary": ("octetStringMatch", 40),
}
_HAS_SUBSTRINGS = re.compile(r"case(Ignore|Exact)(IA5)?Match")


class OpenLdapSchema:
    """Gathers what an export uses beyond stock. What has no LDAP definition anywhere is taken
    only ``with_undefined``, since no server could load it without our schema file."""

    def __init__(self, catalogue: Catalogue, with_undefined: bool) -> None:
        self.attributes: dict[str, LdapAttribute] = {}  # by lower-case name
        self.classes: dict[str, LdapClass] = {}
        self._catalogue, self._with_undefined = catalogue, with_undefined
        self._own = {ldap_name(one.name).lower() for one in catalogue.schema.classes}
        self._own.remove(UNIT.lower())

    def take_attribute(self, description: str) -> bool:
        kind = description.partition(";")[0]
        if _is_stock(standard_attribute(kind)) or kind.lower() in self.attributes:
            return True
        meanings = self._catalogue.meanings(description)
        if not (meanings and is_keystring(kind)):
            return False
        first = meanings[0]
        if not (first.ldap_type or self._with_undefined):
            return False
        syntax = ldap_syntax(first)
        text = ("caseIgnoreMatch" if first.caseless else "caseExactMatch", 15)
        equality, number = _TYPES.get(syntax, text)
        value_type = ValueType(syntax, equality, f"{SYNTAX_ARC}.{number}")
        made_up = LdapAttribute(kind, _own_oid(kind), value_type, first.single_valued)
        self.attributes[kind.lower()] = (first.ldap_type or made_up)._replace(names=kind)
        return True

    def take_class(self, name: str) -> LdapClass | None:
        found = known_class(name, self._catalogue.ldap_classes)
        if found is None and self._with_undefined and name.lower() not in self._own:
            found = LdapClass(name, _own_oid(f"class {name}"), AUXILIARY)
        if found and not _is_stock(found) and found.name.lower() not in self.classes:
            for superior in found.superiors.split():  # which a schema file must define first
                self.take_class(superior)
            self.classes[found.name.lower()] = found
        return found

    def names(self) -> list[str]:
        return [one.name for some in (self.classes, self.attributes) for one in some.values()]

    def lines(self) -> Iterator[str]:
        """As ``include`` in slapd.conf reads them."""
        for one in self.attributes.values():
            equality = one.type.equality
            substrings = equality.replace("Match", "SubstringsMatch")
            yield "attributetype " + write_definition(
                _numeric(one.oid),
                [one.name],
                f"EQUALITY {equality}" * bool(equality),
                f"SUBSTR {substrings}" * bool(_HAS_SUBSTRINGS.fullmatch(equality)),
                f"SYNTAX {one.type.syntax_oid}",
                "SINGLE-VALUE" * one.single_valued,
            )
        for class_ in self.classes.values():
            defined = (
                name
                for name in class_.attributes.split()
                if name.lower() in self.attributes or _is_stock(standard_attribute(name))
            )
            narrowed = class_._replace(oid=_numeric(class_.oid), attributes=" ".join(defined))
            yield f"objectclass {write_class(narrowed)}"


def _is_stock(found: LdapAttribute | LdapClass | None) -> bool:
    is_sites = isinstance(found, LdapClass) and found.name.lower() not in STANDARD_CLASSES
    return found is not None and not is_sites and _STOCK_OID.fullmatch(found.oid) is not None


def _own_oid(label: str) -> str:
    """Under the arc of UUIDs (X.667), which needs no registration."""
    return f"2.25.{uuid5(NAMESPACE_OID, label.lower()).int}"


def _numeric(oid: str) -> str:
    """389 DS allows a name in place of one."""
    return oid if oid[0].isdigit() else _own_oid(oid)
