"""Search, and an object's effective groups and members."""

from collections.abc import Sequence
from functools import partial
from typing import Final

import orjson

from ud_proto.api.call import Call
from ud_proto.api.http import Response
from ud_proto.api.payloads import SearchPage
from ud_proto.api.rendering.attribute_names import result_headers
from ud_proto.api.rendering.paging import PAGING
from ud_proto.api.rendering.search_hits import SearchHits
from ud_proto.api.routing import Access, Route
from ud_proto.directory.lookup import by_id_or_path, root
from ud_proto.errors import BadRequest, NoSuchObject
from ud_proto.mapping.catalog import catalog_of
from ud_proto.naming import parse_guid
from ud_proto.search import parse_filter
from ud_proto.search.filters import And, Extensible, Filter
from ud_proto.search.free_text import words_of
from ud_proto.search.query import Query, Scope, matches
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import Steps
from ud_proto.store.entry import Entry

DEFAULT_PAGE_SIZE: Final = 1000
MAX_PAGE_SIZE: Final = 10_000
# A page ends early once it is this large, so that a few huge groups cannot add up.
MAX_PAGE_BYTES: Final = 8 << 20

_SCOPES: Final = {
    "base": Scope.BASE,
    "one": Scope.ONE,
    "sub": Scope.SUB,
    "subtree": Scope.SUB,
    "children": Scope.CHILDREN,
}


def search(call: Call) -> Steps[Response]:
    """The objects that match an RFC 4515 filter, and hold each word of ``text``."""
    return _page(call, _view(call), (), None)


def groups(call: Call) -> Steps[Response]:
    """The groups that hold an object, directly or through nesting."""
    return _through_nesting(call, "member")


def members(call: Call) -> Steps[Response]:
    """The members of a group, directly or through nesting."""
    return _through_nesting(call, "memberOf")


def _view(call: Call) -> ReadView:
    return ReadView(call.store, None if call.rights.sees_all else call.rights, call.now.wall_us)


def _through_nesting(call: Call, attribute: str) -> Steps[Response]:
    view = _view(call)
    start = _shown(view, call.target(), call.arguments[0])
    return _page(call, view, (Extensible(attribute, "inChainMatch", start.id),), start)


def _shown(view: ReadView, entry: Entry, asked: str) -> Entry:
    if not view.shows(entry):
        raise NoSuchObject(f"no live object is at {asked[:1000]!r}")
    return entry


def _page(
    call: Call, view: ReadView, nesting: Sequence[Filter], start: Entry | None
) -> Steps[Response]:
    parameters = {name: text for name, text in call.query().items() if text}
    query = _query(call, view, parameters, nesting)
    catalog = catalog_of(view.store.schema)
    names = [name.strip() for name in call.query().get("attributes", "*").split(",")]
    # Asking for somebody's groups should not cost as much as those groups are large.
    unasked = {view.ids["member"]} if nesting else set()
    renderer = SearchHits(view, catalog, names, unasked)
    query.link_reader = renderer.link_reader
    hits: list[bytes] = []
    size, last, cursor = 0, None, None
    for found in matches(view, catalog, query):
        if not isinstance(found, Subject):
            yield found
            view.viewer = _view(call).viewer  # an attribute may have been hidden meanwhile
            renderer.resume()
        elif found.entry is start:
            continue  # in a loop, a group holds itself
        elif len(hits) == query.page_size or size > MAX_PAGE_BYTES:
            cursor = last
            break
        else:
            hits.append(renderer.at_once(found) or (yield from renderer.in_slices(found)))
            size, last = size + len(hits[-1]), found.entry.id
    page = {"objects": [orjson.Fragment(hit) for hit in hits], "next": cursor}
    return Response(200, result_headers(call), orjson.dumps(page))


def _query(
    call: Call, view: ReadView, parameters: dict[str, str], nesting: Sequence[Filter]
) -> Query:
    terms = [*nesting, parse_filter(parameters["filter"])] if "filter" in parameters else nesting
    base = root(view.store)
    if (asked := parameters.get("base", "/")) not in ("/", base.id):
        base = _shown(view, by_id_or_path(view.store, asked, call.rights), asked)
    scope = _SCOPES.get(parameters.get("scope", "sub"))
    if scope is None:
        raise BadRequest("scope should be base, one, sub or children")
    limit = call.number("limit", least=1) or DEFAULT_PAGE_SIZE
    after = parameters.get("cursor", "")
    if after and parse_guid(after) != after:
        raise BadRequest("cursor should be the 'next' of the page before")
    words = words_of(parameters.get("text", ""))
    filter_ = terms[0] if len(terms) == 1 else And(terms)
    return Query(filter_, base, scope, min(limit, MAX_PAGE_SIZE), after, words=words)


_QUERY: Final = {**dict.fromkeys(("filter", "text", "base", "scope", "attributes"), str), **PAGING}
_route = partial(Route, "GET", response=SearchPage, access=Access.RIGHTS, query=_QUERY)

ROUTES: Final = (
    _route("/api/search", search),
    _route("/api/objects/{id}/groups", groups),
    _route("/api/objects/{id}/members", members),
)
