"""Carrying out the plan of an undo, through the operations that any other write uses."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Final, NamedTuple

from ud_proto.directory import deletion
from ud_proto.directory.attributes import edit_values, put_values
from ud_proto.directory.lookup import by_id
from ud_proto.directory.placement import move
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.errors import DirectoryError, Forbidden, PreconditionFailed, UnknownAttribute
from ud_proto.history.events import Edit
from ud_proto.history.undo_plan import CHANGED, IN_USE, Reversal
from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, split_placement
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

_LAST_MACHINE_KEY: Final = "the machine would have no key left: `ud retire` takes one out"


class _Step(NamedTuple):
    """The edits of one attribute of one object."""

    reversal: Reversal
    entry: Entry
    edits: Sequence[Edit]


def carry_out(tx: Transaction, plan: Sequence[Reversal]) -> None:
    """What cannot be done moves to its reversal's ``left``. Raises ``Forbidden`` for the whole."""
    steps = sorted(_steps(tx.store, plan), key=lambda step: _rank(tx.store, step))
    # One step can make way for another, as by freeing a name, so the failures are tried again.
    while steps:
        failed = [(step, problem) for step in steps if (problem := _attempt(tx, step))]
        if len(failed) < len(steps):
            steps = [step for step, _ in failed]
            continue
        for step, problem in failed:
            step.reversal.give_up(step.edits, problem)
        return


def _steps(store: Store, plan: Sequence[Reversal]) -> list[_Step]:
    steps = []
    for reversal in plan:
        entry = store.entries.get(reversal.object)
        stale = [e for e in reversal.edits if entry is None or not _is_held(entry, e)]
        reversal.give_up(stale, CHANGED)
        by_attribute = defaultdict(list)
        for edit in reversal.edits:
            by_attribute[edit.new.attribute].append(edit)
        steps += [_Step(reversal, entry, edits) for edits in by_attribute.values() if entry]
    return steps


def _is_held(entry: Entry, edit: Edit) -> bool:
    """Other requests ran while the plan was made."""
    held = entry.atom(*edit.new.slot)
    return (held and held.stamp) == (edit.old and edit.old.stamp)


def _rank(store: Store, step: _Step) -> tuple[int, int]:
    """Restores from the top down, then moves, then values, then deletions from the bottom up."""
    atom = step.edits[0].new
    if atom.attribute != EXISTENCE:
        return (1 if atom.attribute == PLACEMENT else 2), 0
    depth = sum(1 for _ in store.tree.lineage(step.entry))
    if atom.value == "alive":
        return 0, depth
    return (4 if store.is_schema_object(step.entry) else 3), -depth


def _attempt(tx: Transaction, step: _Step) -> str | None:
    try:
        with tx.all_or_nothing():
            _write(tx, step.entry, step.edits)
    except Forbidden:
        raise
    except DirectoryError as error:
        return str(error)
    return None


def _write(tx: Transaction, entry: Entry, edits: Sequence[Edit]) -> None:
    store, atom = tx.store, edits[0].new
    if atom.attribute == PLACEMENT:
        parent, name = split_placement(atom)
        move(tx, entry, name, by_id(store, parent or "", tx.limits))
    elif atom.attribute != EXISTENCE:
        _write_values(tx, entry, edits)
    elif atom.value == "alive":
        deletion.restore(tx, entry)
    elif store.tree.has_children(entry):
        raise PreconditionFailed(IN_USE)
    else:
        deletion.delete(tx, entry)


def _write_values(tx: Transaction, entry: Entry, edits: Sequence[Edit]) -> None:
    store, first = tx.store, edits[0].new
    name = _name(store, first.attribute)
    added = [_value(store, edit.new) for edit in edits if edit.new.value is not None]
    if first.key is None:
        put_values(tx, entry, name, added)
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
