"""Every field by every name that it has: wire name, aliases, standard LDAP names and OID."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from ud_proto.mapping.computed_fields import COMPUTED_FIELDS
from ud_proto.mapping.identity_fields import ClassField, NameField, NamingField, SelfField
from ud_proto.mapping.standard_attributes import NAMING_TYPES, STANDARD_ATTRIBUTES, is_ldap_name
from ud_proto.mapping.standard_classes import ldap_name
from ud_proto.schema.matching import BINARY, CASELESS, RULE_OF_SYNTAX
from ud_proto.schema.model import AttributeDef, Schema
from ud_proto.schema.standard import COMMON_NAME, LOGIN, OBJECT_CLASS
from ud_proto.search.fields import EmptyField, Field, LinkField, StoredField
from ud_proto.search.membership_fields import MemberOfField, MemberUidField

_CATALOGS: WeakKeyDictionary[Schema, "Catalog"] = WeakKeyDictionary()


def catalog_of(schema: Schema) -> "Catalog":
    catalog = _CATALOGS.get(schema)
    if catalog is None:
        catalog = _CATALOGS[schema] = Catalog(schema)
    return catalog


class Catalog:
    """A name goes to the first that claims it: a derived field, a wire name, then an alias.

    A secret has names but no field, so that a filter on it is Undefined for everyone.
    """

    def __init__(self, schema: Schema) -> None:
        self.stored: dict[str, Field] = {}  # by attribute GUID
        self.ldap_names: dict[Field, list[str]] = {}  # the usual one first
        self.oids: dict[Field, str] = {}  # of the standard ones
        self.secrets: dict[str, AttributeDef] = {}  # by lower-case name
        self._named: dict[str, Field] = {}
        self._subtypes: dict[Field, list[tuple[frozenset[str], Field]]] = {}
        for definition in schema.attributes.values():
            if definition.policy.secret:
                for name in (definition.name, *definition.aliases):
                    self.secrets[name.lower()] = definition
            else:
                kind = LinkField if definition.is_reference else StoredField
                self.stored[definition.id] = kind(definition)
        for field in _derived(schema):
            self._claim(field.name, field)
        for field in self.stored.values():
            self._named.setdefault(field.name.lower(), field)
        self._claim_aliases()
        self._claim_standard_names()
        self._find_subtypes()

    def field(self, name: str) -> Field | None:
        return self._named.get(name.lower()) or self._named.get(_normalised(name))

    def family(self, name: str) -> Sequence[Field]:
        """The field, then its subtypes: ``cn`` takes in ``cn;lang-de`` (RFC 4512 §2.5)."""
        field = self._named.get(name.lower())
        if field is not None and field not in self._subtypes:
            return (field,)
        base, *options = _normalised(name).split(";")
        if (field := self._named.get(base)) is None:
            return ()
        subtypes = [sub for held, sub in self._subtypes.get(field, ()) if held.issuperset(options)]
        return subtypes if options else [field, *subtypes]

    def _claim(self, name: str, field: Field) -> None:
        folded = _normalised(name)
        if folded not in self.secrets and self._named.setdefault(folded, field) is field:
            names = self.ldap_names.setdefault(field, [])
            if is_ldap_name(name) and folded not in map(_normalised, names):
                names.append(name)

    def _claim_aliases(self) -> None:
        # The schema lists system definitions first and then the oldest, so those keep an alias.
        for field in self.stored.values():
            assert field.definition is not None
            for name in (*field.definition.aliases, ldap_name(field.name)):
                self._claim(name, field)

    def _claim_standard_names(self) -> None:
        for standard in STANDARD_ATTRIBUTES:
            names = standard.names.split()
            if names[0].lower() not in self.secrets:
                rule = (
                    BINARY
                    if standard.syntax == "binary"
                    else RULE_OF_SYNTAX.get(standard.syntax, CASELESS)
                )
                field = next(filter(None, map(self.field, names)), None) or EmptyField(
                    names[0], standard.syntax, rule
                )
                for name in (*names, standard.oid):
                    self._claim(name, field)
                self.oids.setdefault(field, standard.oid)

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
                self._subtypes.setdefault(self._named[base], []).append((frozenset(options), field))


def _normalised(description: str) -> str:
    """Options have no order, and ``binary`` only asks for a transfer encoding (RFC 4522)."""
    base, *options = description.lower().split(";")
    return ";".join([base, *sorted(set(options) - {"binary"})])


def _derived(schema: Schema) -> list[Field]:
    named, aliased = schema.attributes_by_name, schema.attributes_by_alias
    fields = [
        ClassField(named.get(OBJECT_CLASS.lower())),
        NameField("name", single_valued=True, operational=True),
        SelfField("entryUUID", "guid"),
        SelfField("entryDN", "reference"),
        SelfField("distinguishedName", "reference"),
        MemberOfField(),
        *COMPUTED_FIELDS,
    ]
    for name in NAMING_TYPES:
        stored = named.get(COMMON_NAME.lower()) if name == "cn" else aliased.get(name)
        plain = (
            stored is not None
            and stored.syntax == "string"
            and stored.caseless
            and not stored.binary
        )
        if stored is None or plain:
            fields.append(NamingField(name, stored))
    if member := named.get("member"):
        fields.append(LinkField(member, "uniqueMember"))
        if uid := named.get(LOGIN.lower()):
            fields.append(MemberUidField(LinkField(member), uid))
    return fields
