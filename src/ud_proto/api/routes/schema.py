"""The compiled schema as its summary, and who can see and set each attribute."""

from collections.abc import Iterable, Iterator
from typing import Final, Protocol, TypeVar

from ud_proto.access.attribute_rights import is_self_service
from ud_proto.access.effective_grants import lasts_until
from ud_proto.access.rights import Rights
from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads import (
    AttributeNames,
    AttributeSummary,
    ClassSummary,
    ExtensionSummary,
    FacetMember,
    FacetSummary,
    QuarantinedDefinition,
    SchemaSummary,
)
from ud_proto.api.payloads.schema import AttributeRightsRequest, Opening
from ud_proto.api.rendering.attribute_names import attribute_names
from ud_proto.api.rendering.expiries import expiry_text
from ud_proto.api.rendering.objects import attribute_name
from ud_proto.api.routing import Access, Route
from ud_proto.directory.attribute_rights import set_attribute_rights
from ud_proto.schema.model import AttributeDef, FacetDef
from ud_proto.schema.standard import OPENED_TO
from ud_proto.store.attribute_settings import AttributeSettings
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
            attributes=_by_name(_attribute(call.rights, a) for a in schema.attributes.values()),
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


def change_attribute_rights(call: Call) -> Response:
    """Hide an attribute, open it to users and groups, or make it self-service."""
    body: AttributeRightsRequest = call.body
    name = call.arguments[0]
    with call.transaction("attribute-rights") as tx:
        set_attribute_rights(tx, name, body.hidden, body.self_service, body.open_to, body.close_to)
    return json_reply(_attribute(call.rights, call.store.schema.attribute_named(name)))


def _by_name(items: Iterable[N]) -> list[N]:
    return sorted(items, key=lambda item: item.name.lower())


def _names(facets: Iterable[FacetDef]) -> list[str]:
    return [facet.name for facet in facets]


def _attribute(rights: Rights, attribute: AttributeDef) -> AttributeSummary:
    store = rights.store
    return AttributeSummary(
        id=attribute.id,
        name=attribute.name,
        syntax=attribute.syntax,
        single_valued=attribute.single_valued,
        matching="caseless" if attribute.caseless else "exact",
        aliases=list(attribute.aliases),
        legal_meta=sorted(attribute_name(store, key) for key in attribute.legal_meta),
        hidden=attribute.id in store.derived(AttributeSettings).hidden,
        withheld=attribute.id in rights.hidden,
        self_service=is_self_service(store, attribute),
        opened_to=sorted(_openings(rights, attribute), key=lambda opening: opening.path),
        may_be_hidden=attribute.policy.may_be_hidden,
        may_be_self_service=attribute.policy.may_be_self_service,
    )


def _openings(rights: Rights, attribute: AttributeDef) -> Iterator[Opening]:
    store = rights.store
    for atom in store.entries[attribute.id].references(store.ids[OPENED_TO]).values():
        principal = store.alive(atom.value or "")
        if principal is not None and rights.can_name(principal):
            expiry = expiry_text(lasts_until(store, atom))
            yield Opening(principal.id, store.tree.path(principal), expiry)


def _facet(store: Store, facet: FacetDef) -> FacetSummary:
    members = facet.attributes.items()
    return FacetSummary(
        facet.id,
        facet.name,
        _by_name(FacetMember(attribute_name(store, guid), required) for guid, required in members),
    )


def get_attribute_names(call: Call) -> Response:
    """Every name and alias of every attribute, stored or computed."""
    return json_reply(attribute_names(call.store.schema))


ROUTES: Final = (
    Route(
        "GET", "/api/schema/names", get_attribute_names, None, AttributeNames, access=Access.RIGHTS
    ),
    Route("GET", "/api/schema", get_schema, response=SchemaSummary, access=Access.RIGHTS),
    Route(
        "PATCH",
        "/api/schema/attributes/{name}",
        change_attribute_rights,
        AttributeRightsRequest,
        AttributeSummary,
        access=Access.ROOT_ADMIN,
    ),
)
