"""The routes that a driver with a history adds to its API."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

from ud_proto.api.call import Call
from ud_proto.api.history import audit, journal, sign_ins, undo
from ud_proto.api.http import Response
from ud_proto.api.payloads import JournalEntry
from ud_proto.api.payloads.history import (
    AuditPage,
    HistoryStatus,
    SignInPage,
    UndoPlan,
    UndoRequest,
)
from ud_proto.api.payloads.replication import Alarm
from ud_proto.api.rendering.paging import PAGING
from ud_proto.api.routing import Access, Route
from ud_proto.history.archive import History
from ud_proto.steps import Steps

_Handler = Callable[[History, Call], Steps[Response]]


def history_routes(history: History) -> list[Route]:
    def route(method: str, path: str, handler: _Handler, *payloads: Any, **more: Any) -> Route:
        bound = update_wrapper(partial(handler, history), handler)
        return Route(method, f"/api/{path}", bound, *payloads, **more)

    anyone, admin = partial(route, access=Access.RIGHTS), partial(route, access=Access.ROOT_ADMIN)
    filters = dict.fromkeys(("actor", "object", "change", "since", "until"), str)
    attempts = dict.fromkeys(("account", "address", "since", "until"), str) | {"failed": bool}
    return [
        anyone("GET", "history", audit.get_status, None, HistoryStatus),
        anyone("GET", "audit", audit.get_audit, None, AuditPage, query=filters | PAGING),
        anyone("GET", "sign-ins", sign_ins.get_sign_ins, None, SignInPage, query=attempts | PAGING),
        anyone("POST", "undo", undo.undo, UndoRequest, UndoPlan),
        admin(
            "GET",
            "journal",
            journal.get_journal,
            None,
            list[JournalEntry],
            query={"kind": str, **PAGING},
        ),
        admin(
            "POST", "journal/{id}/reinstate", undo.reinstate, None, UndoPlan, query={"dryRun": bool}
        ),
        admin("GET", "alarms", journal.get_alarms, None, list[Alarm]),
        admin("DELETE", "alarms", journal.clear_alarms, status=204),
    ]
