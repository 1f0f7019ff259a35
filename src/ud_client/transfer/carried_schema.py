"""A directory's own definitions, as an export carries them to the next one."""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from uuid import uuid4

from attrs import define, evolve

from ud_client.definitions import new_definition
from ud_client.transfer.snapshot import Snapshot
from ud_client.values import Values, with_meta
from ud_proto.api.payloads import CreateOperation, SchemaSummary
from ud_proto.errors import SchemaViolation
from ud_proto.schema.shared_names import is_built_in
from ud_proto.schema.standard import HIDDEN, OPENED_TO

_DETAILS = ("description", "displayName")


@define
class CarriedSchema:
    """``details`` has, by wire name, the values that a summary leaves out."""

    version: int
    definitions: SchemaSummary
    details: dict[str, dict[str, list[str]]]


VERSION = 1


def carry(snapshot: Snapshot) -> CarriedSchema | None:
    """Everything that was defined after the domain was born, if anything was."""
    schema = snapshot.schema
    own = SchemaSummary(
        [
            evolve(found, withheld=False, opened_to=[])
            for found in schema.attributes
            if not is_built_in(found.name)
        ],
        [found for found in schema.facets if not is_built_in(found.name)],
        [found for found in schema.classes if not is_built_in(found.name)],
        [found for found in schema.extensions if not is_built_in(found.name)],
        [],
    )
    details = {}
    for name, guid in definition_ids(own).items():
        held = snapshot.objects[guid].attributes if guid in snapshot.objects else {}
        if values := {key: texts for key, texts in held.items() if _is_detail(key)}:
            details[name] = values
    return CarriedSchema(VERSION, own, details) if definition_ids(own) else None


def definition_ids(schema: SchemaSummary) -> dict[str, str]:
    kinds = (schema.attributes, schema.facets, schema.classes, schema.extensions)
    return {found.name: found.id for kind in kinds for found in kind}


def receive(carried: CarriedSchema, schema: SchemaSummary) -> list[CreateOperation]:
    """Add to ``schema`` what it lacks, and return the writes that make that so."""
    if carried.version != VERSION:
        raise SchemaViolation(f"this ud reads version {VERSION}, not {carried.version}")
    ids = definition_ids(schema)
    present = {name.lower() for name in ids}
    wanted = carried.definitions
    fresh = {name: str(uuid4()) for name in definition_ids(wanted) if name.lower() not in present}
    operations = []
    try:
        for name, kind, values in _definitions(wanted, ids | fresh):
            if name in fresh:
                operations.append(
                    new_definition(name, kind, **carried.details.get(name, {}) | values)
                )
                operations[-1].id = fresh[name]
    except (KeyError, ValueError) as error:
        raise SchemaViolation(
            f"a definition refers to {error}, which is missing or circular"
        ) from None
    for kind in ("attributes", "facets", "classes", "extensions"):
        for found in getattr(wanted, kind):
            if found.name in fresh:
                found.id = fresh[found.name]
                getattr(schema, kind).append(found)
    return operations


def _definitions(
    wanted: SchemaSummary, ids: dict[str, str]
) -> Iterator[tuple[str, str, dict[str, Values]]]:
    """Each after those that it refers to."""
    attributes = {found.name: found for found in wanted.attributes}
    order = TopologicalSorter({name: found.legal_meta for name, found in attributes.items()})
    for attribute in filter(None, map(attributes.get, order.static_order())):
        yield attribute.name, "attributeDefinition", {
            "syntax": attribute.syntax,
            "singleValued": attribute.single_valued,
            "matching": attribute.matching,
            "aliases": attribute.aliases,
            "legalMeta": [ids[key] for key in attribute.legal_meta],
            **({HIDDEN: True} if attribute.hidden else {}),
        }  # fmt: skip
    for facet in wanted.facets:
        members = [
            with_meta(ids[member.name], required=True) if member.required else ids[member.name]
            for member in facet.attributes
        ]
        yield facet.name, "facetDefinition", {"attributes": members}
    for class_ in wanted.classes:
        yield class_.name, "classDefinition", {
            "facets": [ids[name] for name in class_.facets],
            "dnPrefix": class_.dn_prefix or [],
            "instantiable": [] if class_.instantiable else False,
        }  # fmt: skip
    for extension in wanted.extensions:
        yield extension.name, "classExtension", {
            "targetClass": ids[extension.target_class],
            "facets": [ids[name] for name in extension.facets],
        }  # fmt: skip


def _is_detail(wire_name: str) -> bool:
    """A summary has the base attributes that define, and none from ``Std``.

    An opening is left behind: the group that it names does not exist yet when this is defined.
    """
    is_standard = "-" in wire_name and is_built_in(wire_name)
    return wire_name in _DETAILS or (is_standard and wire_name != OPENED_TO)
