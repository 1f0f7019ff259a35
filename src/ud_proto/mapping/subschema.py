"""The compiled schema as RFC 4512 definitions, with every name that a client may use."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from ud_proto.mapping.catalog import Catalog, catalog_of
from ud_proto.mapping.standard_classes import ldap_name, shown_classes
from ud_proto.naming import derived_guid, is_keystring
from ud_proto.schema.ldap_attributes import SYNTAX_ARC
from ud_proto.schema.ldap_classes import STANDARD_CLASSES
from ud_proto.schema.ldap_definitions import (
    AUXILIARY,
    STRUCTURAL,
    LdapClass,
    write_class,
    write_definition,
)
from ud_proto.schema.matching import NAMED_RULES, Use, named_rule
from ud_proto.schema.standard import OTHER_ENTRY, STANDARD_FACET
from ud_proto.search.fields import EmptyField, Field
from ud_proto.search.read_view import ReadView
from ud_proto.steps import Steps

_SYNTAXES: Final = {
    3: "Attribute Type Description",
    4: "Audio",
    5: "Binary",
    6: "Bit String",
    7: "Boolean",
    8: "Certificate",
    9: "Certificate List",
    10: "Certificate Pair",
    11: "Country String",
    12: "DN",
    15: "Directory String",
    22: "Facsimile Telephone Number",
    24: "Generalized Time",
    26: "IA5 String",
    27: "INTEGER",
    28: "JPEG",
    30: "Matching Rule Description",
    34: "Name And Optional UID",
    36: "Numeric String",
    37: "Object Class Description",
    38: "OID",
    40: "Octet String",
    41: "Postal Address",
    44: "Printable String",
    50: "Telephone Number",
    54: "LDAP Syntax Description",
    58: "Substring Assertion",
}
_DSE_ARC: Final = "1.3.6.1.4.1.1466.101.120"
# Name, OID and syntax. Those that the root DSE lacks are asked for by clients all the same.
_SERVER_ATTRIBUTES: Final = (
    ("namingContexts", f"{_DSE_ARC}.5", 12),
    ("altServer", f"{_DSE_ARC}.6", 15),
    ("supportedExtension", f"{_DSE_ARC}.7", 38),
    ("supportedControl", f"{_DSE_ARC}.13", 38),
    ("supportedSASLMechanisms", f"{_DSE_ARC}.14", 15),
    ("supportedLDAPVersion", f"{_DSE_ARC}.15", 27),
    ("supportedFeatures", "1.3.6.1.4.1.4203.1.3.5", 38),
    ("vendorName", "1.3.6.1.1.4", 15),
    ("vendorVersion", "1.3.6.1.1.5", 15),
    ("ldapSyntaxes", f"{_DSE_ARC}.16", 54),
    ("matchingRules", "2.5.21.4", 30),
    ("attributeTypes", "2.5.21.5", 3),
    ("objectClasses", "2.5.21.6", 37),
)
_KEYWORDS: Final = {Use.ORDERING: "ORDERING", Use.SUBSTRINGS: "SUBSTR"}


def subschema_attributes(view: ReadView) -> Steps[dict[str, Sequence[str]]]:
    imported: Iterable[str] = ()
    classes = catalog_of(view.store.schema).field("objectClass")
    if classes and classes.definition:
        index = view.indexes.equality(classes.definition)
        yield from index.build()
        imported = sorted(filter(is_keystring, index.keys()))
    catalog = catalog_of(view.store.schema)
    described = {f"{SYNTAX_ARC}.{number}": f" DESC '{text}'" for number, text in _SYNTAXES.items()}
    syntaxes = dict.fromkeys((*described, *(_syntax_oid(catalog, f) for f in catalog.ldap_names)))
    return {
        "objectClass": ("top", "subschema"),
        "cn": ("Subschema",),
        "ldapSyntaxes": [f"( {oid}{described.get(oid, '')} )" for oid in syntaxes],
        "matchingRules": [
            write_definition(named.oid, [named.name], f"SYNTAX {SYNTAX_ARC}.{named.syntax}")
            for named in NAMED_RULES
        ],
        "attributeTypes": list(_attribute_types(view, catalog)),
        "objectClasses": [*map(write_class, _object_classes(view, catalog, imported))],
    }


def _own_oid(view: ReadView, label: str) -> str:
    """Under the arc of UUIDs (X.667), which needs no registration."""
    return f"2.25.{int(derived_guid(view.ids['/'], label.lower()).replace('-', ''), 16)}"


def _syntax_oid(catalog: Catalog, field: Field) -> str:
    known = catalog.types.get(field)
    if known and (known.type.syntax == field.syntax or field.syntax == "string"):
        return known.type.syntax_oid
    named = named_rule(field.rule.name)
    return f"{SYNTAX_ARC}.{named.syntax if named else 15}"


def _attribute_types(view: ReadView, catalog: Catalog) -> Iterator[str]:
    for field, descriptions in catalog.ldap_names.items():
        # A shared name is defined once, as its first meaning.
        plain = (name.removesuffix(";binary") for name in descriptions)
        if names := [n for n in plain if ";" not in n and catalog.field(n) is field]:
            single = all(one.single_valued for name in names for one in catalog.meanings(name))
            known = catalog.types.get(field)
            yield write_definition(
                known.oid if known else _own_oid(view, f"attribute {names[0]}"),
                names,
                "DESC 'not stored in this directory'" * isinstance(field, EmptyField),
                *_rules(field),
                f"SYNTAX {_syntax_oid(catalog, field)}",
                "SINGLE-VALUE" * single,
                "NO-USER-MODIFICATION" * (field.operational and not field.writable),
                "USAGE directoryOperation" * field.operational,
            )
    yield f"( 2.5.4.35 NAME 'userPassword' EQUALITY octetStringMatch SYNTAX {SYNTAX_ARC}.40 )"
    for name, oid, syntax in _SERVER_ATTRIBUTES:
        yield f"( {oid} NAME '{name}' SYNTAX {SYNTAX_ARC}.{syntax} USAGE dSAOperation )"


def _rules(field: Field) -> Iterator[str]:
    yield f"EQUALITY {field.rule.name}"
    works = {Use.ORDERING: field.rule.rank, Use.SUBSTRINGS: field.rule.piece}
    for named in NAMED_RULES:
        if named.rule.name == field.rule.name and works.get(named.use):
            yield f"{_KEYWORDS[named.use]} {named.name}"


def _object_classes(
    view: ReadView, catalog: Catalog, imported: Iterable[str]
) -> Iterator[LdapClass]:
    schema, natives = view.store.schema, {}
    for definition in schema.classes.values():
        # Each standard class lists its own share of the standard attributes.
        listed = (g for f in definition.facets if f.name != STANDARD_FACET for g in f.attributes)
        names = (catalog.ldap_names.get(catalog.stored[g]) for g in listed if g in catalog.stored)
        natives[ldap_name(definition.name)] = sorted({n[0].partition(";")[0] for n in names if n})
    natives.pop(OTHER_ENTRY, None)
    sites = {one.name.lower(): one for one in schema.ldap_classes.values()}
    known = sites | STANDARD_CLASSES
    for class_ in known.values():
        may = dict.fromkeys((*class_.attributes.split(), *natives.pop(class_.name, ())))
        yield class_._replace(attributes=" ".join(may))
    for name, surface in natives.items():
        kind = AUXILIARY if len(shown_classes(name, (), ())) > 2 else STRUCTURAL
        yield LdapClass(name, _own_oid(view, f"class {name}"), kind, attributes=" ".join(surface))
    defined = {*known, *map(str.lower, natives)}
    for name in imported:
        if name not in defined:
            yield LdapClass(name, _own_oid(view, f"class {name}"), AUXILIARY)
