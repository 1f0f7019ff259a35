"""The audit log of a node that keeps no history: its own writes, without their values."""

from typing import Final

from ud_proto.access.rights import Rights
from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.history import (
    AuditedChange,
    AuditedLink,
    AuditEntry,
    AuditPage,
)
from ud_proto.api.rendering.history import STAGE_KINDS, named
from ud_proto.api.rendering.long_lists import ITEMS_PER_SLICE, render_list
from ud_proto.api.rendering.objects import attribute_name
from ud_proto.api.rendering.paging import PAGING
from ud_proto.api.routing import Access, Route
from ud_proto.errors import BadObjectId, BadRequest
from ud_proto.merge import EXISTENCE, PLACEMENT
from ud_proto.naming import parse_guid
from ud_proto.steps import PAUSE, Steps
from ud_proto.store.audit import CREATED, Mark, decode_record
from ud_proto.syntax import format_timestamp, parse_timestamp

DEFAULT_PAGE_SIZE: Final = 100
# A page ends early once it lists this many changes and links.
_MAX_PAGE_MARKS: Final = 2 * ITEMS_PER_SLICE
# About 5,000 single writes.
_BYTES_PER_SLICE: Final = 800_000


def get_audit(call: Call) -> Steps[Response]:
    """The writes that this node accepted, the newest first."""
    if not call.query().keys().isdisjoint(("change", "until")):
        raise BadRequest("this node keeps no history, so it cannot select by change or until")
    store, since = call.store, call.query().get("since")
    actor, subject = (guid_of(call.query().get(name), name) for name in ("actor", "object"))
    since_us = parse_timestamp(since) if since else None
    limit = call.number("limit", least=1) or DEFAULT_PAGE_SIZE
    needles = [guid.encode() for guid in (actor, subject) if guid]
    records = store.audit.before(call.number("cursor"))
    page, listed = AuditPage([], None, store.audit.dropped), 0
    scanned = 0
    for encoded in records:
        if scanned > _BYTES_PER_SLICE:
            scanned = 0
            yield PAUSE
        scanned += len(encoded)
        if not all(needle in encoded for needle in needles):
            continue
        record = decode_record(encoded)
        changes = [change for change in record.changes if not subject or _names(change, subject)]
        if not changes or actor not in (None, record.actor):
            continue
        if since_us is not None and record.at_us < since_us:
            continue
        if len(page.entries) == limit or listed > _MAX_PAGE_MARKS:
            page.next = str(page.entries[-1].number)
            break
        sizes = [len(marks) for _, marks in changes]
        listed += sum(sizes)
        page.entries.append(
            AuditEntry(
                number=record.number,
                at=format_timestamp(record.at_us),
                actor=named(call.rights, record.actor) if record.actor else None,
                action=record.action,
                changes=(
                    yield from render_list(
                        changes, lambda c: _change(call.rights, *c), max(1, *sizes)
                    )
                ),
            )
        )
    return json_reply(page)


def guid_of(text: str | None, parameter: str) -> str | None:
    """It need not exist any more."""
    if text and parse_guid(text) is None:
        raise BadObjectId(f"{parameter} should be a GUID")
    return parse_guid(text) if text else None


def _names(change: tuple[str, list[Mark]], guid: str) -> bool:
    return change[0] == guid or any(isinstance(m, tuple) and m[1] == guid for m in change[1])


def _change(rights: Rights, guid: str, marks: list[Mark]) -> AuditedChange:
    store = rights.store
    change = AuditedChange(named(rights, guid), "changed")
    for mark in marks:
        if mark == CREATED:
            change.kind = "created"
        elif isinstance(mark, str):
            change.attributes.append(attribute_name(store, mark))
        elif mark[0] == EXISTENCE:
            change.kind = STAGE_KINDS[mark[1]]
        elif mark[0] == PLACEMENT:
            change.kind, change.parent = "moved", named(rights, mark[1])
        else:
            attribute, target, added = mark
            link = AuditedLink(attribute_name(store, attribute), named(rights, target), added)
            change.links.append(link)
    return change


ROUTES: Final = (
    Route(
        "GET",
        "/api/audit",
        get_audit,
        response=AuditPage,
        access=Access.ROOT_ADMIN,
        query={"actor": str, "object": str, "since": str, **PAGING},
    ),
)
