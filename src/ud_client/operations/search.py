"""Finding objects by filter, and through group nesting."""

from collections.abc import Iterable, Mapping

from ud_client.calls import api_target, fetch
from ud_client.client_base import ClientBase, iteration, operation
from ud_client.steps import Emit, Items, Steps
from ud_client.targets import Target, address, resolve
from ud_client.values import Scalar, to_text
from ud_proto.api.payloads import SearchHit, SearchPage
from ud_proto.search import build_filter

EVERYTHING = "(objectClass=*)"


class SearchOperations(ClientBase):
    @iteration
    def search(
        self,
        filter: str = EVERYTHING,
        *values: Scalar,
        base: Target = "/",
        scope: str = "sub",
        attributes: Iterable[str] | None = None,
        page_size: int | None = None,
    ) -> Items[SearchHit]:
        """Every match of an RFC 4515 filter, fetched page by page.

        Put untrusted text in ``values``, which fill the filter's ``{}`` fields and match only
        themselves: ``client.search("(mail={})", address)``. ``scope`` is ``base``, ``one``,
        ``sub`` or ``children``. ``attributes`` defaults to all that each object stores.
        """
        query = _query(filter, values, base, scope, attributes, page_size)
        return every_page(("search",), query)

    @operation
    def search_page(
        self,
        filter: str = EVERYTHING,
        *values: Scalar,
        base: Target = "/",
        scope: str = "sub",
        attributes: Iterable[str] | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Steps[SearchPage]:
        """One page of ``search``. Its ``next`` is the ``cursor`` of the following one."""
        query = _query(filter, values, base, scope, attributes, limit)
        return fetch(SearchPage, "GET", api_target("search", **query, cursor=cursor))

    @iteration
    def groups(
        self, target: Target, *, attributes: Iterable[str] | None = None
    ) -> Items[SearchHit]:
        """Every group that holds the object, directly or through other groups."""
        segments = ("objects", (yield from resolve(target)), "groups")
        yield from every_page(segments, {"attributes": _names(attributes)})

    @iteration
    def members(
        self, target: Target, *, attributes: Iterable[str] | None = None
    ) -> Items[SearchHit]:
        """Everything in the group, directly or through other groups, those groups included."""
        segments = ("objects", (yield from resolve(target)), "members")
        yield from every_page(segments, {"attributes": _names(attributes)})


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


def every_page(
    segments: tuple[str, ...], query: Mapping[str, str | int | None]
) -> Items[SearchHit]:
    cursor = None
    while True:
        page = yield from fetch(SearchPage, "GET", api_target(*segments, **query, cursor=cursor))
        for hit in page.objects:
            yield Emit(hit)
        if (cursor := page.next) is None:
            return
