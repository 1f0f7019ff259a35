"""Making an object as described, and writing only what differs."""

from collections.abc import Sequence
from typing import Literal

from ud_proto.access.work_meter import charge
from ud_proto.access.writes import check_attribute, require
from ud_proto.directory.attributes import edit_values, put_values
from ud_proto.directory.creation import Attributes
from ud_proto.directory.idempotency import create_once
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import GivenValue, canonical, check_values, writable_attribute
from ud_proto.errors import AttributeNotPermitted, DuplicateValue, NameInUse
from ud_proto.schema.levels import Level
from ud_proto.store.entry import Entry

Outcome = Literal["created", "updated", "unchanged"]


def ensure(
    tx: Transaction, key: str | None, parent: Entry, name: str, class_name: str, given: Attributes
) -> tuple[Entry, Outcome]:
    """Unlike other writes it repeats no revocation, so that it can run in a loop."""
    store, written = tx.store, len(tx.frame.effects)
    if (entry := store.tree.child(parent.id, name)) is None:
        return create_once(tx, key, parent, name, class_name, given), "created"
    if tx.limits:
        require(tx.limits, Level.READ, entry)
    if entry.class_id != store.schema.class_named(class_name).id:
        raise NameInUse(f"a sibling of another class is already named {name!r}")
    ids = {held: store.schema.attribute_named(held).id for held in given}
    if len({*ids.values()}) < len(ids):
        raise DuplicateValue("an attribute was given twice")
    # Facets first, since they may provide the others.
    for attribute in sorted(given, key=lambda held: ids[held] != store.ids["attachedFacets"]):
        _ensure_values(tx, entry, attribute, given[attribute])
    return entry, "unchanged" if len(tx.frame.effects) == written else "updated"


def _ensure_values(tx: Transaction, entry: Entry, name: str, values: Sequence[GivenValue]) -> None:
    if tx.limits:  # before comparing, or the outcome would tell of a hidden value
        check_attribute(tx.limits, entry, tx.store.schema.attribute_named(name))
    definition = writable_attribute(tx.store, name)
    if definition.policy.secret:
        if not values:
            raise AttributeNotPermitted(f"{definition.name} is a secret, and cannot be compared")
        edit_values(tx, entry, name, values)  # which sets only a first one
        return
    slots = entry.slots(definition.id)
    if tx.limits:
        charge(tx.store, len(slots))
    wanted = check_values(tx.store, definition, values, slots.get, tx.limits)
    held = {key: (atom.value, atom.meta) for key, atom in slots.items() if atom.value is not None}
    if held == wanted:
        return
    if definition.single_valued:
        put_values(tx, entry, name, values)
        return
    keys = (definition.set_key(canonical(definition, value.value)) for value in values)
    added = [value for key, value in zip(keys, values, strict=True) if held.get(key) != wanted[key]]
    edit_values(tx, entry, name, added, [held[key][0] for key in held if key not in wanted])
