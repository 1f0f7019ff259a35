"""What the model holds, and what follows from it: the tree and the schema."""

from attrs import Factory, define, frozen

from ud_client.conformance.model.text import dn_value, fold
from ud_client.conformance.steps import Value

ATTRIBUTE, FACET, CLASS, EXTENSION = KINDS = (
    "attributeDefinition",
    "facetDefinition",
    "classDefinition",
    "classExtension",
)
NAMESPACE = "schemaNamespace"

Slot = tuple[str, str | None]
"""An attribute's GUID and a set key, which is None for a single-valued attribute."""


@frozen
class Definition:
    id: str
    kind: str
    name: str  # the wire name
    # An attribute's meta keys, a facet's attributes, or the facets of a class or an extension.
    members: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    syntax: str = ""
    single: bool = False
    matching: str = ""
    prefix: str | None = None
    instantiable: bool = True
    target_class: str | None = None

    @property
    def uses(self) -> set[str]:
        return {*self.members, *filter(None, [self.target_class])}

    def key(self, text: str) -> str:
        return fold(text) if self.matching == "caseless" else text

    def slot(self, text: str) -> Slot:
        return self.id, None if self.single else self.key(text)


@define
class Object:
    id: str
    parent: str | None
    name: str
    class_: Definition
    stage: str = "alive"
    values: dict[Slot, Value | None] = Factory(dict)  # None is an absence
    # How often each atom has been written. "existence" and "placement" are atoms too.
    writes: dict[Slot | str, int] = Factory(lambda: {"existence": 1, "placement": 1})
    revocations: dict[Slot | str, int] = Factory(dict)  # those of the writes that took access away
    erased: set[Slot] = Factory(set)  # named an object that was then shredded
    taken_with: tuple[str, ...] = ()  # all that its last delete took

    @property
    def alive(self) -> bool:
        return self.stage == "alive"

    def held(self, attribute: str) -> list[Value]:
        return [value for slot, value in self.values.items() if value and slot[0] == attribute]

    def attributes(self) -> set[str]:
        return {slot[0] for slot, value in self.values.items() if value}

    def count_write(self, atom: Slot | str, revokes: bool = False) -> None:
        self.writes[atom] = self.writes.get(atom, 0) + 1
        if revokes:
            self.revocations[atom] = self.revocations.get(atom, 0) + 1


@define
class Directory:
    """The scratch objects, their ancestors, and every definition."""

    definitions: dict[str, Definition]
    objects: dict[str, Object] = Factory(dict)
    schema_id: str | None = None

    def children(self, parent: str | None) -> list[Object]:
        found = [o for o in self.objects.values() if o.parent == parent and o.alive]
        return sorted(found, key=lambda child: fold(child.name))

    def name_holder(self, parent: str | None, name: str) -> Object | None:
        return next((o for o in self.children(parent) if fold(o.name) == fold(name)), None)

    def lineage(self, item: Object) -> list[Object]:
        """Leaf first, without the root."""
        return [item, *self.lineage(self.objects[item.parent])] if item.parent else []

    def subtree(self, top: Object) -> list[Object]:
        """Tombstones too."""
        return [item for item in self.objects.values() if top in self.lineage(item)]

    def path(self, item: Object) -> str:
        return "/" + "/".join(each.name for each in reversed(self.lineage(item)))

    def dn(self, item: Object) -> str:
        return ",".join(f"{o.class_.prefix}={dn_value(o.name)}" for o in self.lineage(item))

    def in_schema(self, item: Object) -> bool:
        return any(each.id == self.schema_id for each in self.lineage(item))

    def is_alive(self, guid: str) -> bool:
        return self.objects[guid].alive if guid in self.objects else guid in self.definitions

    def live(self, kind: str) -> list[Definition]:
        return [d for d in self.definitions.values() if d.kind == kind and self.is_alive(d.id)]

    def find(self, kind: str, name: str) -> Definition | None:
        return next((d for d in self.live(kind) if fold(d.name) == fold(name)), None)

    def base(self, name: str) -> Definition:
        return next(d for d in self.definitions.values() if d.name == name)

    def attached(self, item: Object) -> set[str]:
        return {value.text for value in item.held(self.base("attachedFacets").id)}

    def facets(self, class_: Definition, attached: set[str], without: str = "") -> set[str]:
        """``without`` leaves one extension out."""
        grafts = [e for e in self.live(EXTENSION) if e.target_class == class_.id]
        return {*class_.members, *attached}.union(*(e.members for e in grafts if e.id != without))

    def surface(self, class_: Definition, attached: set[str], without: str = "") -> set[str]:
        facets = self.facets(class_, attached, without)
        members = (self.definitions[facet].members for facet in facets)
        return {self.base("attachedFacets").id}.union(*members)
