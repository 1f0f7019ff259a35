"""``at=``: a route's own handler, run on the directory as it was."""

from collections.abc import Callable
from contextlib import closing
from functools import wraps
from typing import Final

from attrs import evolve
from msgspec.structs import replace

from ud_proto.access.rights import Rights
from ud_proto.api.call import Call
from ud_proto.api.http import Response
from ud_proto.api.routing import Route
from ud_proto.directory.lookup import check_joined
from ud_proto.directory.node import Node
from ud_proto.errors import BadRequest
from ud_proto.history import scopes
from ud_proto.history.archive import History
from ud_proto.history.past import Past, PastStore, check_within_history
from ud_proto.naming import parse_guid
from ud_proto.steps import Steps
from ud_proto.store.entry import Entry
from ud_proto.syntax import parse_timestamp

_Scope = Callable[[Past, Call], Steps[None]]

# A past that is smaller than this is built again for each page.
_CACHED_OBJECTS: Final = 1_000


class _PastRights(Rights):
    """The caller's rights of today. A right that has been taken away shows nothing of the past."""

    def __init__(self, today: Rights, past: PastStore) -> None:
        vars(self).update(vars(today), store=past)
        self._today = today

    def can_read(self, entry: Entry) -> bool:
        present = self._today.store.entries.get(entry.id)
        return self.reads_all if present is None else self._today.can_read(present)


class _PastNode(Node):
    """A node that shows another store, and takes no write."""

    def __init__(self, node: Node, past: PastStore) -> None:
        vars(self).update(vars(node), store=past, storage_failure="the past cannot be changed")


def reading_the_past(route: Route, history: History | None) -> Route:
    """The route with ``at``. One that cannot honour it refuses it, and never shows today."""
    scope, handler = _SCOPES.get(route.path), route.handler
    has_past = route.path in _SCOPES

    @wraps(handler)
    def handle(call: Call) -> Response | Steps[Response]:
        if "at=" not in call.query_text or (at := call.query().get("at")) is None:
            return handler(call)
        if not has_past:
            raise BadRequest("this route cannot show the past")
        if history is None:
            raise BadRequest("this node keeps no history, so it cannot show the past")
        return _answer(call, route, history, scope, parse_timestamp(at))

    query = {**route.query, "at": str} if has_past else route.query
    return evolve(route, handler=handle, query=query)


def is_about_objects(route: Route) -> bool:
    is_listing = route.path in _SCOPES or route.path in ("/api/morgue", "/api/conflicts")
    return route.method == "GET" and (is_listing or "/objects/" in route.path)


def _answer(
    call: Call, route: Route, history: History, scope: _Scope | None, at_us: int
) -> Steps[Response]:
    check_joined(call.store)
    past = yield from _past_store(call, route, history, scope, at_us)
    then = replace(
        call,
        node=_PastNode(call.node, past),
        now=call.now._replace(wall_us=at_us),
        rights=_PastRights(call.rights, past),
    )
    outcome = route.handler(then)
    if isinstance(outcome, Response):
        return outcome
    with closing(outcome):
        result = None
        while True:
            try:
                step = outcome.send(result)
            except StopIteration as done:
                response: Response = done.value
                return response
            result = yield step
            then.rights = _PastRights(call.rights, past)


def _past_store(
    call: Call, route: Route, history: History, scope: _Scope | None, at_us: int
) -> Steps[PastStore]:
    cache, asked = history.past, call.query().get("attributes")
    question = at_us, scope and (route.path, asked, *call.arguments)
    while scope is None and cache.building:
        yield from history.rest()
    for known in (at_us, None), question:
        if store := cache.get(known, call.store, call.now.monotonic_us):
            return store
    past, erasures = Past(history, call.store, at_us), call.store.erasures
    is_settled = at_us < call.now.wall_us
    cache.building |= scope is None
    try:
        yield from history.refresh()
        check_within_history(history, call.store, at_us, call.now.wall_us)
        if scope is None:
            store = yield from scopes.everything(past)
        else:
            yield from scope(past, call)
            store = yield from scopes.assembled(past)
    finally:
        cache.building &= scope is not None
    if is_settled and len(store.entries) > _CACHED_OBJECTS:
        cache.put(question, erasures, store, call.now.monotonic_us)
    return store


def _target(call: Call, index: int = 0) -> str:
    """What the caller may not read is not looked into, and the handler then refuses it."""
    entry = call.store.entries.get(guid := parse_guid(call.arguments[index]) or "")
    return guid if entry is None or call.rights.can_name(entry) else ""


def _root(past: Past, call: Call) -> Steps[None]:
    return scopes.one_object(past, past.present.state.domain_id)


def _path(past: Past, call: Call) -> Steps[None]:
    guid = yield from scopes.at_path(past, "/" + call.arguments[0])
    if guid and "return=minimal" not in call.request.headers.get("prefer", "").lower():
        yield from scopes.one_object(past, guid)


def _object(past: Past, call: Call) -> Steps[None]:
    return scopes.one_object(past, _target(call))


def _listing(gather: Callable[[Past, str], Steps[None]]) -> _Scope:
    def scope(past: Past, call: Call) -> Steps[None]:
        # These could follow links in any direction, out of the objects that are gathered.
        if call.query().get("filter") or call.query().get("base", "/") not in ("", "/"):
            raise BadRequest("with at, use filter and base on /api/search")
        yield from gather(past, _target(call))
        if "memberof" in call.query().get("attributes", "").lower():
            for guid in [*past.objects]:
                yield from scopes.groups_and_grants(past, guid)
        # A reference shows only if its target is there. Members are listed only when asked for.
        asked = {name.strip().lower() for name in call.query().get("attributes", "").split(",")}
        is_asked = not asked.isdisjoint(("member", "uniquemember", "memberuid"))
        if is_asked:
            yield from past.gather([*past.objects], members=None)
        skipped = () if is_asked else (past.present.ids["member"],)
        wanted = past.present.schema.attributes.keys() - skipped
        gathered = filter(None, past.objects.values())
        yield from past.gather([target for held in gathered for target in held.targets(wanted)])

    return scope


def _rights(past: Past, call: Call) -> Steps[None]:
    yield from past.gather([_target(call)])
    yield from scopes.groups_and_grants(past, _target(call, 1))


_OBJECT: Final = "/api/objects/{id}"
# None stands for the whole directory.
_SCOPES: Final[dict[str, _Scope | None]] = {
    "/api/root": _root,
    "/api/path": _root,
    "/api/path/{path*}": _path,
    _OBJECT: _object,
    _OBJECT + "/attributes/{name}": _object,
    _OBJECT + "/referencedBy": _object,
    _OBJECT + "/children": lambda past, call: scopes.children(past, _target(call)),
    _OBJECT + "/groups": _listing(scopes.groups_and_grants),
    _OBJECT + "/members": _listing(scopes.members),
    _OBJECT + "/rights/{principal}": _rights,
    "/api/search": None,
}
