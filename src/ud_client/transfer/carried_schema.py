"""A directory's own definitions, as an export carries them to the next one."""

from collections.abc import Callable, Iterator
from graphlib import TopologicalSorter
from uuid import uuid4

from attrs import define, evolve, field

from ud_client.definitions import new_definition
from ud_client.transfer.snapshot import Snapshot
from ud_client.values import Values, with_meta
from ud_proto.api.payloads import CreateOperation, SchemaSummary
from ud_proto.errors import SchemaViolation
from ud_proto.schema.builtin import ORDINARY
from ud_proto.schema.policies import POLICIES
from ud_proto.schema.shared_names import is_built_in
from ud_proto.schema.standard import HIDDEN, OPENED_TO

_DETAILS = ("description", "displayName")


@define
class CarriedOpening:
    to: str  # a DN
    expiry: str | None = None


@define
class CarriedRights:
    """How an attribute, built-in or not, is more closely held than it is in a new domain."""

    attribute: str
    hidden: bool = False
    ends_self_service: bool = False
    opened_to: list[CarriedOpening] = field(factory=list)


@define
class CarriedSchema:
    """``details`` has, by wire name, the values that a summary leaves out."""

    version: int
    definitions: SchemaSummary
    details: dict[str, dict[str, list[str]]]
    rights: list[CarriedRights] = field(factory=list)


VERSION = 1


def carry(snapshot: Snapshot, dn_of: Callable[[str], str]) -> CarriedSchema | None:
    """Everything that was defined or hidden after the domain was born. ``dn_of`` takes a path."""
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
    rights = [*_rights(schema, dn_of)]
    return CarriedSchema(VERSION, own, details, rights) if definition_ids(own) or rights else None


def _rights(schema: SchemaSummary, dn_of: Callable[[str], str]) -> Iterator[CarriedRights]:
    for found in schema.attributes:
        usual = POLICIES.get(found.name, ORDINARY)
        opened = [CarriedOpening(dn_of(one.path), one.expiry) for one in found.opened_to]
        ends_self_service = usual.self_service and not found.self_service
        if (found.hidden and not usual.hidden) or ends_self_service or opened:
            yield CarriedRights(found.name, found.hidden, ends_self_service, opened)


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

    An opening travels apart: the group that it names does not exist yet when this is defined.
    """
    is_standard = "-" in wire_name and is_built_in(wire_name)
    return wire_name in _DETAILS or (is_standard and wire_name != OPENED_TO)
