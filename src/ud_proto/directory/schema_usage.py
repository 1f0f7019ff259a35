"""The unused-delete rule: a definition can go only while nothing outside the delete uses it."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Final

from ud_proto.directory.surface import attached_facets, stranded
from ud_proto.errors import DefinitionInUse, FacetHasValues
from ud_proto.steps import Steps
from ud_proto.store.attribute_users import AttributeUsers
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store

MAX_BLOCKERS_NAMED: Final = 10

_STRUCTURAL_USES: Final = ("legalMeta", "attributes", "facets", "attachedFacets", "targetClass")


def prepare_to_delete(store: Store, doomed: Iterable[Entry | None]) -> Steps[None]:
    """Run it before the transaction, or the first delete of a definition holds up all others."""
    if any(entry and store.is_schema_object(entry) for entry in doomed):
        yield from store.derived(AttributeUsers).build()


def check_unused(store: Store, doomed: Collection[Entry]) -> None:
    """Raise DefinitionInUse or FacetHasValues, naming what is in the way."""
    leaving = {entry.id for entry in doomed}
    for entry in doomed:
        users = chain(_listers(store, entry), _holders(store, entry), _instances(store, entry))
        blockers = (f"{store.tree.path(e)} ({how})" for e, how in users if e.id not in leaving)
        if named := _some(blockers):
            raise DefinitionInUse(f"{entry.name} is in use by {named}")
    for entry in doomed:
        if named := _some(_stranded_by(store, entry, leaving)):
            raise FacetHasValues(f"only {entry.name} provides attributes in use by {named}")


def _some(blockers: Iterator[str]) -> str:
    first = list(islice(blockers, MAX_BLOCKERS_NAMED + 1))
    more = " and more" if len(first) > MAX_BLOCKERS_NAMED else ""
    return ", ".join(first[:MAX_BLOCKERS_NAMED]) + more


def _listers(store: Store, definition: Entry) -> Iterator[tuple[Entry, str]]:
    uses = {store.ids[name]: name for name in _STRUCTURAL_USES}
    for holder, attribute in store.back_references.holders(definition.id):
        if holder.stage is Stage.ALIVE and attribute in uses:
            yield holder, uses[attribute]


def _holders(store: Store, definition: Entry) -> Iterator[tuple[Entry, str]]:
    if definition.class_id != store.ids["attributeDefinition"]:
        return
    guid = definition.id
    for entry in store.derived(AttributeUsers).of(guid):
        if entry.stage is Stage.ALIVE:
            if entry.values(guid):
                yield entry, "a value"
            elif any(atom.meta and guid in atom.meta for atom in entry.atoms()):
                yield entry, "a meta key"


def _instances(store: Store, definition: Entry) -> Iterator[tuple[Entry, str]]:
    for entry in store.instances.get(definition.id, {}).values():
        if entry.stage is Stage.ALIVE:
            yield entry, "an instance"
        elif entry.stage is Stage.DELETED:
            yield entry, "a restorable instance"


def _stranded_by(store: Store, definition: Entry, leaving: Collection[str]) -> Iterator[str]:
    schema = store.schema
    if (extension := schema.extensions.get(definition.id)) is None:
        return
    kept = list(schema.classes[extension.target_class].own_facets)
    for other in schema.extensions.values():
        if other.target_class == extension.target_class and other.id not in leaving:
            kept += other.facets
    users = store.derived(AttributeUsers)
    provided = (guid for facet in extension.facets for guid in facet.attributes)
    for entry in dict.fromkeys(chain.from_iterable(map(users.of, provided))):
        if entry.stage is Stage.ALIVE and entry.class_id == extension.target_class:
            names = stranded(store, entry, extension.facets, kept + attached_facets(store, entry))
            if names and entry.id not in leaving:
                yield f"{store.tree.path(entry)} ({', '.join(names)})"
