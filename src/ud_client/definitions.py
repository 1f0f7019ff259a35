"""The definitions that put a new attribute on classes: itself, a facet, and an extension each."""

import re
from collections.abc import Iterable
from uuid import uuid4

from ud_client.values import Values, to_attributes
from ud_proto.api.payloads import ClassSummary, CreateOperation, SchemaSummary
from ud_proto.errors import InvalidName, UnknownClass

SCHEMA_PATH = "/Configuration/Schema"
LDAP_CLASS_SUFFIX = "ObjectClass"  # ends the name of an imported class's facet


def split_wire_name(wire_name: str) -> tuple[str, str]:
    namespace, hyphen, name = wire_name.partition("-")
    if not hyphen:
        raise InvalidName(f"a new attribute needs a namespace, as in Acme-{wire_name}")
    return namespace, name


def facet_name(wire_name: str) -> str:
    return f"{wire_name}Facet"


def find_class(schema: SchemaSummary, name: str) -> ClassSummary:
    for found in schema.classes:
        if found.name.lower() == name.lower():
            return found
    raise UnknownClass(f"there is no class named {name!r}")


def new_namespace(name: str) -> CreateOperation:
    return CreateOperation(SCHEMA_PATH, name, "schemaNamespace")


def new_definition(wire_name: str, kind: str, **attributes: Values) -> CreateOperation:
    """Its GUID is chosen here, so that the rest of one batch can refer to it."""
    namespace, name = split_wire_name(wire_name)
    parent = f"{SCHEMA_PATH}/{namespace}"
    return CreateOperation(parent, name, kind, to_attributes(attributes), str(uuid4()))


def graft(
    schema: SchemaSummary, wire_name: str, attribute_id: str, classes: Iterable[str]
) -> list[CreateOperation]:
    """What is still missing for each of ``classes`` to carry the attribute."""
    operations = []
    facet = facet_name(wire_name)
    facet_id = next((found.id for found in schema.facets if found.name == facet), None)
    if facet_id is None:
        operations.append(new_definition(facet, "facetDefinition", attributes=attribute_id))
        facet_id = str(operations[0].id)
    grafted = {found.target_class for found in schema.extensions if facet in found.facets}
    for target in [find_class(schema, name) for name in classes]:
        if target.name not in grafted:
            grafted.add(target.name)
            operations.append(_extension(wire_name, target, facet_id))
    return operations


def put_on_classes(
    schema: SchemaSummary, facet: CreateOperation, classes: Iterable[str]
) -> list[CreateOperation]:
    """For a facet that is not written yet."""
    stem = f"{facet.parent.rpartition('/')[2]}-{facet.name}"
    return [_extension(stem, find_class(schema, name), str(facet.id)) for name in classes]


def _extension(stem: str, target: ClassSummary, facet_id: str) -> CreateOperation:
    name = f"{stem}On{re.sub(r'[.-]', '', target.name[0].upper() + target.name[1:])}"
    return new_definition(name, "classExtension", targetClass=target.id, facets=facet_id)


def class_attributes(schema: SchemaSummary, class_: ClassSummary) -> set[str]:
    """The attributes that every object of the class may hold."""
    facets = set(class_.facets).union(
        *(found.facets for found in schema.extensions if found.target_class == class_.name)
    )
    return {
        member.name
        for facet in schema.facets
        if facet.name in facets
        for member in facet.attributes
    }
