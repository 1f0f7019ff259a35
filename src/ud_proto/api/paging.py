"""Optional paging by key, so that writes between two pages cause no gap and no repeat."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Collection
from heapq import nsmallest
from typing import Final, NamedTuple

from ud_proto.api.call import JSON_TYPE, Call
from ud_proto.api.converters import encode
from ud_proto.api.http import Response
from ud_proto.errors import BadRequest

PAGING: Final = {"limit": int, "cursor": str}
NEXT_CURSOR: Final = "next-cursor"


class Page(NamedTuple):
    limit: int | None = None
    after: str | None = None

    def cut(self, keys: Collection[str]) -> tuple[list[str], str | None]:
        """This page's keys in order, and the cursor of the next page if there is one."""
        if (after := self.after) is not None:
            keys = [key for key in keys if key > after]
        if self.limit is None or len(keys) <= self.limit:
            return sorted(keys), None
        chosen = nsmallest(self.limit, keys)
        return chosen, "k" + urlsafe_b64encode(chosen[-1].encode()).decode().rstrip("=")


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
