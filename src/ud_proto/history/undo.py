"""Carrying out one step of an undo, through the operations that any other write uses."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from attrs import define

from ud_proto.access.account_status import is_disabled
from ud_proto.access.former_groups import escapes_rules_of
from ud_proto.directory import deletion
from ud_proto.directory.attributes import edit_values, put_values
from ud_proto.directory.creation import create
from ud_proto.directory.lookup import by_id
from ud_proto.directory.placement import move
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.errors import DirectoryError, Forbidden, PreconditionFailed, UnknownAttribute
from ud_proto.history.events import Edit
from ud_proto.history.undo_plan import CHANGED, IN_USE, WEAKER_POLICY, Reversal, is_disable
from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, split_placement
from ud_proto.schema.standard import DISABLED, IMPORTED_PASSWORD, PASSWORD
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

_LAST_MACHINE_KEY: Final = "the machine would have no key left: `ud retire` takes one out"


@define
class UndoStep:
    """Edits of one attribute of one object."""

    reversal: Reversal
    edits: Sequence[Edit]
    # It is no part of the plan, and only takes back any disable that came with a restore.
    reopens: bool = False


def attempt(tx: Transaction, step: UndoStep) -> str | None:
    """Returns why it failed, if it did, and has then written nothing. Raises ``Forbidden``."""
    reversal = step.reversal
    entry = tx.store.entries.get(reversal.object)
    if step.reopens and not _is_held_shut(tx.store, reversal):
        return None
    if stale := [edit for edit in step.edits if not _is_current(tx.store, reversal, edit)]:
        reversal.give_up(stale, CHANGED)
        step.edits = [edit for edit in step.edits if _is_current(tx.store, reversal, edit)]
    if not step.edits:
        return None
    first = step.edits[0].new
    if (
        entry
        and _enables(tx.store, entry, first)
        and escapes_rules_of(tx.store, entry, reversal.former_groups, tx.at_us)
    ):
        return WEAKER_POLICY
    try:
        with tx.all_or_nothing():
            if entry is None:
                _create_again(tx, reversal, first)
            elif first.attribute == EXISTENCE and first.value == "alive":
                _restore(tx, reversal, entry)
            else:
                _write(tx, entry, step.edits)
                if first.attribute == tx.store.ids[PASSWORD] and reversal.clears_receipt:
                    put_values(tx, entry, IMPORTED_PASSWORD, [])
    except Forbidden:
        raise
    except DirectoryError as error:
        return str(error)
    return None


class _Blocked(Exception):
    """Takes back an exchange, of which some part has failed."""


def attempt_exchange(tx: Transaction, steps: Sequence[UndoStep]) -> list[UndoStep]:
    """For steps that have just failed. Objects that have swapped names or logins each wait for the
    other, so all of them let go first. Returns the steps that this has carried out."""
    entries = tx.store.entries
    steps = [step for step in steps if _holds_something_unique(tx.store, step)]
    while len(steps) > 1:
        possible = []
        with suppress(_Blocked), tx.all_or_nothing():
            for step in steps:
                with suppress(DirectoryError), tx.all_or_nothing():
                    _let_go(tx, entries[step.reversal.object], step.edits[0].new)
            for step in steps:
                with suppress(DirectoryError), tx.all_or_nothing():
                    _write(tx, entries[step.reversal.object], step.edits)
                    possible.append(step)
            if len(possible) == len(steps):
                return possible
            raise _Blocked
        steps = possible
    return []


def _holds_something_unique(store: Store, step: UndoStep) -> bool:
    attribute = step.edits[0].new.attribute
    definition = store.schema.attributes.get(attribute)
    is_unique = attribute == PLACEMENT or bool(definition and definition.policy.unique)
    return is_unique and store.alive(step.reversal.object) is not None


def _let_go(tx: Transaction, entry: Entry, wanted: Atom) -> None:
    if wanted.attribute == PLACEMENT:
        move(tx, entry, entry.id)
    else:
        put_values(tx, entry, _name(tx.store, wanted.attribute), [])


def _is_current(store: Store, reversal: Reversal, edit: Edit) -> bool:
    """Other requests have run since the plan was made, and so have its earlier steps."""
    if (entry := store.entries.get(reversal.object)) is None:
        return reversal.class_id is not None
    if edit.new.attribute == store.ids[DISABLED] and _is_held_shut(store, reversal):
        return True
    held, usn = entry.atom(*edit.new.slot), reversal.usn
    if (held and held.stamp) != (edit.old and edit.old.stamp):
        return False
    if usn is None or usn == entry.usn_changed:
        return True
    newer = (atom for atom in entry.atoms() if atom.local_usn > usn)
    # A node notes the day of a sign-in a while after it.
    return all(atom.attribute in store.unaudited or is_disable(store, atom) for atom in newer)


def _restore(tx: Transaction, reversal: Reversal, entry: Entry) -> None:
    """An account can be put back in its groups only once it is alive, so it waits disabled."""
    was_disabled = is_disabled(tx.store, entry)
    deletion.restore(tx, entry)
    deletion.disable_if_freed(tx, entry, reversal.former_groups)
    is_shut = is_disabled(tx.store, entry) and not was_disabled
    reversal.held_shut_by = entry.atom(tx.store.ids[DISABLED]) if is_shut else None


def _is_held_shut(store: Store, reversal: Reversal) -> bool:
    entry, own = store.alive(reversal.object), reversal.held_shut_by
    return bool(own and entry and (held := entry.atom(*own.slot)) and held.stamp == own.stamp)


def _enables(store: Store, entry: Entry, atom: Atom) -> bool:
    is_switch = atom.attribute == store.ids[DISABLED]
    return is_switch and atom.value != "true" and is_disabled(store, entry)


def _create_again(tx: Transaction, reversal: Reversal, atom: Atom) -> None:
    class_ = tx.store.schema.classes.get(reversal.class_id or "")
    if atom.attribute != PLACEMENT or class_ is None:
        raise PreconditionFailed("the object cannot be created again")
    parent, name = split_placement(atom)
    create(tx, by_id(tx.store, parent or "", tx.limits), name, class_.name, guid=reversal.object)


def _write(tx: Transaction, entry: Entry, edits: Sequence[Edit]) -> None:
    store, atom = tx.store, edits[0].new
    if atom.attribute == PLACEMENT:
        parent, name = split_placement(atom)
        move(tx, entry, name, by_id(store, parent or "", tx.limits))
    elif atom.attribute != EXISTENCE:
        _write_values(tx, entry, edits)
    elif store.tree.has_children(entry):
        raise PreconditionFailed(IN_USE)
    else:
        deletion.delete(tx, entry)


def _write_values(tx: Transaction, entry: Entry, edits: Sequence[Edit]) -> None:
    store, first = tx.store, edits[0].new
    name = _name(store, first.attribute)
    added = [_value(store, edit.new) for edit in edits if edit.new.value is not None]
    if first.key is None:
        put_values(tx, entry, name, added, is_undo=True)
    else:
        removed = [e.old.value for e in edits if e.new.value is None and e.old and e.old.value]
        edit_values(tx, entry, name, added, removed)
    # As after a rotation, whose old key has since been destroyed.
    if first.attribute == store.ids["machineKey"] and not entry.values(first.attribute):
        raise PreconditionFailed(_LAST_MACHINE_KEY)


def _value(store: Store, atom: Atom) -> Value:
    meta = {_name(store, key): values for key, values in (atom.meta or {}).items()}
    return Value(atom.value or "", meta)


def _name(store: Store, attribute: str) -> str:
    if (definition := store.schema.attributes.get(attribute)) is None:
        raise UnknownAttribute("its attribute is no longer in the schema")
    return definition.name
