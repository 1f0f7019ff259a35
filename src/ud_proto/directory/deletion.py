"""Delete, restore and shred."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial

from ud_proto.access.policy_escapes import check_groups_deleted
from ud_proto.access.uniqueness import check_restored
from ud_proto.access.writes import check_affected, check_detach, refuse_delegate, require
from ud_proto.directory.lookup import known_class
from ud_proto.directory.own_machine import check_spares_own_machine
from ud_proto.directory.placement import check_depth, check_not_protected, place
from ud_proto.directory.revocations import can_act, revocations_win
from ud_proto.directory.schema_races import class_is_gone
from ud_proto.directory.schema_rules import check_placement, trial_compile
from ud_proto.directory.schema_usage import check_unused
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import AlreadyDeleted, NameInUse, NotRestorable, SchemaDefinitionImmutable
from ud_proto.merge import EXISTENCE, LATCH, Atom, recertified
from ud_proto.schema.levels import Level
from ud_proto.store.ageing import Ageing
from ud_proto.store.effects import Revival
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store


def delete(tx: Transaction, top: Entry) -> None:
    """Make restorable tombstones of an object and all that shows beneath it."""
    store = tx.store
    if tx.limits:
        check_detach(tx.limits, top)
    check_not_protected(top)
    if top.stage is not Stage.ALIVE:
        refusal = AlreadyDeleted(f"{top.id} is {top.stage}")
        tx.record_and_refuse(partial(_delete_again, tx, top), refusal)
    if not class_is_gone(store, top):
        known_class(store, top)
    doomed = store.tree.subtree(top)
    if tx.limits:
        check_affected(tx.limits, doomed)
        check_groups_deleted(tx.limits, doomed)
    check_spares_own_machine(store, doomed)
    _check_schema_unused(store, doomed)
    if top.id in store.tree.displaced:
        # Its stored parent is dead or is about to be, and a restore needs a live one.
        place(tx, top, store.tree.lost_and_found, top.name)
    # Leaves first, so that none is ever an orphan.
    tx.write_each(doomed[::-1], partial(_write_tombstone, tx, _unused_time(tx, doomed)))


def restore(tx: Transaction, top: Entry, subtree: bool = False, name: str | None = None) -> None:
    """Bring back one tombstone, or with ``subtree`` all beneath it that the same delete took.

    ``name`` replaces its own, which another object may have taken.
    """
    store, path = tx.store, tx.store.tree.path
    if tx.limits:
        check_detach(tx.limits, top)
    ageing = Ageing(store, tx.at_us, tx.frame.running_us)
    if top.stage is not Stage.DELETED:
        raise NotRestorable(f"{top.id} is {top.stage}, not deleted")
    if ageing.effective_stage(top) is not Stage.DELETED:
        raise NotRestorable(f"{path(top)} was deleted longer ago than timeUntilShred")
    if (parent := store.alive(top.parent or "")) is None:
        dead = store.entries.get(top.parent or "")
        which = path(dead) if dead and dead.name else top.parent
        raise NotRestorable(
            f"the parent of {top.name!r}, {which}, is not alive; restore that first"
        )
    class_ = known_class(store, top)
    if name is not None and name != top.name:
        if store.is_schema_object(top):
            raise SchemaDefinitionImmutable("renaming would change wire names that are in use")
        check_placement(store, parent, name, class_)
        place(tx, top, parent.id, name)
    if (holder := store.tree.child(parent.id, top.name)) is not None:
        raise NameInUse(
            f"{top.name!r} cannot be restored, since {path(holder)} has that name now. "
            "Restore it under another name, or rename that"
        )
    restored = deleted_together(store, top) if subtree else [top]
    with trial_compile(store) if store.is_schema_object(top) else nullcontext():
        tx.write_each(restored, partial(_revive, tx))
    check_depth(store, parent, store.tree.height(top))  # the parent may have moved down since
    if tx.limits:
        # Only now do their memberships count again, and orphans have come home beneath them.
        check_affected(tx.limits, store.tree.subtree(top))
    check_restored(store, restored, tx.limits.can_read if tx.limits else lambda _: True)


def shred(tx: Transaction, top: Entry) -> None:
    """Erase an object and everything beneath it, tombstones included, for good."""
    store = tx.store
    if tx.limits:
        require(tx.limits, Level.READ, top)
        raise refuse_delegate("a shred")
    check_not_protected(top)
    if top.id in store.latched:
        raise AlreadyDeleted(f"{top.id} is already shredded")
    doomed = list(shred_scope(store, top))
    if tx.last_admin:
        tx.last_admin.check(tx.at_us, {entry.id for entry in doomed})
    check_spares_own_machine(store, doomed)
    _check_schema_unused(store, doomed)
    for entry in reversed(doomed):
        latch = tx.structural_atom(LATCH, "", None)
        tx.write(entry, [_existence(tx, entry, "shredded"), latch])


def deleted_together(store: Store, top: Entry) -> list[Entry]:
    """A tombstone and those beneath it that fell with it, parents first."""
    at_us = top.structural(EXISTENCE).at_us
    found = [top]
    for entry in found:
        found += [
            child
            for child in store.tree.stored_children(entry.id)
            if child.stage is Stage.DELETED
            and child is not top
            and child.structural(EXISTENCE).at_us == at_us
        ]
    return found


def shred_scope(store: Store, top: Entry) -> Iterator[Entry]:
    """What a shred takes, parents first. Orphans have left the subtree, and are spared."""
    tree, found = store.tree, [top]
    for entry in found:
        if entry.stage is Stage.ALIVE and tree.has_children(entry):
            found += tree.children_by_name(entry.id).values()
        if store.dead and (children := tree.stored_children(entry.id)):
            found += [child for child in children if child.id in store.dead and child is not top]
        if entry.id not in store.latched:
            yield entry


def _unused_time(tx: Transaction, doomed: list[Entry]) -> int:
    """Its time is all that tells a delete from an earlier one beneath it, even in one batch."""
    store, at_us = tx.store, tx.at_us
    used = {
        child.structural(EXISTENCE).at_us
        for entry in (doomed if store.dead else ())
        for child in store.tree.stored_children(entry.id)
        if child.stage is Stage.DELETED
    }
    while at_us in used:
        at_us += 1
    return at_us


def _delete_again(tx: Transaction, entry: Entry) -> None:
    """To beat a restore that has not arrived."""
    store = tx.store
    restorable = Ageing(store, tx.at_us, tx.frame.running_us).restorable_for_us(entry)
    if restorable and can_act(store, entry) and revocations_win(store):
        if tx.limits:
            check_affected(tx.limits, [entry])
        # With the time that it has, it stays part of that delete.
        _write_tombstone(tx, entry.structural(EXISTENCE).at_us, entry)


def _write_tombstone(tx: Transaction, at_us: int, entry: Entry) -> None:
    tombstone = _existence(tx, entry, "deleted")
    tombstone.at_us = at_us
    tx.write(entry, [tombstone])


def _revive(tx: Transaction, entry: Entry) -> None:
    """Its other atoms are certified again, to reach the peers that have hardened them away."""
    revived = _existence(tx, entry, "alive")
    if entry.may_hold_absences:
        others = [atom for atom in entry.atoms() if atom.attribute != EXISTENCE]
        tx.write(entry, [revived, *(recertified(atom, tx.origin) for atom in others)])
    else:
        tx.write_change(
            Revival(entry.id, entry.class_id, entry.system, entry.created_us, [revived])
        )


def _existence(tx: Transaction, entry: Entry, value: str) -> Atom:
    atom = tx.structural_atom(EXISTENCE, value, entry.structural(EXISTENCE))
    if value != "alive" and can_act(tx.store, entry):
        tx.make_revocation(atom)
    return atom


def _check_schema_unused(store: Store, doomed: list[Entry]) -> None:
    if store.is_schema_object(doomed[0]):
        check_unused(store, [entry for entry in doomed if entry.stage is Stage.ALIVE])
