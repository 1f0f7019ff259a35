"""Putting the steps of an undo in order, and in as few transactions as keep each one short."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Final

from ud_proto.access.work_meter import Allowance
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import Forbidden
from ud_proto.history.events import Edit, write_id
from ud_proto.history.undo import UndoStep, attempt, attempt_exchange
from ud_proto.history.undo_plan import UNDO, Reversal, disabled_as_it_is
from ud_proto.merge import EXISTENCE, PLACEMENT
from ud_proto.schema.levels import Level
from ud_proto.schema.policies import GRANT_ATTRIBUTES
from ud_proto.schema.standard import DISABLED, PASSWORD
from ud_proto.steps import PAUSE, Steps, slices
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

# As much as one batch of the API, which holds up other requests for about as long.
EDITS_PER_TRANSACTION: Final = 1_000
# A request can wait for several slices, so an undo that is split anyway takes shorter ones.
_EDITS_PER_PART: Final = 250

_Failure = tuple[UndoStep, str]


class _Rehearsed(Exception):
    """Ends a transaction so that all of it is taken back."""


def carry_out(
    store: Store, begin: Callable[[], Transaction], plan: Sequence[Reversal], dry_run: bool
) -> Steps[str | None]:
    """Returns the id of the write, or the unit of several. What fails moves to its ``left``.

    Raises ``Forbidden`` or ``LastAdmin`` before anything is written.
    """
    groups = yield from _grouped((yield from _ordered(store, plan)))
    written: str | None = None
    failures: list[_Failure] = []
    if len(groups) > 1:
        # A step may fail here only for want of an earlier group, so that foretells nothing.
        for group in groups:
            _rehearse(begin(), [group], keeping_an_admin=False)
            yield PAUSE
        # Whether a group leaves an admin depends on those before it, so these take one transaction.
        if about_admins := (yield from _about_admins(store, groups)):
            _rehearse(begin(), about_admins)
        if not dry_run:
            written, failures = yield from _write_in_turn(begin, groups)
    elif groups and dry_run:
        failures = _rehearse(begin(), groups)
    elif groups:
        with begin() as tx:
            failures = _settle(tx, groups[0])
        written = write_id(tx.at_us, tx.origin) if tx.frame.effects else None
    for some in slices(failures, EDITS_PER_TRANSACTION):
        for step, problem in some:
            if step.reopens:
                step.reversal.disable_instead(step.edits[0])
            else:
                step.reversal.give_up(step.edits, problem)
        yield PAUSE
    return written


def _ordered(store: Store, plan: Sequence[Reversal]) -> Steps[list[UndoStep]]:
    """Within a rank the newest go first, since they took what the older ones had set free."""
    ranks: dict[tuple[int, int], list[UndoStep]] = defaultdict(list)
    for count, reversal in enumerate(reversed(plan), 1):
        entry = store.entries.get(reversal.object)
        by_attribute: dict[str, list[Edit]] = defaultdict(list)
        for edit in reversal.edits:
            by_attribute[edit.new.attribute].append(edit)
        for edits in by_attribute.values():
            rank = _rank(store, entry, edits[0])
            ranks[rank] += (UndoStep(reversal, e) for e in slices(edits, EDITS_PER_TRANSACTION))
        if entry and reversal.former_groups and store.ids[DISABLED] not in by_attribute:
            edit = disabled_as_it_is(store, entry)
            ranks[_rank(store, entry, edit)].append(UndoStep(reversal, [edit], reopens=True))
        if count % EDITS_PER_TRANSACTION == 0:
            yield PAUSE
    return [step for rank in sorted(ranks) for step in ranks[rank]]


def _rank(store: Store, entry: Entry | None, edit: Edit) -> tuple[int, int]:
    """Restores from the top down, then moves, then values, then deletions from the bottom up.

    An account is closed before its groups change and opened after, since a large undo may stop.
    """
    if edit.new.attribute == store.ids[PASSWORD]:  # which is only ever removed
        return 2, -1
    if edit.new.attribute == store.ids[DISABLED]:
        return 2, -1 if edit.new.value == "true" else 1
    if edit.new.attribute != EXISTENCE or entry is None:
        return (1 if edit.new.attribute == PLACEMENT else 2), 0
    depth = sum(1 for _ in store.tree.lineage(entry))
    if edit.new.value == "alive":
        return 0, depth
    return (4 if store.is_schema_object(entry) else 3), -depth


def _grouped(steps: Sequence[UndoStep]) -> Steps[list[Sequence[UndoStep]]]:
    """One group if they fit in a transaction."""
    if sum(len(step.edits) for step in steps[: EDITS_PER_TRANSACTION + 1]) <= EDITS_PER_TRANSACTION:
        return [steps] if steps else []
    groups: list[Sequence[UndoStep]] = []
    start, edits, most = 0, 0, min(_EDITS_PER_PART, EDITS_PER_TRANSACTION)
    for index, step in enumerate(steps):
        if edits and edits + len(step.edits) > most:
            groups.append(steps[start:index])
            start, edits = index, 0
            yield PAUSE
        edits += len(step.edits)
    return [*groups, steps[start:]]


def _about_admins(
    store: Store, groups: Sequence[Sequence[UndoStep]]
) -> Steps[list[list[UndoStep]]]:
    """Each group's steps on the root's admins, past and present, and on what holds them."""
    root, member = store.state.domain_id, store.ids["member"]
    queue, seen, places = [root], {root}, set[str]()
    for count, entry in enumerate(filter(None, map(store.entries.get, queue)), 1):
        links = entry.references(
            store.ids[GRANT_ATTRIBUTES[Level.ADMIN]] if entry.id == root else member
        )
        queue += (found := [guid for guid in links if guid and guid not in seen])
        seen.update(found)
        places.update(above.id for above in store.tree.lineage(entry))
        if count % EDITS_PER_TRANSACTION == 0:
            yield PAUSE
    seen |= places
    parts: list[list[UndoStep]] = []
    for group in groups:
        if steps := [step for step in group if step.reversal.object in seen]:
            parts.append(steps)
        yield PAUSE
    return parts


def _settle(tx: Transaction, steps: Sequence[UndoStep], has_begun: bool = False) -> list[_Failure]:
    """One step can make way for another, as by freeing a name, so the failures are tried again."""
    allowance = Allowance(tx.limits)
    while True:
        failures = []
        for step in steps:
            if not has_begun:
                allowance.check()
            try:
                problem = attempt(tx, step)
            except Forbidden as refusal:
                if not has_begun:
                    raise
                problem = str(refusal)  # too late to refuse the whole
            if problem:
                failures.append((step, problem))
        if len(failures) == len(steps):
            if not (exchanged := {*map(id, attempt_exchange(tx, steps))}):
                return failures
            failures = [failure for failure in failures if id(failure[0]) not in exchanged]
        steps = [step for step, _ in failures]


def _rehearse(
    tx: Transaction, groups: Sequence[Sequence[UndoStep]], keeping_an_admin: bool = True
) -> list[_Failure]:
    failures: list[_Failure] = []
    with suppress(_Rehearsed), tx:
        for steps in groups:
            failures += _settle(tx, steps)
            if keeping_an_admin and tx.last_admin:
                tx.last_admin.check(tx.at_us)
        raise _Rehearsed
    return failures


def _write_in_turn(
    begin: Callable[[], Transaction], groups: list[Sequence[UndoStep]]
) -> Steps[tuple[str | None, list[_Failure]]]:
    unit = None
    while True:
        failures = []
        for group in groups:
            with begin() as tx:
                failures += _settle(tx, group, has_begun=True)
                if tx.frame.effects:
                    unit = unit or tx.provenance.unit or f"{UNDO}-{write_id(tx.at_us, tx.origin)}"
                    tx.provenance.unit = unit
            yield PAUSE
        if len(failures) == sum(map(len, groups)):
            return unit, failures
        groups = yield from _grouped([step for step, _ in failures])
