"""Following changes as they happen, and reading who made them."""

from datetime import datetime

from ud_client.calls import api_target, fetch
from ud_client.client_base import ClientBase, iteration, operation
from ud_client.errors import TransportError, UnexpectedReply
from ud_client.steps import Emit, Items, Sleep, Steps
from ud_client.targets import Target, resolve
from ud_client.values import to_text
from ud_proto.api.payloads.history import AuditEntry, AuditPage, ChangeEvent, ChangePage
from ud_proto.errors import DirectoryError

_POLL_S = 30
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.1, 5.0


class HistoryOperations(ClientBase):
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
    ) -> Items[AuditEntry]:
        """The writes that this node accepted, the newest first."""
        query = {
            "actor": None if actor is None else (yield from resolve(actor)),
            "object": None if object is None else (yield from resolve(object)),
            "since": None if since is None else to_text(since),
        }
        cursor = None
        while True:
            page = yield from fetch(AuditPage, "GET", api_target("audit", **query, cursor=cursor))
            for entry in page.entries:
                yield Emit(entry)
            if (cursor := page.next) is None:
                return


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
