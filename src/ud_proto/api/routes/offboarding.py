"""Offboarding a user, and seeing first what that would take."""

from functools import partial
from typing import Final

from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.offboarding import HeldAccess, OffboardingReport
from ud_proto.api.routing import Access, Route
from ud_proto.auth.offboarding import Offboarding, offboard, plan_offboarding
from ud_proto.store.entry import Stage


def preview_offboarding(call: Call) -> Response:
    """What offboarding this user would take away."""
    return _report(call, plan_offboarding(call.rights, call.target()))


def offboard_user(call: Call) -> Response:
    """Disable a user, and remove its password, keys, memberships and grants, all or nothing."""
    with call.transaction("offboard") as tx:
        done = offboard(tx, call.rights, call.target())
    return _report(call, done)


def _report(call: Call, plan: Offboarding) -> Response:
    removed: list[HeldAccess] = []
    left: list[HeldAccess] = []
    for holder, attribute, is_removable in plan.links:
        is_deleted = holder.stage is not Stage.ALIVE
        held = HeldAccess(holder.id, call.store.tree.path(holder), attribute, is_deleted)
        (removed if is_removable else left).append(held)
    secrets = plan.has_password, len(plan.api_keys), plan.ssh_keys
    return json_reply(OffboardingReport(removed, left, call.rights.reads_all, *secrets))


_PATH: Final = "/api/objects/{id}/offboarding"
_route = partial(Route, response=OffboardingReport, access=Access.RIGHTS)

ROUTES: Final = (_route("GET", _PATH, preview_offboarding), _route("POST", _PATH, offboard_user))
