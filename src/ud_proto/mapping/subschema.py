"""The compiled schema as RFC 4512 definitions, with every name that a client may use."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from ud_proto.mapping.catalog import Catalog, catalog_of
from ud_proto.mapping.standard_classes import STANDARD_CLASSES, ldap_name, shown_classes
from ud_proto.naming import derived_guid, is_keystring
from ud_proto.schema.matching import MATCHING_RULES
from ud_proto.search.fields import EmptyField, Field
from ud_proto.search.read_view import ReadView
from ud_proto.steps import Steps

_SYNTAX_ARC: Final = "1.3.6.1.4.1.1466.115.121.1"
_SYNTAXES: Final = {
    3: "Attribute Type Description",
    7: "Boolean",
    12: "DN",
    15: "Directory String",
    24: "Generalized Time",
    27: "INTEGER",
    30: "Matching Rule Description",
    37: "Object Class Description",
    38: "OID",
    40: "Octet String",
    50: "Telephone Number",
    54: "LDAP Syntax Description",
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


def subschema_attributes(view: ReadView) -> Steps[dict[str, Sequence[str]]]:
    imported: Iterable[str] = ()
    classes = catalog_of(view.store.schema).field("objectClass")
    if classes and classes.definition:
        index = view.indexes.equality(classes.definition)
        yield from index.build()
        imported = sorted(filter(is_keystring, index.keys()))
    catalog = catalog_of(view.store.schema)
    return {
        "objectClass": ("top", "subschema"),
        "cn": ("Subschema",),
        "ldapSyntaxes": [f"( {_SYNTAX_ARC}.{n} DESC '{text}' )" for n, text in _SYNTAXES.items()],
        "matchingRules": [
            f"( {oid} NAME '{name}' SYNTAX {_SYNTAX_ARC}.{syntax} )"
            for name, (oid, syntax) in MATCHING_RULES.items()
        ],
        "attributeTypes": list(_attribute_types(view, catalog)),
        "objectClasses": list(_object_classes(view, catalog, imported)),
    }


def _own_oid(view: ReadView, label: str) -> str:
    """Under the arc of UUIDs (X.667), which needs no registration."""
    return f"2.25.{int(derived_guid(view.ids['/'], label.lower()).replace('-', ''), 16)}"


def _attribute_types(view: ReadView, catalog: Catalog) -> Iterator[str]:
    for field, descriptions in catalog.ldap_names.items():
        # A shared name is defined once, as its first meaning.
        if names := [n for n in descriptions if ";" not in n and catalog.field(n) is field]:
            single = all(one.single_valued for name in names for one in catalog.meanings(name))
            oid = catalog.oids.get(field) or _own_oid(view, f"attribute {names[0]}")
            yield _attribute_type(oid, names, field, single)
    yield f"( 2.5.4.35 NAME 'userPassword' EQUALITY octetStringMatch SYNTAX {_SYNTAX_ARC}.40 )"
    for name, oid, syntax in _SERVER_ATTRIBUTES:
        yield f"( {oid} NAME '{name}' SYNTAX {_SYNTAX_ARC}.{syntax} USAGE dSAOperation )"


def _attribute_type(oid: str, names: Sequence[str], field: Field, single_valued: bool) -> str:
    quoted = " ".join(f"'{name}'" for name in names)
    words = [
        f"NAME {quoted}" if len(names) == 1 else f"NAME ( {quoted} )",
        f"EQUALITY {field.rule.name} SYNTAX {_SYNTAX_ARC}.{MATCHING_RULES[field.rule.name][1]}",
        "SINGLE-VALUE" * single_valued,
        "NO-USER-MODIFICATION USAGE directoryOperation" * field.operational,
    ]
    if isinstance(field, EmptyField):
        words.insert(1, "DESC 'not stored in this directory'")
    return f"( {oid} {' '.join(filter(None, words))} )"


def _object_classes(view: ReadView, catalog: Catalog, imported: Iterable[str]) -> Iterator[str]:
    """Nothing is a MUST, since nothing is required of an ordinary object."""
    natives = {}
    for definition in view.store.schema.classes.values():
        fields = (catalog.stored[guid] for guid in definition.surface if guid in catalog.stored)
        names = (catalog.ldap_names.get(field) for field in fields)
        natives[ldap_name(definition.name)] = sorted({n[0].partition(";")[0] for n in names if n})
    for standard in STANDARD_CLASSES.values():
        may = dict.fromkeys((*standard.attributes.split(), *natives.pop(standard.name, ())))
        yield _object_class(standard.oid, standard.name, standard.superior, standard.kind, may)
    for name, surface in natives.items():
        kind = "AUXILIARY" if len(shown_classes(name, (), ())) > 2 else "STRUCTURAL"
        yield _object_class(_own_oid(view, f"class {name}"), name, "top", kind, surface)
    defined = {*STANDARD_CLASSES, *map(str.lower, natives)}
    for name in imported:
        if name not in defined:
            yield _object_class(_own_oid(view, f"class {name}"), name, "top", "AUXILIARY", ())


def _object_class(oid: str, name: str, superior: str, kind: str, may: Iterable[str]) -> str:
    allowed = " $ ".join(may)
    words = (superior and f"SUP {superior}", kind, allowed and f"MAY ( {allowed} )")
    return f"( {oid} NAME '{name}' {' '.join(filter(None, words))} )"
