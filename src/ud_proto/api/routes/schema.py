"""The compiled schema as its summary."""

from collections.abc import Iterable
from typing import Final, Protocol, TypeVar

from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads import (
    AttributeSummary,
    ClassSummary,
    ExtensionSummary,
    FacetMember,
    FacetSummary,
    QuarantinedDefinition,
    SchemaSummary,
)
from ud_proto.api.rendering.objects import attribute_name
from ud_proto.api.routing import Access, Route
from ud_proto.schema.model import AttributeDef, FacetDef
from ud_proto.store.store import Store


class _Named(Protocol):
    @property
    def name(self) -> str: ...


N = TypeVar("N", bound=_Named)


def get_schema(call: Call) -> Response:
    """The compiled schema, and the definitions in quarantine."""
    store, schema = call.store, call.store.schema
    return json_reply(
        SchemaSummary(
            attributes=_by_name(_attribute(store, a) for a in schema.attributes.values()),
            facets=_by_name(_facet(store, facet) for facet in schema.facets.values()),
            classes=_by_name(
                ClassSummary(c.id, c.name, c.dn_prefix, c.instantiable, _names(c.own_facets))
                for c in schema.classes.values()
            ),
            extensions=_by_name(
                ExtensionSummary(
                    e.id, e.name, schema.classes[e.target_class].name, _names(e.facets)
                )
                for e in schema.extensions.values()
            ),
            quarantined=_by_name(
                QuarantinedDefinition(q.id, q.name, q.reason) for q in schema.quarantined.values()
            ),
        )
    )


def _by_name(items: Iterable[N]) -> list[N]:
    return sorted(items, key=lambda item: item.name.lower())


def _names(facets: Iterable[FacetDef]) -> list[str]:
    return [facet.name for facet in facets]


def _attribute(store: Store, attribute: AttributeDef) -> AttributeSummary:
    return AttributeSummary(
        id=attribute.id,
        name=attribute.name,
        syntax=attribute.syntax,
        single_valued=attribute.single_valued,
        matching="caseless" if attribute.caseless else "exact",
        aliases=list(attribute.aliases),
        legal_meta=sorted(attribute_name(store, key) for key in attribute.legal_meta),
    )


def _facet(store: Store, facet: FacetDef) -> FacetSummary:
    members = facet.attributes.items()
    return FacetSummary(
        facet.id,
        facet.name,
        _by_name(FacetMember(attribute_name(store, guid), required) for guid, required in members),
    )


ROUTES: Final = (
    Route("GET", "/api/schema", get_schema, response=SchemaSummary, access=Access.RIGHTS),
)
