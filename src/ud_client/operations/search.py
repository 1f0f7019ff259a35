"""Finding objects by filter, and through group nesting."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ud_client.calls import api_target, fetch
from ud_client.client_base import ClientBase, iteration, operation
from ud_client.results import Hit, HitPage, read_page
from ud_client.steps import Emit, Items, Steps
from ud_client.targets import Target, address, resolve
from ud_client.values import Scalar, to_text
from ud_proto.api.payloads import SearchHit, SearchPage
from ud_proto.search import build_filter

EVERYTHING = "(objectClass=*)"
_Query = Mapping[str, str | int | None]


class SearchOperations(ClientBase):
    @iteration
    def search(
        self,
        filter: str = EVERYTHING,
        *values: Scalar,
        text: str | None = None,
        base: Target = "/",
        scope: str = "sub",
        attributes: Iterable[str] | None = None,
        page_size: int | None = None,
    ) -> Items[Hit]:
        """Every match of an RFC 4515 filter, fetched page by page.

        Put untrusted text in ``values``, which fill the filter's ``{}`` fields and match only
        themselves: ``client.search("(mail={})", address)``. ``scope`` is ``base``, ``one``,
        ``sub`` or ``children``. ``attributes`` defaults to all that each object stores.
        With ``text``, a match must also hold each of its words, in any name or value.
        """
        query = _query(filter, values, base, scope, attributes, page_size) | {"text": text}
        return _hits(self, ("search",), query)

    @operation
    def search_page(
        self,
        filter: str = EVERYTHING,
        *values: Scalar,
        text: str | None = None,
        base: Target = "/",
        scope: str = "sub",
        attributes: Iterable[str] | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Steps[HitPage]:
        """One page of ``search``. Its ``next`` is the ``cursor`` of the following one."""
        query = _query(filter, values, base, scope, attributes, limit) | {"text": text}
        return read_page(self, api_target("search", **query, cursor=cursor), _asked(query))

    @iteration
    def groups(self, target: Target, *, attributes: Iterable[str] | None = None) -> Items[Hit]:
        """Every group that holds the object, directly or through other groups."""
        segments = ("objects", (yield from resolve(target)), "groups")
        yield from _hits(self, segments, {"attributes": _names(attributes)}, "member")

    @iteration
    def members(self, target: Target, *, attributes: Iterable[str] | None = None) -> Items[Hit]:
        """Everything in the group, directly or through other groups, those groups included."""
        segments = ("objects", (yield from resolve(target)), "members")
        yield from _hits(self, segments, {"attributes": _names(attributes)}, "member")


def _names(attributes: Iterable[str] | None) -> str | None:
    return attributes if attributes is None or isinstance(attributes, str) else ",".join(attributes)


def _query(
    filter_: str,
    values: tuple[Scalar, ...],
    base: Target,
    scope: str,
    attributes: Iterable[str] | None,
    limit: int | None,
) -> dict[str, str | int | None]:
    return {
        # With no values the braces are the filter's own, as in (description={draft}*).
        "filter": build_filter(filter_, *map(to_text, values)) if values else filter_,
        "base": address(base),
        "scope": scope,
        "attributes": _names(attributes),
        "limit": limit,
    }


def _asked(query: _Query) -> str | None:
    return None if (names := query.get("attributes")) is None else str(names)


def _hits(client: ClientBase, segments: tuple[str, ...], query: _Query, *unread: str) -> Items[Hit]:
    return _paged(lambda url: read_page(client, url, _asked(query), *unread), segments, query)


def every_page(segments: tuple[str, ...], query: _Query) -> Items[SearchHit]:
    """The hits as the API gives them, which know no aliases."""
    return _paged(lambda url: fetch(SearchPage, "GET", url), segments, query)


def _paged(
    read: Callable[[str], Steps[SearchPage]], segments: tuple[str, ...], query: _Query
) -> Items[Any]:
    cursor = None
    while True:
        page = yield from read(api_target(*segments, **query, cursor=cursor))
        for hit in page.objects:
            yield Emit(hit)
        if (cursor := page.next) is None:
            return
