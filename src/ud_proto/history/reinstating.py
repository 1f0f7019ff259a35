"""What it takes to put back a write that was lost."""

from msgspec.structs import replace

from ud_proto.history import keys
from ud_proto.history.archive import History, Selection
from ud_proto.history.events import Edit, Written
from ud_proto.history.finding import writes
from ud_proto.history.recording import Omissions
from ud_proto.history.undo_plan import (
    DELETED,
    ERASED,
    Left,
    Planner,
    Reversal,
    leave_dangling,
    note_former_groups,
)
from ud_proto.merge import EXISTENCE, Atom, Slot
from ud_proto.steps import Steps
from ud_proto.store.effects import LostWrite
from ud_proto.store.entry import Stage
from ud_proto.store.store import Store


def plan_reinstating(history: History, store: Store, lost: LostWrite) -> Steps[Reversal]:
    """It undoes the write that won, as if that had replaced the lost one."""
    reversal, loser, winner = Reversal(lost.object), lost.loser, lost.winner
    entry = store.entries.get(lost.object)
    if entry is None and winner is None:
        events = yield from writes(history, Selection([keys.changes_to(lost.object)]))
        _plan_creation(store, reversal, events, loser)
    elif entry is None or entry.stage in (Stage.SHREDDED, Stage.INCOMPLETE):
        reversal.left.append(Left(loser, ERASED))
    else:
        if winner and lost.crossed_deletion:
            loser = replace(winner, value="alive")
        is_secret = loser.attribute in Omissions.of(store).secret
        edit = Edit(winner or _absence(loser), loser, is_secret)
        Planner(store, set()).reverse_slot(reversal, entry, [edit])
        if entry.stage is not Stage.ALIVE and reversal.existence is None:
            reversal.give_up(reversal.edits, DELETED)
        if reversal.existence:
            note_former_groups(store, reversal, entry.structural(EXISTENCE).at_us)
    leave_dangling(store, reversal, {})
    return reversal


def _plan_creation(store: Store, reversal: Reversal, events: list[Written], loser: Atom) -> None:
    """Of an object that existed only on a node that then rejoined."""
    edits = sorted((e for event in events for e in event.edits), key=lambda edit: edit.new.stamp)
    last: dict[Slot, Edit] = {edit.new.slot: edit for edit in edits}
    existence = last.pop((EXISTENCE, None), None)
    if existence is None or existence.withheld or not any(event.creates for event in events):
        reversal.left.append(Left(loser, ERASED))
    elif existence.new.value == "alive":
        reversal.class_id = events[0].class_id
        planner = Planner(store, set())
        for edit in last.values():
            if edit.new.value is not None:
                planner.put_back(reversal, edit.new, None, edit.withheld)


def _absence(atom: Atom) -> Atom:
    return replace(atom, value=None, meta=None)
