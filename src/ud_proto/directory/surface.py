"""An object's surface: its class's facets, those grafted on the class, and those attached."""

from collections.abc import Iterable, Sequence

from ud_proto.naming import fold
from ud_proto.schema.model import FacetDef
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store


def attached_facets(store: Store, entry: Entry) -> list[FacetDef]:
    known = store.schema.facets
    atoms = entry.references(store.ids["attachedFacets"]).values()
    return [known[atom.value] for atom in atoms if atom.value in known]


def facets_of(store: Store, entry: Entry) -> Sequence[FacetDef]:
    """In name order. A ghost has only those attached to it."""
    definition = store.schema.classes.get(entry.class_id)
    facets = definition.facets if definition else ()
    if entry.has_loose and (attached := attached_facets(store, entry)):
        return sorted({*facets, *attached}, key=lambda facet: fold(facet.name))
    return facets


def only_provided_by(lost: Iterable[FacetDef], kept: Iterable[FacetDef]) -> set[str]:
    """The GUIDs of the attributes that leave a surface with these facets."""
    provided = {guid for facet in lost for guid in facet.attributes}
    return provided.difference(*(facet.attributes for facet in kept))


def stranded(
    store: Store, entry: Entry, lost: Iterable[FacetDef], kept: Iterable[FacetDef]
) -> list[str]:
    """The names of the attributes that hold values and that only the lost facets provide."""
    return sorted(
        store.schema.attributes[guid].name
        for guid in only_provided_by(lost, kept)
        if entry.may_mention(guid.encode()) and entry.values(guid)
    )
