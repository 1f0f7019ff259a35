"""The birth of a domain: its system objects, its schema and its first machine, in one frame."""

from collections.abc import Sequence
from typing import Final

from ud_proto.clock import Entropy, Now
from ud_proto.directory.attributes import put_values
from ud_proto.directory.built_ins import install_built_ins
from ud_proto.directory.creation import create
from ud_proto.directory.node import Node, empty_store
from ud_proto.directory.system_objects import ensure_definition, ensure_system_object
from ud_proto.directory.values import Value
from ud_proto.naming import DEFAULT_LDAP_SUFFIX, new_guid
from ud_proto.schema.base import BASE
from ud_proto.schema.standard import LDAP_SUFFIX, NAMESPACE
from ud_proto.store.store import Store

_SCHEMA: Final = "/Configuration/Schema"
_CONTAINERS: Final = {
    "/Configuration": "configuration",
    _SCHEMA: "organizationalUnit",
    "/LostAndFound": "organizationalUnit",
    "/Domain Controllers": "organizationalUnit",
}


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
        ensure_system_object(tx, "/", "domainRoot", None, "", tx.at_us)
        for path, class_name in _CONTAINERS.items():
            parent, _, name = path.rpartition("/")
            ensure_system_object(tx, path, class_name, parent or "/", name, tx.at_us)
        for definition in BASE:
            ensure_definition(tx, definition, _SCHEMA, tx.at_us)
        if not bare:
            ensure_system_object(tx, NAMESPACE, "schemaNamespace", _SCHEMA, NAMESPACE, tx.at_us)
            install_built_ins(tx)
            configuration = store.entries[store.ids["/Configuration"]]
            put_values(tx, configuration, LDAP_SUFFIX, [Value(ldap_suffix)])
        machine = {
            "networkAddress": [Value(address) for address in addresses],
            "machineKey": [Value(machine_key)] if machine_key else [],
        }
        controllers = store.entries[store.ids["/Domain Controllers"]]
        create(tx, controllers, machine_name, "computer", machine, store.state.machine_id)
