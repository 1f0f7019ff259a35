"""Every field by every name that it has: wire name, aliases, standard LDAP names and OID."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from ud_proto.mapping.computed_fields import COMPUTED_FIELDS
from ud_proto.mapping.dynamic_members import DynamicMemberOfField, MemberField, Searches
from ud_proto.mapping.identity_fields import ClassField, NameField, NamingField, SelfField
from ud_proto.mapping.names import AttributeNames, normalised
from ud_proto.mapping.stand_ins import StandIn, stand_ins
from ud_proto.mapping.standard_attributes import NAMING_TYPES, is_ldap_name
from ud_proto.schema.ldap_attributes import STANDARD_ATTRIBUTES, LdapAttribute
from ud_proto.schema.matching import rule_of_type
from ud_proto.schema.model import AttributeDef, ClassDef, Schema
from ud_proto.schema.standard import LOCAL_MEMBER
from ud_proto.search.fields import EmptyField, Field, LinkField, StoredField
from ud_proto.search.membership_fields import MemberUidField

_CATALOGS: WeakKeyDictionary[Schema, "Catalog"] = WeakKeyDictionary()


def catalog_of(schema: Schema) -> "Catalog":
    catalog = _CATALOGS.get(schema)
    if catalog is None:
        catalog = _CATALOGS[schema] = Catalog(schema)
    return catalog


class Catalog:
    """The derived fields, and a field for each stored attribute as ``AttributeNames`` names it.

    A secret has names but no field, so that a filter on it is Undefined for everyone.
    """

    def __init__(self, schema: Schema) -> None:
        self.stored: dict[str, Field] = {}  # by attribute GUID
        self.ldap_names: dict[Field, list[str]] = {}  # the usual one first
        self.types: dict[Field, LdapAttribute] = {}  # of those that are standard or imported
        self.secrets: dict[str, AttributeDef] = {}  # by lower-case name
        # What writes have worked out: by lower-case name, and by an add's classes or names.
        self.writable: dict[str, tuple[Field, ...]] = {}
        self.classes_of_adds: dict[tuple[object, ...], tuple[ClassDef, list[str]]] = {}
        self.plans_of_adds: dict[tuple[str, ...], Any] = {}
        self._named: dict[str, Field] = {}
        self._shared: dict[str, tuple[Field, ...]] = {}
        self._subtypes: dict[Field, list[tuple[frozenset[str], Field]]] = {}
        searches = Searches(self)
        for definition in schema.attributes.values():
            if definition.policy.secret:
                for name in (definition.name, *definition.aliases):
                    self.secrets[name.lower()] = definition
            elif definition.name == "member":
                self.stored[definition.id] = MemberField(definition, None, searches)
            else:
                kind = LinkField if definition.is_reference else StoredField
                self.stored[definition.id] = kind(definition)
        names = AttributeNames(schema.attributes.values())
        for field in _derived(names, searches):
            self._claim(field.name, field)
        for field in self.stored.values():
            self._named.setdefault(field.name.lower(), field)
        self._claim_aliases(names)
        for stand_in in stand_ins(names):
            self._claim_stand_in(stand_in)
        self._claim_standard_names(names)
        self._claim_imported_oids()
        self._find_subtypes()

    def field(self, name: str) -> Field | None:
        return self._named.get(name.lower()) or self._named.get(normalised(name))

    def names(self) -> list[str]:
        """All that ``field`` knows, in lower case."""
        return sorted(self._named)

    def meanings(self, name: str) -> Sequence[Field]:
        """The field, and after it the other one if the name is shared."""
        if shared := self._shared.get(normalised(name) if ";" in name else name.lower()):
            return shared
        return (field,) if (field := self.field(name)) else ()

    def family(self, name: str) -> Sequence[Field]:
        """The meanings, then their subtypes: ``cn`` takes in ``cn;lang-de`` (RFC 4512 §2.5)."""
        field = self._named.get(lowered := name.lower())
        if field is not None and field not in self._subtypes:
            return self._shared.get(lowered) or (field,)
        base, *options = normalised(name).split(";")
        if (field := self._named.get(base)) is None:
            return ()
        subtypes = [sub for held, sub in self._subtypes.get(field, ()) if held.issuperset(options)]
        return subtypes if options else [*self.meanings(base), *subtypes]

    def user_fields(self) -> Sequence[Field]:
        """What a filter that names no attribute looks at."""
        return [f for f in self.ldap_names if not (f.operational or isinstance(f, EmptyField))]

    def _claim(self, name: str, field: Field) -> None:
        folded = normalised(name)
        if folded not in self.secrets and self._named.setdefault(folded, field) is field:
            self._list(name, field)

    def _list(self, name: str, field: Field) -> None:
        names = self.ldap_names.setdefault(field, [])
        if is_ldap_name(name) and normalised(name) not in map(normalised, names):
            names.append(name)

    def _claim_stored(self, name: str, meanings: Sequence[AttributeDef]) -> None:
        fields = [self.stored[one.id] for one in meanings if one.id in self.stored]
        if fields:
            self._claim(name, fields[0])
        if len(fields) > 1:
            # ``ou`` and the like are claimed already, by a field over the first meaning.
            self._shared[normalised(name)] = (self._named[normalised(name)], *fields[1:])
            for field in fields[1:]:
                self._list(name, field)

    def _claim_stand_in(self, stand_in: StandIn) -> None:
        """It comes last among the meanings of its name."""
        earlier = self.meanings(stand_in.name)
        self._claim(stand_in.name, stand_in)
        if earlier:
            self._list(stand_in.name, stand_in)
            self._shared[stand_in.name.lower()] = (*earlier, stand_in)

    def _claim_aliases(self, names: AttributeNames) -> None:
        own_names = {
            field: names.names_of(field.definition)
            for field in self.stored.values()
            if field.definition
        }
        for field, listed in own_names.items():
            assert field.definition is not None
            for name in (*listed, *field.definition.aliases):  # JSON takes any alias
                if field.definition in (meanings := names.meanings(name)):
                    self._claim_stored(name, meanings)
        # The other attribute of a shared name may have listed that name first.
        for field, listed in own_names.items():
            self.ldap_names.get(field, []).sort(key=listed[:1].__contains__, reverse=True)

    def _claim_standard_names(self, stored: AttributeNames) -> None:
        for standard in STANDARD_ATTRIBUTES:
            names = standard.names.split()
            if names[0].lower() not in self.secrets:
                field = next(filter(None, map(self.field, names)), None) or EmptyField(
                    names[0], standard.type.syntax, rule_of_type(standard.type)
                )
                for name in (*names, standard.oid):
                    if shared := self._shared.get(names[0].lower()):
                        self._claim(name, shared[0])
                        self._shared.setdefault(name.lower(), shared)
                        for other in shared[1:]:
                            self._list(name, other)
                    elif len(meanings := stored.meanings(name)) > 1:
                        self._claim_stored(name, meanings)
                    else:
                        self._claim(name, field)
                self.types.setdefault(field, standard)

    def _claim_imported_oids(self) -> None:
        for field in self.stored.values():
            known = field.definition.ldap_type if field.definition else None
            if known and self._named.setdefault(known.oid.lower(), field) is field:
                self.types.setdefault(field, known)

    def _find_subtypes(self) -> None:
        for name, field in list(self._named.items()):
            base, *options = name.split(";")
            if options and base not in self.secrets:
                if base not in self._named:
                    spelled = (self.ldap_names.get(field) or [base])[0].partition(";")[0]
                    self._claim(
                        spelled if spelled.lower() == base else base,
                        EmptyField(base, field.syntax, field.rule),
                    )
                self._subtypes.setdefault(self._named[base], []).extend(
                    (frozenset(options), one) for one in self.meanings(name)
                )


def _derived(names: AttributeNames, searches: Searches) -> list[Field]:
    def stored(name: str) -> AttributeDef | None:
        return next(iter(names.meanings(name)), None)

    fields = [
        ClassField(stored("objectClass")),
        NameField("name", single_valued=True, operational=True),
        SelfField("entryUUID", "guid"),
        SelfField("entryDN", "reference"),
        SelfField("distinguishedName", "reference"),
        DynamicMemberOfField(searches),
        *COMPUTED_FIELDS,
    ]
    fields += [NamingField(name, stored(name)) for name in NAMING_TYPES if names.shows_names(name)]
    if member := stored("member"):
        fields.append(MemberField(member, "uniqueMember", searches))
        if (uid := stored("uid")) and uid.policy.unique:  # in a bare domain it is no login
            fields.append(
                MemberUidField(MemberField(member, None, searches), uid, stored(LOCAL_MEMBER))
            )
    return fields
