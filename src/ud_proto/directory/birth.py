"""The birth of a domain: its system objects, its schema and its first machine, in one frame."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from ud_proto.clock import Entropy, Now
from ud_proto.directory.attributes import put_values
from ud_proto.directory.creation import create
from ud_proto.directory.node import Node, empty_store
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, Meta, placement_value
from ud_proto.naming import DEFAULT_LDAP_SUFFIX, fold, new_guid
from ud_proto.schema import builtin
from ud_proto.schema.base import BASE
from ud_proto.schema.standard import LDAP_SUFFIX, NAMESPACE, STANDARD
from ud_proto.store.effects import Change
from ud_proto.store.store import Store

_SCHEMA: Final = "/Configuration/Schema"
_CONTAINERS: Final = {
    "/Configuration": "configuration",
    _SCHEMA: "organizationalUnit",
    "/LostAndFound": "organizationalUnit",
    "/Domain Controllers": "organizationalUnit",
}
_BASE_ATTRIBUTES: Final = {d.name: d for d in BASE if isinstance(d, builtin.Attribute)}

_Fact = tuple[str, str, Meta | None]
"""A base attribute's name, a value and its metadata."""


def first_store(entropy: Entropy) -> Store:
    """The empty store of a new domain's first node. Boot it, then call ``create_domain``."""
    store = empty_store(new_guid(entropy(16)), new_guid(entropy(16)), entropy)
    store.state.joined = True
    return store


def create_domain(
    node: Node,
    now: Now,
    *,
    machine_name: str,
    addresses: Sequence[str] = (),
    machine_key: str | None = None,
    ldap_suffix: str = DEFAULT_LDAP_SUFFIX,
    bare: bool = False,
) -> None:
    """``bare`` leaves out the ``Std`` namespace. Raises InvalidName or SyntaxViolation."""
    store = node.store
    with node.transaction(now, action="create-domain") as tx:
        _write(tx, "/", "domainRoot", None, "", ())
        for path, class_name in _CONTAINERS.items():
            parent, _, name = path.rpartition("/")
            _write(tx, path, class_name, parent or "/", name, ())
        for definition in BASE:
            _define(tx, definition, _SCHEMA)
        if not bare:
            _write(tx, NAMESPACE, "schemaNamespace", _SCHEMA, NAMESPACE, ())
            for definition in STANDARD:
                _define(tx, definition, NAMESPACE)
            configuration = store.entries[store.ids["/Configuration"]]
            put_values(tx, configuration, LDAP_SUFFIX, [Value(ldap_suffix)])
        machine = {
            "networkAddress": [Value(address) for address in addresses],
            "machineKey": [Value(machine_key)] if machine_key else [],
        }
        controllers = store.entries[store.ids["/Domain Controllers"]]
        create(tx, controllers, machine_name, "computer", machine, store.state.machine_id)


def _define(tx: Transaction, definition: builtin.Definition, parent: str) -> None:
    class_name = {
        builtin.Attribute: "attributeDefinition",
        builtin.Facet: "facetDefinition",
        builtin.Class: "classDefinition",
        builtin.Extension: "classExtension",
    }[type(definition)]
    facts = [("lifecycle", "active", None), ("system", "true", None), *_facts(tx.store, definition)]
    _write(tx, definition.name, class_name, parent, definition.name.rpartition("-")[2], facts)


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


def _write(
    tx: Transaction,
    label: str,
    class_name: str,
    parent: str | None,
    name: str,
    facts: Iterable[_Fact],
) -> None:
    """Write a system object directly, since there is no schema yet to check it against."""
    ids = tx.store.ids
    atoms = [
        tx.structural_atom(EXISTENCE, "alive", None),
        tx.structural_atom(PLACEMENT, placement_value(parent and ids[parent], name), None),
    ]
    for attribute, value, meta in facts:
        shape = _BASE_ATTRIBUTES[attribute]
        key = (fold(value) if shape.caseless else value) if shape.multi else None
        reference = shape.syntax == "reference"
        atoms.append(Atom(ids[attribute], key, value, meta, reference, 1, tx.at_us, tx.origin))
    tx.write_change(Change(ids[label], ids[class_name], True, tx.at_us, atoms))
