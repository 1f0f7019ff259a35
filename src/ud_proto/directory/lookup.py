"""Finding the object that a caller means. What its ``rights`` cannot read is not found."""

from typing import Final

from ud_proto.access.rights import Rights
from ud_proto.errors import AlreadyDeleted, BadObjectId, GhostObject, NoRoot, NoSuchObject, NotReady
from ud_proto.naming import escape_dn_value, parse_guid, split_path
from ud_proto.schema.model import ClassDef
from ud_proto.store.entry import ALIVE, Entry, Stage
from ud_proto.store.store import Store

_INCOMPLETE: Final = Stage.INCOMPLETE  # as for ``ALIVE``


def root(store: Store) -> Entry:
    if (entry := store.alive(store.state.domain_id)) is None:
        raise NoRoot("this node has not received its first sync")
    return entry


def check_joined(store: Store) -> None:
    """Raises unless this node has joined its domain, and has not been cut off from it since.

    Part of a directory would say that users have left, or miss that one is disabled.
    """
    if not store.state.joined:
        root(store)
        raise NotReady("this node has not finished its first sync")
    if store.state.cut_off:
        check_not_cut_off(store)


def check_not_cut_off(store: Store) -> None:
    """Strangers hear this too, so it names no machine."""
    if (cut_off := store.state.cut_off) is not None and not cut_off.released:
        raise NotReady(
            f"this node is cut off from its domain ({cut_off.cause}), so use another. "
            "With its admin token, `ud alarms` says how to get it back"
        )


def by_id(store: Store, text: str, rights: Rights | None = None) -> Entry:
    """An object in any stage. Raises BadObjectId, NoSuchObject or NoRoot."""
    entry = store.entries.get(text)
    if entry is None:
        if (guid := parse_guid(text)) is None:
            raise BadObjectId(f"{text[:100]!r} is not a GUID")
        entry = store.entries.get(guid)
    if entry is None or entry.stage is _INCOMPLETE or (rights and not rights.can_read(entry)):
        root(store)
        raise NoSuchObject(f"no object has the GUID {text}")
    return entry


def by_path(store: Store, path: str, rights: Rights | None = None) -> Entry:
    """A live object. Raises NoSuchObject or NoRoot."""
    entry: Entry | None = root(store)
    for name in split_path(path):
        entry = entry and store.tree.child(entry.id, name)
    if entry is None or (rights and not rights.can_read(entry)):
        raise NoSuchObject(f"no object has the path {path[:1000]!r}")
    return entry


def by_id_or_path(store: Store, text: str, rights: Rights | None = None) -> Entry:
    return (by_path if text.startswith("/") else by_id)(store, text, rights)


def writable_class(store: Store, entry: Entry) -> ClassDef:
    """The class of an object that takes local writes. Raises AlreadyDeleted or GhostObject."""
    if entry.stage is not ALIVE:
        raise AlreadyDeleted(f"{entry.id} is {entry.stage}")
    return known_class(store, entry)


def known_class(store: Store, entry: Entry) -> ClassDef:
    if (definition := store.schema.classes.get(entry.class_id)) is None:
        raise GhostObject(f"the class of {entry.id} is not in this node's schema yet")
    return definition


def distinguished_name(store: Store, entry: Entry) -> str:
    """A ghost has no known prefix, and takes the untyped ``x``."""
    tree, classes = store.tree, store.schema.classes
    parts = []
    for step in tree.lineage(entry):
        if step.parent:
            definition = classes.get(step.class_id)
            prefix = (definition and definition.dn_prefix) or "x"
            parts.append(f"{prefix}={escape_dn_value(tree.name(step) or step.id)}")
    return ",".join(parts)
