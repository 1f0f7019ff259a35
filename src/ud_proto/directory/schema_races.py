"""What is left when one node takes a definition away while another starts to use it.

Like the tree's repairs these are a view of the atoms, so every node lists the same ones.
"""

from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from ud_proto.directory.surface import attached_facets
from ud_proto.merge import EXISTENCE, STRUCTURAL, Atom, knows_write
from ud_proto.steps import PAUSE, Steps, slices
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.lazy_index import LazyIndex
from ud_proto.store.secrets import is_secret_attribute
from ud_proto.store.store import Store

# About 10 ms.
_ENTRIES_PER_SLICE: Final = 1000


class SchemaRace(NamedTuple):
    kind: str
    entry: Entry
    advice: str


class UsesByClass(LazyIndex):
    """Derived from a store: the attributes and meta keys that each class's objects have held."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.attributes: dict[str, set[str]] = {}
        self.meta_keys: dict[str, set[str]] = {}
        store.observers.append(self._observe)

    def _take(self, entry: Entry) -> None:
        self._observe(entry, (), entry.atoms())

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        attributes = self.attributes.setdefault(entry.class_id, set())
        for atom in added:
            attributes.add(atom.attribute)
            if atom.meta:
                self.meta_keys.setdefault(entry.class_id, set()).update(atom.meta)


def schema_races(store: Store) -> Steps[list[SchemaRace]]:
    """It reads only the objects of classes that can have one."""
    uses, found = store.derived(UsesByClass), []
    yield from uses.build()
    for class_id in list(uses.attributes):
        class_ = store.schema.classes.get(class_id)
        unusual = uses.attributes[class_id] - STRUCTURAL - (class_.surface if class_ else set())
        keys = uses.meta_keys.get(class_id, set()) - store.schema.attributes.keys()
        if class_ is None or unusual or keys:
            instances = list(store.instances.get(class_id, {}).values())
            for entries in slices(instances, _ENTRIES_PER_SLICE):
                found += [race for entry in entries for race in _races(store, entry, unusual, keys)]
                yield PAUSE
    return found


def class_is_gone(store: Store, entry: Entry) -> bool:
    """Whether it is a ghost whose class is not merely on its way."""
    return entry.class_id not in store.schema.classes and _has_arrived(
        store, entry.class_id, entry.structural(EXISTENCE)
    )


def undefined_values(store: Store, entry: Entry, attribute: str) -> list[Atom]:
    """The entry's values of an attribute, given by GUID, that has left the schema."""
    if attribute in store.schema.attributes or attribute in STRUCTURAL:
        return []
    atoms = entry.slots(attribute).values()
    present = [a for a in atoms if a.value is not None and _has_arrived(store, attribute, a)]
    return present if present and not is_secret_attribute(store, attribute) else []


def _has_arrived(store: Store, definition_id: str, use: Atom) -> bool:
    definition = store.entries.get(definition_id)
    if definition is not None and definition.stage is not Stage.INCOMPLETE:
        return True
    # The vector vouches for all that the writer had, so then it has been purged.
    return knows_write(store.state.vector(), use)


def _races(store: Store, entry: Entry, unusual: set[str], keys: set[str]) -> Iterator[SchemaRace]:
    if entry.stage is not Stage.ALIVE or entry.system:
        return
    if entry.class_id not in store.schema.classes:
        if class_is_gone(store, entry):
            advice = f"its class {_fate(store, entry.class_id)} delete this"
            yield SchemaRace("undefined-class", entry, advice)
        return
    provided = {guid for facet in attached_facets(store, entry) for guid in facet.attributes}
    for guid in sorted(unusual - provided - {store.ids["attachedFacets"]}):
        if not (entry.may_mention(guid.encode()) and entry.values(guid)):
            continue
        if undefined_values(store, entry, guid):
            advice = f"its attribute {_fate(store, guid)} clear it by that GUID"
            yield SchemaRace("undefined-attribute", entry, advice)
        elif (definition := store.schema.attributes.get(guid)) and not (
            definition.policy.secret or store.is_schema_object(entry)
        ):
            advice = (
                f"no facet provides its {definition.name}: put that on its class with "
                "`ud schema define`, attach a facet, or clear the attribute"
            )
            yield SchemaRace("attribute-not-permitted", entry, advice)
    atoms = entry.atoms() if keys else ()
    used = {k for a in atoms for k in a.meta or () if k in keys and _has_arrived(store, k, a)}
    for guid in sorted(used):
        advice = f"a value's meta key {_fate(store, guid)} write the value again without it"
        yield SchemaRace("undefined-attribute", entry, advice)


def _fate(store: Store, guid: str) -> str:
    """What became of a definition, and how to get it back, up to the other way out."""
    if refused := store.schema.quarantined.get(guid):
        return f"{refused.name} ({guid}) is quarantined, since {refused.reason}: mend that, or"
    definition = store.entries.get(guid)
    if definition is not None and definition.stage is Stage.DELETED:
        return f"{definition.name} ({guid}) is deleted: restore that, or"
    return f"{guid} is gone for good:"
