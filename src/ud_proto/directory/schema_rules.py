"""What a local write may do in and around the schema subtree."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from ud_proto.errors import (
    InvalidName,
    InvalidSchemaPlacement,
    SchemaDefinitionImmutable,
    SchemaViolation,
)
from ud_proto.naming import check_definition_name, check_name, check_namespace_name, fold
from ud_proto.schema.ids import DEFINITION_CLASSES
from ud_proto.schema.model import ClassDef
from ud_proto.schema.standard import HIDDEN, NAMESPACE, SELF_SERVICE
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

_WORKS_BY_IT: Final = "names, sign-ins, rights or the schema depend on it"


def is_definition(store: Store, entry: Entry) -> bool:
    return store.is_schema_object(entry) and entry.class_id != store.ids["schemaNamespace"]


def check_definition_may_change(store: Store, entry: Entry, name: str) -> None:
    """Only an attribute's settings do, which say who can see it and set it."""
    written = store.schema.attributes_by_name.get(fold(name))
    if not (written and written.policy.is_setting and entry.id in store.schema.attributes):
        raise SchemaDefinitionImmutable("a definition can only be deleted and created again")


def check_settings(store: Store, entry: Entry) -> None:
    """For a definition whose settings have just been written."""
    if (definition := store.schema.attributes.get(entry.id)) is None:
        return
    name, policy = definition.name, definition.policy
    if entry.value(store.ids[HIDDEN]) == "true" and not policy.may_be_hidden:
        why = "it is a secret, which nobody can read" if policy.secret else _WORKS_BY_IT
        raise SchemaViolation(f"{name} cannot be hidden: {why}")
    if entry.value(store.ids[SELF_SERVICE]) == "true" and not policy.may_be_self_service:
        raise SchemaViolation(f"{name} cannot be self-service: {_WORKS_BY_IT}")


def in_schema_subtree(store: Store, entry: Entry) -> bool:
    return store.is_schema_object(entry) or entry.id == store.ids["/Configuration/Schema"]


def check_placement(store: Store, parent: Entry, name: str, definition: ClassDef) -> None:
    """Raise unless an object of this class may have this name under this parent."""
    check_name(name)
    if definition.name == "schemaNamespace":
        if parent.id != store.ids["/Configuration/Schema"]:
            raise InvalidSchemaPlacement("a namespace goes directly under /Configuration/Schema")
        check_namespace_name(name)
        if fold(name) == fold(NAMESPACE) and store.alive(store.ids[NAMESPACE]) is None:
            # In a bare domain, look-alike definitions would get Std's rules but not its secrecy.
            raise InvalidName(f"the namespace name {name!r} is reserved")
    elif definition.name in DEFINITION_CLASSES:
        if parent.class_id != store.ids["schemaNamespace"]:
            raise InvalidSchemaPlacement("a definition goes in a schemaNamespace")
        if parent.system:
            raise InvalidSchemaPlacement(f"the namespace {parent.name} is reserved")
        check_definition_name(name)
    elif in_schema_subtree(store, parent):
        raise InvalidSchemaPlacement("the schema subtree holds only namespaces and definitions")


@contextmanager
def trial_compile(store: Store) -> Iterator[None]:
    """Raise SchemaViolation if the writes inside put anything new in quarantine."""
    before = store.schema.quarantined
    yield
    for guid, refused in store.schema.quarantined.items():
        if guid not in before:
            raise SchemaViolation(f"{refused.name} does not compile: {refused.reason}")
