"""Who the caller is, and the grants behind a right."""

from typing import Final, cast

from ud_proto.access.account_status import is_active
from ud_proto.access.caller import Caller
from ud_proto.access.effective_grants import Grant
from ud_proto.access.membership_routes import MembershipRoute, MembershipRoutes, longest_lived_route
from ud_proto.access.principals import login_of
from ud_proto.access.rights import Rights
from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.accounts import Explanation, GrantPayload, Identity, ObjectRef, Right
from ud_proto.api.rendering.expiries import expiry_text
from ud_proto.api.routes.accounts import must_first
from ud_proto.api.routing import Access, Route
from ud_proto.directory.lookup import by_id
from ud_proto.schema.levels import ROLE_NAMES, Level
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store


def who_am_i(call: Call) -> Response:
    """The caller, and its grants: the places from which it can browse."""
    rights, store = call.rights, call.store
    caller = rights.caller
    assert caller.via != "anonymous"
    entry = store.entries[caller.principal] if caller.principal else None
    held = () if caller.records_only else rights.grants.values()
    grants = [g for grants in held for g in grants if g.container.stage is Stage.ALIVE]
    shown = [_grant(store, g, longest_lived_route(rights, g.grantee)) for g in grants]
    return json_reply(
        Identity(
            via=caller.via,
            id=caller.principal,
            path=store.tree.path(entry) if entry and rights.can_read(entry) else None,
            login=login_of(store, entry) if entry else None,
            scope=caller.scope,
            root_admin=rights.is_root_admin,
            grants=sorted(shown, key=lambda g: g.on.path),
            must_first=must_first(rights),
        )
    )


def explain(call: Call) -> Response:
    """The right that a user or a group has on this object, and the grants behind it."""
    viewer, store, entry = call.rights, call.store, call.target()
    principal = by_id(store, call.arguments[1], viewer)
    theirs = Rights(store, Caller("password", principal.id), call.now.wall_us)
    complete = viewer.reads_all or principal.id == viewer.principal
    routes = MembershipRoutes(theirs, lambda group: complete or viewer.can_read(group))
    grants = [
        (grant, route)
        for grant in theirs.grants_over(entry)
        if complete or viewer.can_read(grant.container)
        for route in routes.to(grant.grantee)
    ]
    least = Level.READ if entry is principal else Level.NONE
    return json_reply(
        Explanation(
            principal=_reference(store, principal),
            object=_reference(store, entry),
            right=_role(max((least, *(grant.level for grant, _ in grants)))),
            active=is_active(store, principal, call.now.wall_us),
            complete=complete,
            grants=[_grant(store, grant, route) for grant, route in grants],
            more_routes=routes.truncated,
        )
    )


def _role(level: Level) -> Right:
    return cast(Right, ROLE_NAMES[level])


def _reference(store: Store, entry: Entry) -> ObjectRef:
    return ObjectRef(entry.id, store.tree.path(entry))


def _grant(store: Store, grant: Grant, route: MembershipRoute) -> GrantPayload:
    through = [_reference(store, group) for group in route.groups]
    expiry = expiry_text(min(grant.until_us, route.until_us))
    return GrantPayload(_role(grant.level), _reference(store, grant.container), through, expiry)


ROUTES: Final = (
    Route("GET", "/api/whoami", who_am_i, response=Identity, access=Access.ANY_TOKEN),
    Route(
        "GET",
        "/api/objects/{id}/rights/{principal}",
        explain,
        response=Explanation,
        access=Access.RIGHTS,
    ),
)
