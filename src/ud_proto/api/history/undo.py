"""Undoing writes, and reinstating lost ones."""

from collections.abc import Sequence
from functools import partial
from typing import Final

from msgspec.structs import replace

from ud_proto.api.call import Call, json_reply
from ud_proto.api.history.audit import account_of
from ud_proto.api.http import Response
from ud_proto.api.payloads.history import AuditedChange, LeftAlone, UndoPlan, UndoRequest
from ud_proto.api.rendering.history import audited_change, can_read, named, visible_edits
from ud_proto.api.rendering.long_lists import render_list
from ud_proto.errors import BadRequest, NotFound
from ud_proto.history import keys
from ud_proto.history.archive import History, Selection
from ud_proto.history.events import Edit, Written
from ud_proto.history.finding import is_part_of, parse_topic, selection_of, writes
from ud_proto.history.reinstating import plan_reinstating
from ud_proto.history.settling import Choice, Gap, settled
from ud_proto.history.undo_plan import UNDO, WEAKER_POLICY, Left, Reversal, plan_undo
from ud_proto.history.undo_slices import carry_out
from ud_proto.replication.wording import attribute_label, is_secret
from ud_proto.schema.standard import DISABLED
from ud_proto.steps import PAUSE, Steps, slices
from ud_proto.syntax import parse_timestamp

# Each is a query. More than this is a job for a unit, or for an actor and a time.
_MAX_CHANGES: Final = 1_000
_EVENTS_PER_SLICE: Final = 2_000
# An object with more is listed several times, as in the audit log.
_EDITS_PER_CHANGE: Final = 256


def undo(history: History, call: Call) -> Steps[Response]:
    """Take writes back by writing again. What has been changed since is left alone."""
    events = yield from _chosen(history, call, call.body)
    plan = yield from plan_undo(history, call.store, events, call.rights)
    return (yield from _outcome(call, plan, UNDO, call.body.dry_run))


def reinstate(history: History, call: Call) -> Steps[Response]:
    """Write again the value that a journal entry says was lost."""
    topic, dry_run = parse_topic(call.arguments[0]), call.flag("dryRun")
    yield from history.refresh()
    note = yield from history.read(lambda archive: archive.note(topic))
    if note is None:
        raise NotFound(f"no journal entry has the id {call.arguments[0]}")
    if (lost := note.lost) is None:
        raise BadRequest(f"that entry holds no lost value: {note.detail}")
    plan = [(yield from plan_reinstating(history, call.store, lost))]
    return (yield from _outcome(call, plan, "reinstate", dry_run))


def _chosen(history: History, call: Call, body: UndoRequest) -> Steps[list[Written]]:
    account = account_of(body.actor)
    if (account or body.since) if body.changes else not (account and body.since):
        raise BadRequest("give either changes, or both an actor and since")
    if len(body.changes) > _MAX_CHANGES:
        raise BadRequest(f"at most {_MAX_CHANGES:,} changes can be named at once")
    if account and body.since:
        choose = partial(_by_actor, history, call, account, parse_timestamp(body.since))
    else:
        choose = partial(_by_name, history, call, body.changes)
    return (yield from settled(history, call.store, call.now.wall_us, choose))


def _by_actor(
    history: History, call: Call, account: str, since_us: int, gaps: Sequence[Gap]
) -> Steps[Choice]:
    events = yield from writes(history, Selection([keys.by_actor(account)], since_us))
    hiding = [gap for gap in gaps if gap.until_us >= since_us]
    return Choice((yield from _visible(call, events)), hiding)


def _by_name(
    history: History, call: Call, changes: Sequence[str], gaps: Sequence[Gap]
) -> Steps[Choice]:
    found: dict[tuple[int, str, int], Written] = {}
    hiding: list[Gap] = []
    for change in changes:
        events = yield from writes(history, selection := selection_of(change))
        if selection.keys is None:  # another node may have written in the same microsecond
            events = yield from _parts_of(change, events)
            rest = [gap for gap in gaps if gap.may_hold(selection.since_us, change)]
        events = yield from _visible(call, events)
        if selection.keys is not None:
            rest = [gap for gap in gaps if not events or gap.may_continue(events)]
        if not events:
            if not rest:
                raise NotFound(f"the history has no change or unit {change}")
            return Choice([], rest, is_wanting=True)
        if len(changes) == 1:
            return Choice(events, rest)
        found |= {(*event.written, event.position): event for event in events}
        hiding += rest
    return Choice([found[key] for key in sorted(found)], hiding)


def _parts_of(change: str, events: list[Written]) -> Steps[list[Written]]:
    found = []
    for some in slices(events, _EVENTS_PER_SLICE):
        found += [event for event in some if is_part_of(event, change)]
        yield PAUSE
    return found


def _visible(call: Call, events: list[Written]) -> Steps[list[Written]]:
    if call.rights.is_root_admin:
        return events
    found = []
    for some in slices(events, _EVENTS_PER_SLICE):
        found += [replace(e, edits=edits) for e in some if (edits := visible_edits(call.rights, e))]
        yield PAUSE
    return found


def _readable(call: Call, plan: list[Reversal]) -> Steps[list[Reversal]]:
    found = []
    for some in slices(plan, _EVENTS_PER_SLICE):
        found += [reversal for reversal in some if can_read(call.rights, reversal.object)]
        yield PAUSE
    return found


def _outcome(call: Call, plan: list[Reversal], action: str, dry_run: bool) -> Steps[Response]:
    def left_alone(item: tuple[str, Left]) -> LeftAlone:
        guid, (atom, reason) = item
        is_shown = not (atom.is_structural or is_secret(call.store, atom))
        value = (atom.value or atom.key) if is_shown else None
        attribute = attribute_label(call.store, atom.attribute)
        return LeftAlone(named(call.rights, guid), attribute, value, reason)

    def change(part: tuple[Reversal, Sequence[Edit]]) -> AuditedChange:
        reversal, edits = part
        shown = audited_change(call.rights, reversal.object, edits, reversal.class_id is not None)
        for value in shown.values:
            if reversal.precaution and value.attribute == DISABLED:
                value.reason = WEAKER_POLICY
        return shown

    plan = yield from _readable(call, plan)
    change_id = yield from carry_out(call.store, partial(call.transaction, action), plan, dry_run)
    done, left, weight = [], [], 1
    for some in slices(plan, _EVENTS_PER_SLICE):
        for one in some:
            done += [(one, edits) for edits in slices(one.edits, _EDITS_PER_CHANGE)]
            left += [(one.object, item) for item in one.left]
            weight = max(weight, min(len(one.edits), _EDITS_PER_CHANGE))
        yield PAUSE
    changes = yield from render_list(done, change, weight)
    return json_reply(UndoPlan(change_id, changes, (yield from render_list(left, left_alone))))
