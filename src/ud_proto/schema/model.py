"""The compiled schema: a cache of the definition objects."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from ud_proto.errors import UnknownAttribute, UnknownClass
from ud_proto.naming import fold
from ud_proto.schema.builtin import Policy
from ud_proto.schema.ldap_attributes import LdapAttribute
from ud_proto.schema.ldap_definitions import LdapClass


class AttributeDef(Struct, frozen=True, eq=False):
    id: str
    name: str
    syntax: str
    single_valued: bool
    caseless: bool
    aliases: tuple[str, ...]
    legal_meta: frozenset[str]
    canonical: Callable[[str], str]  # the stored form of a value; raises SyntaxViolation
    is_reference: bool
    binary: bool  # values are base64
    policy: Policy
    ldap_type: LdapAttribute | None = None

    def match_key(self, value: str) -> str:
        """Equal for stored values that the matching rule calls equal."""
        return fold(value) if self.caseless else value

    def set_key(self, value: str) -> str | None:
        return None if self.single_valued else self.match_key(value)


class FacetDef(Struct, frozen=True, eq=False):
    id: str
    name: str
    attributes: Mapping[str, bool]  # whether each, by GUID, is required


class ExtensionDef(Struct, frozen=True, eq=False):
    id: str
    name: str
    target_class: str
    facets: tuple[FacetDef, ...]


class ClassDef(Struct, eq=False):
    id: str
    name: str
    dn_prefix: str | None
    instantiable: bool
    own_facets: tuple[FacetDef, ...]
    # With what extensions graft on:
    facets: tuple[FacetDef, ...] = ()
    surface: frozenset[str] = frozenset()


class Quarantined(Struct, frozen=True):
    id: str
    name: str
    reason: str


class Schema(Struct, eq=False, weakref=True):
    """Definitions by GUID. Names are wire names, looked up caselessly."""

    attributes: dict[str, AttributeDef] = {}
    facets: dict[str, FacetDef] = {}
    classes: dict[str, ClassDef] = {}
    extensions: dict[str, ExtensionDef] = {}
    quarantined: dict[str, Quarantined] = {}
    attributes_by_name: dict[str, AttributeDef] = {}
    attributes_by_alias: dict[str, AttributeDef] = {}
    classes_by_name: dict[str, ClassDef] = {}
    ldap_classes: dict[str, LdapClass] = {}  # those that a site has imported
    secrets: frozenset[str] = frozenset()  # the GUIDs, whether or not their definitions compile
    awaits_arrivals: bool = False  # so the end of a pull may change it
    _as_spelled: dict[str, AttributeDef] = {}  # spares most names their fold
    create_plans: dict[tuple[Any, ...], Any] = {}  # kept by ``directory.creation``

    def attribute_named(self, name: str) -> AttributeDef:
        if (found := self._as_spelled.get(name)) is not None:
            return found
        folded = fold(name)
        if (found := self.attributes_by_name.get(folded)) is None:
            meant = self.attributes_by_alias.get(folded)
            hint = f"; it is an alias of {meant.name!r}" if meant else ""
            raise UnknownAttribute(f"no attribute is named {name[:100]!r}{hint}")
        self._as_spelled[found.name] = found
        return found

    def class_named(self, name: str) -> ClassDef:
        if (found := self.classes_by_name.get(fold(name))) is None:
            raise UnknownClass(f"no class is named {name[:100]!r}")
        return found
