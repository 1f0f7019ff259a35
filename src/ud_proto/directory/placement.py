"""Renames and moves. Each is one atom, whatever the object holds."""

from ud_proto.access.affected import at_stake
from ud_proto.access.import_marks import check_import_name
from ud_proto.access.writes import check_affected, check_destination, check_detach
from ud_proto.directory.lookup import writable_class
from ud_proto.directory.schema_rules import check_placement
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import (
    InvalidSchemaPlacement,
    NameInUse,
    RootIsProtected,
    SchemaDefinitionImmutable,
    SystemObjectProtected,
    TooLarge,
    WouldCreateCycle,
)
from ud_proto.merge import PLACEMENT, placement_value
from ud_proto.naming import MAX_TREE_DEPTH
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store


def move(
    tx: Transaction, entry: Entry, name: str | None = None, parent: Entry | None = None
) -> None:
    """Give an object a new name, a new parent or both. What is left out stays as it shows."""
    store, tree = tx.store, tx.store.tree
    if tx.limits:
        check_detach(tx.limits, entry)
    check_not_protected(entry)
    class_ = writable_class(store, entry)
    shown_under = tree.parent_id(entry) or ""
    parent = parent or store.entries.get(shown_under) or store.entries[store.state.domain_id]
    if tx.limits:
        check_destination(tx.limits, entry, parent)
        stays = entry.parent == parent.id and name in (None, entry.name)
        if not stays or entry.id in tree.displaced:
            # A rename changes all their DNs too.
            check_affected(tx.limits, at_stake(tx.limits, entry))
        if not stays:
            check_import_name(tx.limits, entry)
    writable_class(store, parent)
    name = entry.name if name is None else name
    if store.is_schema_object(entry):
        if parent.id != shown_under and entry.id not in tree.displaced:
            if class_.name != "schemaNamespace":
                raise SchemaDefinitionImmutable("a definition cannot be moved")
            raise InvalidSchemaPlacement("nothing moves out of the schema subtree")
        # A repair is the exception, or the values under its loser would stay out of reach.
        if entry.id not in tree.conflicted and entry.id not in tree.displaced:
            raise SchemaDefinitionImmutable("renaming would change wire names that are in use")
    check_placement(store, parent, name, class_)
    if entry in tree.lineage(parent):
        raise WouldCreateCycle("an object cannot move under itself or its descendants")
    if tree.depth(parent) >= tree.depth(entry):
        check_depth(store, parent, tree.height(entry))
    if (entry.parent, entry.name) != (parent.id, name) or entry.id in tree.displaced:
        check_name_free(store, parent.id, name, entry)
        topmost = next((step for step in tree.lineage(parent) if step.id in tree.displaced), None)
        place(tx, entry, parent.id, name)
        if topmost is not None and entry.id in tree.displaced:
            # It is now the newest move of a loop that was broken elsewhere. Keep that break.
            place(tx, topmost, tree.lost_and_found, topmost.name)


def place(tx: Transaction, entry: Entry, parent_id: str, name: str) -> None:
    value = placement_value(parent_id, name)
    tx.write(entry, [tx.structural_atom(PLACEMENT, value, entry.structural(PLACEMENT))])


def check_not_protected(entry: Entry) -> None:
    if entry.parent is None:
        raise RootIsProtected("the root cannot be deleted, renamed or moved")
    if entry.system:
        raise SystemObjectProtected(f"{entry.name} is a system object")


def check_name_free(store: Store, parent_id: str, name: str, mover: Entry | None = None) -> None:
    holder = store.tree.child(parent_id, name)
    if holder is not None and holder is not mover:
        raise NameInUse(f"a sibling is already named {name!r}")


def check_depth(store: Store, parent: Entry, height: int = 0) -> None:
    """For a new child of ``parent`` that brings ``height`` more levels with it."""
    if store.tree.depth(parent) + 1 + height > MAX_TREE_DEPTH:
        raise TooLarge(f"the tree is at most {MAX_TREE_DEPTH} levels deep")
