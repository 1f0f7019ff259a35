"""Writing the objects that the engine itself makes, with no schema to check them against."""

from collections.abc import Iterable, Iterator
from typing import Final

from ud_proto.directory.transaction import Transaction
from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, Meta, placement_value
from ud_proto.naming import fold
from ud_proto.schema import builtin
from ud_proto.schema.base import BASE
from ud_proto.store.effects import Change
from ud_proto.store.store import Store

_BASE_ATTRIBUTES: Final = {d.name: d for d in BASE if isinstance(d, builtin.Attribute)}
_DEFINITION_CLASSES: Final = {
    builtin.Attribute: "attributeDefinition",
    builtin.Facet: "facetDefinition",
    builtin.Class: "classDefinition",
    builtin.Extension: "classExtension",
}

_Fact = tuple[str, str, Meta | None]
"""A base attribute's name, a value and its metadata."""


def ensure_definition(
    tx: Transaction, definition: builtin.Definition, parent: str, at_us: int
) -> None:
    """Write what the store lacks of a built-in definition."""
    facts = [("lifecycle", "active", None), ("system", "true", None), *_facts(tx.store, definition)]
    class_name, name = _DEFINITION_CLASSES[type(definition)], definition.name.rpartition("-")[2]
    ensure_system_object(tx, definition.name, class_name, parent, name, at_us, facts)


def ensure_system_object(
    tx: Transaction,
    label: str,
    class_name: str,
    parent: str | None,
    name: str,
    at_us: int,
    facts: Iterable[_Fact] = (),
) -> None:
    """Fill the object's empty slots, and overwrite none. ``label`` gives its GUID."""
    ids = tx.store.ids
    entry = tx.store.entries.get(ids[label])
    if entry is not None and not entry.system:
        return  # an import chose this GUID before it was ours, and its object is kept
    held = {atom.slot for atom in entry.atoms()} if entry else set()
    atoms = []

    def fill(guid: str, key: str | None, value: str, meta: Meta | None, reference: bool) -> None:
        if (guid, key) not in held:
            atoms.append(Atom(guid, key, value, meta, reference, 1, at_us, tx.origin))

    fill(EXISTENCE, None, "alive", None, False)
    fill(PLACEMENT, None, placement_value(parent and ids[parent], name), None, False)
    for attribute, value, meta in facts:
        shape = _BASE_ATTRIBUTES[attribute]
        key = (fold(value) if shape.caseless else value) if shape.multi else None
        fill(ids[attribute], key, value, meta, shape.syntax == "reference")
    created_us = entry.created_us if entry else at_us
    tx.write_change(Change(ids[label], ids[class_name], True, created_us, atoms))


def _facts(store: Store, definition: builtin.Definition) -> Iterator[_Fact]:
    ids = store.ids
    match definition:
        case builtin.Attribute():
            yield "syntax", definition.syntax, None
            yield "singleValued", "false" if definition.multi else "true", None
            yield "matching", "caseless" if definition.caseless else "exact", None
            yield from (("aliases", alias, None) for alias in definition.aliases)
            yield from (("legalMeta", ids[key], None) for key in definition.legal_meta)
        case builtin.Facet():
            yield from (("attributes", ids[name], None) for name in definition.optional)
            for name in definition.required:
                yield "attributes", ids[name], {ids["required"]: ["true"]}
        case builtin.Class():
            yield from (("facets", ids[name], None) for name in definition.facets)
            if definition.dn_prefix:
                yield "dnPrefix", definition.dn_prefix, None
            if not definition.instantiable:
                yield "instantiable", "false", None
        case builtin.Extension():
            yield "targetClass", ids[definition.target_class], None
            yield from (("facets", ids[name], None) for name in definition.facets)
