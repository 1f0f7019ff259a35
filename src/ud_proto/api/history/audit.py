"""The audit log of the whole domain."""

from typing import Final

from ud_proto.access.rights import Rights
from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.history import AuditedChange, AuditEntry, AuditPage, HistoryStatus
from ud_proto.api.rendering.history import (
    audited_change,
    can_read,
    named,
    visible_edits,
    visible_groups,
)
from ud_proto.api.rendering.long_lists import render_list
from ud_proto.api.routes.audit import DEFAULT_PAGE_SIZE, guid_of
from ud_proto.clock import US_PER_SECOND
from ud_proto.history import keys
from ud_proto.history.archive import (
    END_OF_TIME_US,
    GLANCING_PATIENCE_S,
    History,
    Selection,
    read_slice,
)
from ud_proto.history.carrying_over import old_number
from ud_proto.history.events import Edit, Written, write_id
from ud_proto.history.finding import is_part_of, selection_of
from ud_proto.history.past import earliest_us
from ud_proto.history.retention import retention_us
from ud_proto.steps import PAUSE, Steps
from ud_proto.syntax import format_timestamp, parse_timestamp

# A page ends early once it lists this many values or this much text, or once this many events
# have been read for it.
_MAX_PAGE_EDITS: Final = 2_000
_MAX_PAGE_CHARS: Final = 2 << 20
_MAX_EVENTS_READ: Final = 10_000

_Part = tuple[Written, list[Edit]]
"""An event, and those of its edits that the page shows."""


def account_of(text: str | None) -> str | None:
    return text if text == "admin-token" else guid_of(text, "actor")


class _Filter:
    def __init__(self, call: Call) -> None:
        query = call.query()
        self.call = call
        self.account = account_of(query.get("actor"))
        self.subject = guid_of(query.get("object"), "object")
        self.change = query.get("change")
        self.since_us = parse_timestamp(query["since"]) if query.get("since") else -END_OF_TIME_US
        until_us = parse_timestamp(query["until"]) + 1 if query.get("until") else END_OF_TIME_US
        self.before_us = min(call.number("cursor") or END_OF_TIME_US, until_us)

    def selection(self) -> Selection:
        found = Selection()
        if self.change:
            found = selection_of(self.change)
        elif self.subject:
            found = Selection([keys.changes_to(self.subject), keys.mentions_of(self.subject)])
        elif self.account:
            found = Selection([keys.by_actor(self.account)])
        since_us, before = (
            max(found.since_us, self.since_us),
            min(found.before, (self.before_us, 0)),
        )
        return Selection(found.keys, since_us, before)

    def edits(self, event: Written) -> list[Edit]:
        if self.account not in (None, event.author.account):
            return []
        if self.change and not is_part_of(event, self.change):
            return []
        rights, subject = self.call.rights, self.subject
        edits = visible_edits(rights, event)
        if subject in (None, event.object) or subject in visible_groups(rights, event.groups):
            return edits
        return [edit for edit in edits if subject in keys.named_in(edit, event.creates)]


def get_audit(history: History, call: Call) -> Steps[Response]:
    """The writes that any node accepted, the newest first."""
    wanted, limit = _Filter(call), call.number("limit", least=1) or DEFAULT_PAGE_SIZE
    is_copying = not (call.number("cursor") or (yield from history.refresh()))
    writes: dict[tuple[int, str], list[_Part]] = {}
    cursor, last_us, listed_us, listed, chars, read = None, None, 0, 0, 0, 0
    rest: Selection | None = wanted.selection()
    while rest is not None and cursor is None:
        events, rest = yield from read_slice(history, rest)
        for event in events:
            edits = wanted.edits(event) if type(event) is Written else []
            # A page ends between two times, so the time alone is a cursor that any node takes.
            is_long = listed > _MAX_PAGE_EDITS or chars > _MAX_PAGE_CHARS
            is_full = edits and (len(writes) >= limit or is_long)
            if event.at_us != last_us and (is_full or read > _MAX_EVENTS_READ):
                # Where it can be, the time of a write that the caller sees.
                cursor = str(listed_us if is_full else last_us)
                break
            last_us, read = event.at_us, read + 1
            if edits and type(event) is Written:
                writes.setdefault(event.written, []).append((event, edits))
                listed_us = event.at_us
                listed, chars = listed + len(edits), chars + sum(edit.chars for edit in edits)
    page = AuditPage([], cursor, history.summary.dropped, is_copying)
    for number, written in enumerate(sorted(writes, key=lambda one: (-one[0], one[1])), 1):
        parts = sorted(writes[written], key=lambda part: part[0].position)
        page.entries.append((yield from _entry(call, parts)))
        if number % DEFAULT_PAGE_SIZE == 0:
            yield PAUSE
    return json_reply(page)


def get_status(history: History, call: Call) -> Steps[Response]:
    """How far back the history reaches, how long it is kept, and its size on this node."""
    is_copying = not (yield from history.refresh(GLANCING_PATIENCE_S))
    begins = format_timestamp(earliest_us(history, call.store, call.now.wall_us))
    seconds = retention_us(call.store) // US_PER_SECOND
    return json_reply(HistoryStatus(begins, seconds, history.summary.bytes, is_copying))


def _entry(call: Call, parts: list[_Part]) -> Steps[AuditEntry]:
    weight = max(len(edits) for _, edits in parts)
    changes = yield from render_list(parts, lambda part: audit_change(call.rights, *part), weight)
    return audit_entry(call.rights, parts[0][0], changes)


def audit_change(rights: Rights, event: Written, edits: list[Edit]) -> AuditedChange:
    rendered = audited_change(rights, event.object, edits, event.creates)
    rendered.groups = [named(rights, guid) for guid in visible_groups(rights, event.groups)]
    return rendered


def audit_entry(rights: Rights, first: Written, changes: list[AuditedChange]) -> AuditEntry:
    author = first.author
    knows_actor = author.actor is not None and can_read(rights, author.actor)
    return AuditEntry(
        number=old_number(first) or first.at_us,
        at=format_timestamp(first.at_us),
        actor=named(rights, author.actor) if author.actor else None,
        action=author.action,
        changes=changes,
        id=write_id(*first.written),
        node=named(rights, first.machine),
        interface=author.interface or None,
        via=author.via or None,
        key=author.key_id if knows_actor else None,
        unit=author.unit,
    )
