"""The journal and the alarms of the whole domain."""

from collections.abc import Sequence
from functools import partial
from typing import Final

from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads import JournalEntry
from ud_proto.api.payloads.history import LostWritePayload, WriteSummary
from ud_proto.api.payloads.replication import Alarm
from ud_proto.api.rendering.history import meta_by_name, named
from ud_proto.api.rendering.long_lists import render_list
from ud_proto.api.rendering.paging import page_reply
from ud_proto.errors import BadRequest, StorageFailed
from ud_proto.history import keys
from ud_proto.history.archive import (
    END_OF_TIME_US,
    EVENTS_PER_READ,
    GLANCING_PATIENCE_S,
    Archive,
    Cursor,
    History,
    Selection,
)
from ud_proto.history.events import Noted, Written, write_id
from ud_proto.history.finding import topic_id
from ud_proto.merge import Atom
from ud_proto.replication.alarms import alarms
from ud_proto.replication.wording import attribute_label, with_names
from ud_proto.steps import Steps, slices
from ud_proto.store.effects import ClearAlarms
from ud_proto.store.journal import MAX_JOURNAL_ENTRIES
from ud_proto.syntax import format_timestamp

# An acknowledgement of this many still fits a message between nodes.
_TOPICS_PER_EFFECT: Final = 50_000
_LOST_PER_READ: Final = 100

_Source = tuple[str | None, str | None, str | None]
"""The actor and the machine of a write, and the kind of credential that it used."""


def get_journal(history: History, call: Call) -> Steps[Response]:
    """Lost writes, refusals, repairs and rollbacks: the newest, or those before a cursor."""
    limit = min(call.number("limit", least=1) or MAX_JOURNAL_ENTRIES, MAX_JOURNAL_ENTRIES)
    if (before := _cursor(call)) is None:
        yield from history.refresh()
    notes, end = yield from _notes(history, limit, before, call.query().get("kind") or None)
    sources: dict[tuple[int, str], _Source] = {}
    for some in slices([note for note in notes if note.lost], _LOST_PER_READ):
        sources |= yield from history.read(partial(_sources, some))

    def entry(note: Noted) -> JournalEntry:
        return JournalEntry(
            at=format_timestamp(note.at_us),
            kind=note.kind,
            detail=with_names(call.store, note.detail, note.objects),
            objects=[*note.objects],
            id=topic_id(note.topic),
            node=named(call.rights, note.machine),
            lost=_lost(call, note, sources),
        )

    return page_reply((yield from render_list(notes, entry, 4)), end and f"{end[0]}_{end[1]}")


def get_alarms(history: History, call: Call) -> Steps[Response]:
    """This node's standing conditions, then every node's events that nobody has acknowledged."""
    problem, notes = history.problem, None
    try:
        yield from history.refresh(GLANCING_PATIENCE_S)
        notes, _ = yield from _notes(history, END_OF_TIME_US, alarms=True)
    except StorageFailed as error:
        problem = problem or str(error)
    found = [Alarm("history-at-risk", problem, None)] if problem else []
    for alarm in alarms(call.store, call.node.storage_failure):
        if alarm.at_us is None or notes is None or problem:
            at = None if alarm.at_us is None else format_timestamp(alarm.at_us)
            found.append(Alarm(alarm.kind, alarm.detail, at, [*alarm.objects]))
    own = {(alarm.at, alarm.detail) for alarm in found}

    def render(alarm: Alarm | Noted) -> Alarm:
        detail = with_names(call.store, alarm.detail, alarm.objects)
        if isinstance(alarm, Alarm):
            return Alarm(alarm.kind, detail, alarm.at, alarm.objects)
        at, node = format_timestamp(alarm.at_us), named(call.rights, alarm.machine)
        return Alarm(alarm.kind, detail, at, [*alarm.objects], topic_id(alarm.topic), node)

    others = [n for n in notes or () if not own or (format_timestamp(n.at_us), n.detail) not in own]
    listed: list[Alarm | Noted] = [*found, *others]
    return json_reply((yield from render_list(listed, render, 2)))


def clear_alarms(history: History, call: Call) -> Steps[Response]:
    """Acknowledge the events, for every node. They stay in the journal."""
    # What arrives only now has not been seen, so it is not worth a long wait.
    yield from history.refresh(GLANCING_PATIENCE_S)
    notes, _ = yield from _notes(history, END_OF_TIME_US, alarms=True)
    # Opened even for none, so that the answer waits for a clearing that is not durable yet.
    with call.node.bookkeeping(call.now) as tx:
        for some in slices(notes, _TOPICS_PER_EFFECT):
            tx.apply(ClearAlarms([note.topic for note in some]))
        if notes:
            caller = call.rights.caller.principal or "the admin"
            tx.journal("alarms-cleared", f"{caller} cleared {len(notes)}")
    return Response(204, (), b"")


def _cursor(call: Call) -> Cursor | None:
    if not (text := call.query().get("cursor")):
        return None
    at_us, _, order = text.partition("_")
    if not all(part.isascii() and part.isdigit() and len(part) < 19 for part in (at_us, order)):
        raise BadRequest("cursor should be what the page before gave")
    return int(at_us), int(order)


def _notes(
    history: History,
    limit: int,
    before: Cursor | None = None,
    kind: str | None = None,
    alarms: bool = False,
) -> Steps[tuple[list[Noted], Cursor | None]]:
    """The newest, oldest first."""
    notes: list[Noted] = []
    end: Cursor | None = before or (END_OF_TIME_US, 0)

    def next_slice(archive: Archive) -> tuple[list[Noted], Cursor | None]:
        assert end is not None
        return archive.journal(end, min(limit - len(notes), EVENTS_PER_READ), kind, alarms)

    while end is not None and len(notes) < limit:
        some, end = yield from history.read(next_slice)
        notes += some
    notes.sort(key=lambda note: (note.at_us, note.origin, note.position))
    return notes, end


def _sources(notes: Sequence[Noted], archive: Archive) -> dict[tuple[int, str], _Source]:
    losses = [note.lost for note in notes if note.lost]
    sides = {(one.object, a.written) for one in losses for a in (one.loser, one.winner) if a}
    machines = archive.machines({origin for _, (_, origin) in sides})
    found: dict[tuple[int, str], _Source] = {}
    for guid, written in sides:
        if written not in found:
            at_us, origin = written
            selection = Selection([keys.changes_to(guid)], at_us, (at_us + 1, 0))
            found[written] = None, machines.get(origin), None
            for event in archive.select(selection, EVENTS_PER_READ)[0]:
                if type(event) is Written and event.origin == origin:
                    found[written] = event.author.actor, event.machine, event.author.via or None
    return found


def _lost(
    call: Call, note: Noted, sources: dict[tuple[int, str], _Source]
) -> LostWritePayload | None:
    rights, store, lost = call.rights, call.store, note.lost

    def side(atom: Atom) -> WriteSummary:
        *guids, via = sources[atom.written]
        actor, machine = (named(rights, guid) if guid else None for guid in guids)
        at, change = format_timestamp(atom.at_us), write_id(*atom.written)
        return WriteSummary(atom.value, meta_by_name(store, atom), at, change, actor, machine, via)

    if lost is None:
        return None
    attribute = attribute_label(store, lost.loser.attribute)
    sides = side(lost.loser), side(lost.winner) if lost.winner else None
    return LostWritePayload(named(rights, lost.object), attribute, lost.loser.key, *sides)
