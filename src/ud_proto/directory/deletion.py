"""Delete, restore and shred.

Each has a form that pauses between slices of its work, for a ``LargeWrite``.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import chain, count, islice, repeat
from math import ceil
from typing import Final, NamedTuple

from ud_proto.access.account_status import is_disabled
from ud_proto.access.former_groups import escapes_rules_of, former_groups
from ud_proto.access.import_marks import check_import_name, check_restored_keys
from ud_proto.access.policy_escapes import check_groups_deleted
from ud_proto.access.uniqueness import check_restored
from ud_proto.access.writes import check_affected, check_detach, refuse_delegate, require
from ud_proto.directory.attributes import put_values
from ud_proto.directory.lookup import known_class
from ud_proto.directory.own_machine import check_spares_own_machine
from ud_proto.directory.placement import check_depth, check_not_protected, place
from ud_proto.directory.revocations import can_act, revocations_win
from ud_proto.directory.schema_races import class_is_gone
from ud_proto.directory.schema_rules import check_placement, trial_compile
from ud_proto.directory.schema_usage import check_unused
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.errors import AlreadyDeleted, NameInUse, NotRestorable, SchemaDefinitionImmutable
from ud_proto.merge import EXISTENCE, LATCH, Atom, recertified
from ud_proto.schema.levels import Level
from ud_proto.schema.standard import DISABLED
from ud_proto.steps import PAUSE, Steps, finish, slices
from ud_proto.store.ageing import Ageing
from ud_proto.store.curtain import Curtain
from ud_proto.store.effects import Revival
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store

# Each about 20 ms.
_WRITTEN_PER_SLICE: Final = 500
_READ_PER_SLICE: Final = 4000
# The curtain moves after each slice, at a cost that grows with the subtree.
_MAX_SLICES: Final = 200


def delete(tx: Transaction, top: Entry) -> None:
    """Make restorable tombstones of an object and all that shows beneath it."""
    finish(deleting(tx, top, None))


def restore(tx: Transaction, top: Entry, subtree: bool = False, name: str | None = None) -> None:
    """Bring back one tombstone, or with ``subtree`` all beneath it that the same delete took.

    ``name`` replaces its own, which another object may have taken. An account that has lost a
    sign-in policy meanwhile comes back disabled.
    """
    finish(restoring(tx, top, None, subtree, name))


def disable_if_freed(tx: Transaction, account: Entry, groups: Collection[str]) -> None:
    """``groups`` are its former ones, whose rules its password must not outlive."""
    if escapes_rules_of(tx.store, account, groups, tx.at_us) and not is_disabled(tx.store, account):
        put_values(tx, account, DISABLED, [Value("true")])


def shred(tx: Transaction, top: Entry) -> None:
    """Erase an object and everything beneath it, tombstones included, for good."""
    finish(shredding(tx, top, None))


class CheckedDelete(NamedTuple):
    doomed: list[Entry]  # the top first
    at_us: int


def deleting(tx: Transaction, top: Entry, curtain: Curtain | None) -> Steps[None]:
    checked = yield from checking_delete(tx, top)
    if curtain:
        yield PAUSE
    yield from writing_deletes(tx, [checked], curtain)


def checking_delete(tx: Transaction, top: Entry) -> Steps[CheckedDelete]:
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
        for check in check_affected, check_groups_deleted:
            yield from _in_slices(partial(check, tx.limits), doomed)
    check_spares_own_machine(store, doomed)
    _check_schema_unused(store, doomed)
    used: set[int] = set()
    if store.dead:
        yield from _in_slices(lambda some: used.update(_times_deleted(store, some)), doomed)
    # Its time is all that tells a delete from an earlier one beneath it, even in one batch.
    return CheckedDelete(doomed, next(at_us for at_us in count(tx.at_us) if at_us not in used))


def writing_deletes(
    tx: Transaction, deletes: Sequence[CheckedDelete], curtain: Curtain | None
) -> Steps[None]:
    """Their subtrees must not overlap. It does not pause until all of them look gone."""
    tree, tops = tx.store.tree, [one.doomed[0] for one in deletes]
    doomed = [*chain.from_iterable(one.doomed for one in deletes)]
    if curtain:
        _check_keeps_an_admin(tx, doomed)  # at the end, readers would have seen it done
        curtain = curtain.over(tops, doomed, Stage.DELETED)
    for top in tops:
        if top.id in tree.displaced:
            # Its stored parent is dead or is about to be, and a restore needs a live one.
            place(tx, top, tree.lost_and_found, top.name)
    times_us = chain.from_iterable(repeat(one.at_us, len(one.doomed)) for one in reversed(deletes))
    # Leaves first, so that none is ever an orphan.
    yield from _write_each(
        tx, doomed[::-1], lambda entry: _write_tombstone(tx, next(times_us), entry), curtain
    )


def restoring(
    tx: Transaction,
    top: Entry,
    curtain: Curtain | None,
    subtree: bool = False,
    name: str | None = None,
) -> Steps[None]:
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
        if tx.limits:
            check_import_name(tx.limits, top)
        check_placement(store, parent, name, class_)
        place(tx, top, parent.id, name)
    if (holder := store.tree.child(parent.id, top.name)) is not None:
        raise NameInUse(
            f"{top.name!r} cannot be restored, since {path(holder)} has that name now. "
            "Restore it under another name, or rename that"
        )
    restored = (yield from _listed(_deleted_together(store, top))) if subtree else [top]
    deleted_us = top.structural(EXISTENCE).at_us
    curtain = curtain and curtain.over([top], restored, Stage.DELETED)
    with trial_compile(store) if store.is_schema_object(top) else nullcontext():
        yield from _write_each(tx, restored, partial(_revive, tx), curtain)
    check_depth(store, parent, store.tree.height(top))  # the parent may have moved down since
    checks = _check_restored(tx, top, restored, deleted_us)
    if curtain:
        yield from checks
    else:
        finish(checks)  # a pause would show what may yet be refused


def shredding(tx: Transaction, top: Entry, curtain: Curtain | None) -> Steps[None]:
    store = tx.store
    if tx.limits:
        require(tx.limits, Level.READ, top)
        raise refuse_delegate("a shred")
    check_not_protected(top)
    if top.id in store.latched:
        raise AlreadyDeleted(f"{top.id} is already shredded")
    doomed = yield from _listed(shred_scope(store, top))
    _check_keeps_an_admin(tx, doomed)
    check_spares_own_machine(store, doomed)
    _check_schema_unused(store, doomed)
    curtain = curtain and curtain.over([top], doomed, Stage.SHREDDED)
    if curtain:
        yield from _write_each(tx, doomed[::-1], partial(_latch, tx), curtain, cost=4)
    else:
        for entry in reversed(doomed):  # ``tx.write_each`` takes only what can be undone
            _latch(tx, entry)


def _write_each(
    tx: Transaction,
    entries: Sequence[Entry],
    write: Callable[[Entry], None],
    curtain: Curtain | None,
    cost: int = 1,
) -> Steps[None]:
    """It pauses only behind a curtain. ``cost`` is that of one write, in tombstones."""
    if curtain is None:
        tx.write_each(entries, write)
        return
    tombstones = max(_WRITTEN_PER_SLICE, len(entries) // _MAX_SLICES)
    for some in slices(entries, ceil(tombstones / cost)):
        yield PAUSE
        for entry in some:
            write(entry)


def _in_slices(read: Callable[[Sequence[Entry]], None], entries: Sequence[Entry]) -> Steps[None]:
    for some in slices(entries, _READ_PER_SLICE):
        yield PAUSE
        read(some)


def _listed(entries: Iterator[Entry]) -> Steps[list[Entry]]:
    found: list[Entry] = []
    while some := [*islice(entries, _READ_PER_SLICE)]:
        found += some
        yield PAUSE
    return found


def _check_keeps_an_admin(tx: Transaction, doomed: Iterable[Entry]) -> None:
    if tx.last_admin:
        tx.last_admin.check(tx.at_us, {entry.id for entry in doomed})


def _check_restored(
    tx: Transaction, top: Entry, restored: list[Entry], deleted_us: int
) -> Steps[None]:
    if tx.limits:
        # Only now do their memberships count again, and orphans have come home beneath them.
        yield from _in_slices(partial(check_affected, tx.limits), tx.store.tree.subtree(top))
    can_read = tx.limits.can_read if tx.limits else lambda _: True
    for some in slices(restored, _READ_PER_SLICE // 4):
        yield PAUSE
        check_restored(tx.store, some, can_read)
        for entry in some:
            disable_if_freed(tx, entry, former_groups(tx.store, entry, deleted_us))


def _deleted_together(store: Store, top: Entry) -> Iterator[Entry]:
    """A tombstone and those beneath it that fell with it, parents first."""
    at_us = top.structural(EXISTENCE).at_us
    found = [top]
    for entry in found:
        if entry.stage is Stage.DELETED and entry.structural(EXISTENCE).at_us == at_us:
            yield entry
            if children := store.tree.stored_children(entry.id):
                found += [child for child in children if child is not top]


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


def _times_deleted(store: Store, parents: Iterable[Entry]) -> set[int]:
    return {
        child.structural(EXISTENCE).at_us
        for entry in parents
        for child in store.tree.stored_children(entry.id)
        if child.stage is Stage.DELETED
    }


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


def _latch(tx: Transaction, entry: Entry) -> None:
    tx.write(entry, [_existence(tx, entry, "shredded"), tx.structural_atom(LATCH, "", None)])


def _revive(tx: Transaction, entry: Entry) -> None:
    """Its other atoms are certified again, to reach the peers that have hardened them away."""
    if tx.limits:
        check_restored_keys(tx.limits, entry)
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
