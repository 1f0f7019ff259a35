"""Following changes, reading who made them and who signed in, the past, and undoing."""

import re
from copy import copy
from datetime import datetime
from typing import Any, Self
from urllib.parse import urlencode

from attrs import evolve

from ud_client.calls import api_target, fetch
from ud_client.client_base import ClientBase, iteration, operation
from ud_client.errors import TransportError, UnexpectedReply
from ud_client.steps import Call, Emit, Items, Sleep, Steps
from ud_client.targets import Target, resolve
from ud_client.values import to_text
from ud_proto.api.payloads.history import (
    AuditEntry,
    AuditPage,
    ChangeEvent,
    ChangePage,
    HistoryStatus,
    SignInEntry,
    SignInPage,
    UndoPlan,
    UndoRequest,
)
from ud_proto.errors import DirectoryError
from ud_proto.history.units import UNIT_HEADER, check_unit

_POLL_S = 30
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.1, 5.0
# The past is read with today's schema and by today's caller.
_TIMELESS = re.compile(r"/api/(schema|schema/names|whoami|history)(\?|$)")
_HAS_PAST = re.compile(r"/api/(root|path|objects|search)([/?]|$)")
# A node may have to read its whole directory before it answers.
_LONG_WORK_S = 600.0


class HistoryOperations(ClientBase):
    _at: str | None = None
    _unit: str | None = None

    def at(self, time: datetime) -> Self:
        """A view of this client that reads objects, searches, groups and rights as they were.

        Anything else raises ``ValueError``. It shares this client's connections: do not close it.
        """
        view = copy(self)
        view._at = to_text(time)
        return view

    def unit(self, name: str) -> Self:
        """A view of this client whose writes ``undo(name)`` takes back together.

        It shares this client's connections: do not close it.
        """
        view = copy(self)
        view._unit = check_unit(name)
        return view

    def _authorize(self, call: Call) -> Call:
        if self._unit is not None:
            call = evolve(call, headers={**call.headers, UNIT_HEADER: self._unit})
        if self._at is not None and not (call.method == "GET" and _TIMELESS.match(call.target)):
            if call.method != "GET" or not _HAS_PAST.match(call.target):
                raise ValueError("a view of the past only reads objects, groups and rights")
            query = ("&" if "?" in call.target else "?") + urlencode({"at": self._at})
            call = evolve(call, target=call.target + query, patience_s=_LONG_WORK_S)
        return super()._authorize(call)

    @operation
    def history(self) -> Steps[HistoryStatus]:
        """When the history begins, how long it is kept, and its size on this node."""
        return fetch(HistoryStatus, "GET", "/api/history")

    @operation
    def undo(
        self,
        *changes: str,
        actor: Target | None = None,
        since: datetime | None = None,
        dry_run: bool = False,
    ) -> Steps[UndoPlan]:
        """Take back changes and units, or all that ``actor`` has done ``since``, in one write.

        What has been changed again is left alone, and listed in ``left``.
        """
        start = None if since is None else to_text(since)
        body = UndoRequest([*changes], (yield from _account(actor)), start, dry_run)
        return (yield from fetch(UndoPlan, "POST", "/api/undo", body, patience_s=_LONG_WORK_S))

    @operation
    def reinstate(self, entry: str, *, dry_run: bool = False) -> Steps[UndoPlan]:
        """Write again the lost value of the journal entry that has this id."""
        url = api_target("journal", entry, "reinstate", dryRun="true" if dry_run else None)
        return fetch(UndoPlan, "POST", url)

    @operation
    def changes(
        self, since: str | None = None, *, wait: float = 0, limit: int | None = None
    ) -> Steps[ChangePage]:
        """One page of the feed: after a cursor, from ``"now"``, or with None from the start."""
        url = api_target("changes", since=since, wait=f"{wait:f}", limit=limit)
        return fetch(ChangePage, "GET", url, patience_s=wait)

    @iteration
    def watch(self, since: str | None = "now", *, outage_s: float = 300) -> Items[ChangeEvent]:
        """Every change from ``since`` on, without end. Keep a change's ``cursor`` to resume later.

        ``"now"`` is the moment that iteration starts, and None gives every object first. It rides
        out a restart of up to ``outage_s``. Raises ``CursorExpired`` rather than leave a gap.
        """
        page = yield from HistoryOperations.changes.steps(self, since)
        while True:
            for change in page.changes:
                yield Emit(change)
            page = yield from _next_page(self, page.next, outage_s)

    @iteration
    def audit(
        self,
        *,
        actor: Target | None = None,
        object: Target | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        change: str | None = None,
    ) -> Items[AuditEntry]:
        """The writes that any node accepted, the newest first.

        ``actor`` may be ``"admin-token"``. ``change`` is the id of one write, or a unit's name.
        """
        query = {
            "actor": (yield from _account(actor)),
            "until": None if until is None else to_text(until),
            "change": change,
            "object": None if object is None else (yield from resolve(object)),
            "since": None if since is None else to_text(since),
        }
        yield from _every_entry(AuditPage, "audit", query)

    @iteration
    def sign_ins(
        self,
        user: Target | None = None,
        *,
        failed: bool = False,
        address: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Items[SignInEntry]:
        """The sign-ins and failures that any node saw, the newest first."""
        query = {
            "account": None if user is None else (yield from resolve(user)),
            "failed": "true" if failed else None,
            "address": address,
            "since": None if since is None else to_text(since),
            "until": None if until is None else to_text(until),
        }
        yield from _every_entry(SignInPage, "sign-ins", query)


def _every_entry(
    kind: type[AuditPage] | type[SignInPage], route: str, query: dict[str, str | None]
) -> Items[Any]:
    cursor = None
    while True:
        page: Any = yield from fetch(kind, "GET", api_target(route, **query, cursor=cursor))
        for entry in page.entries:
            yield Emit(entry)
        if (cursor := page.next) is None:
            return


def _account(actor: Target | None) -> Steps[str | None]:
    if actor is None or actor == "admin-token":
        return None if actor is None else str(actor)
    return (yield from resolve(actor))


def _next_page(session: ClientBase, cursor: str, outage_s: float) -> Steps[ChangePage]:
    pause_s = _FIRST_RETRY_S
    while True:
        try:
            return (yield from HistoryOperations.changes.steps(session, cursor, wait=_POLL_S))
        except (TransportError, DirectoryError) as error:
            if outage_s <= 0 or not _may_pass(error):
                raise
        yield Sleep(pause_s)
        outage_s, pause_s = outage_s - pause_s, min(2 * pause_s, _LONGEST_RETRY_S)


def _may_pass(error: TransportError | DirectoryError) -> bool:
    if isinstance(error, UnexpectedReply):
        return error.http_status in (502, 503, 504)  # a proxy's, while the node is away
    return isinstance(error, TransportError) or error.status in (429, 503)
