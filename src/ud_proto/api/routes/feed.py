"""The change feed: what stands changed since a cursor, local or replicated, by long poll."""

from itertools import islice
from typing import Final

from ud_proto.access.feed_view import resume
from ud_proto.access.rights import Rights
from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.history import ChangeEvent, ChangeKind, ChangePage
from ud_proto.api.rendering.objects import attribute_name, class_name
from ud_proto.api.routing import Access, Route
from ud_proto.clock import US_PER_SECOND
from ud_proto.directory.lookup import root
from ud_proto.errors import BadRequest
from ud_proto.merge import EXISTENCE, LATCH, PLACEMENT, STRUCTURAL, is_creation
from ud_proto.steps import AWAIT_DURABLE, PAUSE, AwaitChange, Steps
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.feed import Position, position_of
from ud_proto.syntax import format_timestamp

# About 15 ms of rendering.
MAX_CHANGES_PER_PAGE: Final = 1000
# Proxies give up on a silent request after a minute. A longer wait is cut to this.
MAX_WAIT_S: Final = 55


def get_changes(call: Call) -> Steps[Response]:
    """Changes after the cursor 'since', waiting up to 'wait' seconds for the first."""
    root(call.store)
    limit = min(call.number("limit", least=1) or MAX_CHANGES_PER_PAGE, MAX_CHANGES_PER_PAGE)
    deadline_us = call.now.monotonic_us + _wait_us(call)
    cursor = call.query().get("since", "")
    while True:
        page = _scan(call, resume(call.rights, cursor), limit)
        cursor, left_us = page.next, deadline_us - call.now.monotonic_us
        if page.changes or (left_us <= 0 and not page.more):
            break
        position = call.node.log_position
        yield PAUSE if page.more else AwaitChange(position, left_us)
        if not page.more and call.node.log_position == position:
            break  # the wait ran out
    # A crash must not take back what a reader has been told, however slow the disk is.
    yield AWAIT_DURABLE
    position_of(call.store.state, cursor)  # raises if the disk refused it
    return json_reply(page)


def _wait_us(call: Call) -> int:
    text = call.query().get("wait") or "0"
    if not (text.isascii() and text.replace(".", "", 1).isdigit()):
        raise BadRequest("wait should be a number of seconds")
    return int(min(float(text), MAX_WAIT_S) * US_PER_SECOND)


def _scan(call: Call, start: Position, limit: int) -> ChangePage:
    store, state, rights = call.store, call.store.state, call.rights
    start.check_not_purged(state)
    rows = list(islice(store.changes.rows(start.usn, state.usn), MAX_CHANGES_PER_PAGE + 1))
    events: list[ChangeEvent] = []
    for index, (usn, entry) in enumerate(rows):
        if len(events) == limit or index == MAX_CHANGES_PER_PAGE:
            return ChangePage(events, start._replace(usn=usn - 1).cursor(state), True)
        if rights.can_read(entry) and (event := _event(rights, entry, start._replace(usn=usn))):
            events.append(event)
    return ChangePage(events, start._replace(usn=state.usn).cursor(state), False)


def _event(rights: Rights, entry: Entry, position: Position) -> ChangeEvent | None:
    """None for a row that holds only secrets, hidden, unaudited or a tombstone's old values."""
    store = rights.store
    row = store.changes.atoms(position.usn, entry)
    atoms = {atom.attribute: atom for atom in row if rights.can_see(atom.attribute, entry)}
    for unlisted in (*store.schema.secrets, *store.unaudited):
        atoms.pop(unlisted, None)
    alive = entry.stage is Stage.ALIVE
    kind: ChangeKind
    if entry.stage is Stage.INCOMPLETE or not atoms:
        return None
    if not alive:
        if EXISTENCE not in atoms and LATCH not in atoms:
            return None
        kind = "deleted" if entry.stage is Stage.DELETED else "shredded"
    elif EXISTENCE in atoms:
        kind = "created" if is_creation(atoms[EXISTENCE], entry.created_us) else "restored"
    else:
        kind = "moved" if PLACEMENT in atoms else "changed"
    names = [attribute_name(store, guid) for guid in atoms if alive and guid not in STRUCTURAL]
    return ChangeEvent(
        id=entry.id,
        kind=kind,
        class_=class_name(store, entry),
        path=None if kind == "shredded" else store.tree.path(entry),
        attributes=sorted(names),
        at=format_timestamp(max(atom.at_us for atom in atoms.values())),
        cursor=position.cursor(store.state),
    )


ROUTES: Final = (
    Route(
        "GET",
        "/api/changes",
        get_changes,
        response=ChangePage,
        access=Access.RIGHTS,
        query={"since": str, "wait": float, "limit": int},
    ),
)
