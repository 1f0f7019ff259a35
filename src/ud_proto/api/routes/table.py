"""Which module holds the routes of each topic. Most are imported when a request first needs one.

A path's *topic* is its segment after ``/api/``, or after ``/api/objects/{id}/``.
"""

from collections.abc import Iterable
from functools import partial
from importlib import import_module
from typing import Final

from ud_proto.api.history.past import is_about_objects, reading_the_past
from ud_proto.api.routes import objects
from ud_proto.api.routing import Route, Router
from ud_proto.history.archive import History

FABRIC_TOPICS: Final = "fabric msgs sync machines"
_HISTORY_TOPICS: Final = "history audit sign-ins undo journal alarms"
_TOPICS: Final = {
    "summaries": "summaries",
    "batch": "batch",
    "schema": "schema",
    "node": "node gc journal",
    "morgue": "morgue",
    "accounts": "login logout links keys posix",
    "passwords": "login invitation password passwords sign-in unlock",
    "offboarding": "offboarding",
    "second_factors": "login passkeys recovery-codes second-factors totp",
    "sign_in_policies": "policy policies",
    "rights": "rights whoami",
    "feed": "changes",
    "imports": "import",
    "audit": "audit",
    "search": "search groups members",
    "replication": "alarms conflicts digest quarantine",
    "fabric": FABRIC_TOPICS,
}


def add_routes(router: Router, history: History | None) -> None:
    """Those that need nothing from a driver but its history, if it has one."""

    def with_past(routes: Iterable[Route]) -> list[Route]:
        return [reading_the_past(one, history) if is_about_objects(one) else one for one in routes]

    def routes_in(module: str) -> list[Route]:
        return with_past(import_module(f"{__package__}.{module}").ROUTES)

    for route in with_past(objects.ROUTES):
        router.add(route)
    for module, topics in _TOPICS.items():
        router.add_on_demand(topics, partial(routes_in, module))
    if history is not None:
        router.add_on_demand(_HISTORY_TOPICS, partial(_history_routes, history))


def _history_routes(history: History) -> list[Route]:
    from ud_proto.api.history.table import history_routes

    return history_routes(history)
