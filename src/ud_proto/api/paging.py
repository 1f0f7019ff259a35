"""Optional paging by key, so that writes between two pages cause no gap and no repeat."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Sequence
from heapq import nsmallest
from typing import Final, NamedTuple, TypeVar

from ud_proto.api.call import JSON_TYPE, Call
from ud_proto.api.converters import encode
from ud_proto.api.http import Response
from ud_proto.errors import BadRequest
from ud_proto.steps import PAUSE, Steps, slices

T = TypeVar("T")

PAGING: Final = {"limit": int, "cursor": str}
NEXT_CURSOR: Final = "next-cursor"

# About 10 ms of checking rights and sorting.
_ITEMS_PER_SLICE: Final = 10_000


class Page(NamedTuple):
    limit: int | None = None
    after: str | None = None

    def cut(
        self, items: Sequence[T], key: Callable[[T], str | None]
    ) -> Steps[tuple[list[T], str | None]]:
        """This page's items in key order, and the next page's cursor. A key of None hides one."""
        limit, after = self
        found: dict[str, T] = {}
        keys: list[str] = []
        for some in slices(items, _ITEMS_PER_SLICE):
            keyed = {
                text: item
                for item in some
                if (text := key(item)) is not None and (after is None or text > after)
            }
            found.update(keyed)
            keys += sorted(keyed) if limit is None else nsmallest(limit + 1, keyed)
            if len(items) > _ITEMS_PER_SLICE:
                yield PAUSE
        keys.sort()  # quick, since it only merges the sorted runs
        page = [found[text] for text in keys[:limit]]
        if limit is None or len(keys) <= limit:
            return page, None
        return page, "k" + urlsafe_b64encode(keys[limit - 1].encode()).decode().rstrip("=")


EVERYTHING: Final = Page()


def asked_page(call: Call) -> Page:
    if not call.query_text:
        return EVERYTHING
    limit, cursor = call.number("limit", least=1), call.query().get("cursor")
    if not cursor:
        return Page(limit)
    try:
        if cursor[0] == "k":
            return Page(limit, urlsafe_b64decode(cursor[1:] + "==").decode())
    except ValueError:
        pass
    raise BadRequest("cursor should be what the page before gave")


def page_reply(items: object, cursor: str | None) -> Response:
    """A bare array has no room for the cursor, so that goes in a header."""
    headers = (JSON_TYPE, (NEXT_CURSOR, cursor)) if cursor else (JSON_TYPE,)
    return Response(200, headers, encode(items))
