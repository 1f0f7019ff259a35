"""Optional paging by key, so that writes between two pages cause no gap and no repeat."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import Final, NamedTuple, TypeVar

from ud_proto.api.call import JSON_TYPE, Call
from ud_proto.api.converters import encode
from ud_proto.api.http import Response
from ud_proto.errors import BadRequest, CursorExpired
from ud_proto.steps import PAUSE, Steps, slices

T = TypeVar("T")

PAGING: Final = {"limit": int, "cursor": str}
NEXT_CURSOR: Final = "next-cursor"

# About 10 ms of checking rights and sorting.
_ITEMS_PER_SLICE: Final = 10_000
_LOOKUPS_PER_SLICE: Final = 4000
_ITEMS_WORTH_AN_ORDER: Final = 2000
_SAMPLE_EVERY: Final = 100
_SAMPLES_PER_SLICE: Final = _ITEMS_PER_SLICE // _SAMPLE_EVERY

_Run = list[tuple[str, T]]
"""Items with their keys, in key order."""

_KEY: Final = itemgetter(0)


class Page(NamedTuple):
    limit: int | None = None
    after: str | None = None

    def cut(
        self, items: Sequence[T], key: Callable[[T], str], shows: Callable[[T], bool] | None = None
    ) -> Steps[tuple[list[T], str | None]]:
        """This page's items in key order, and the next page's cursor."""
        limit, after = self
        runs: list[_Run[T]] = []
        beyond = None  # a key known to lie past the page, which spares most items the rest
        for some in slices(items, _ITEMS_PER_SLICE):
            run = [
                (text, item)
                for text, item in zip(map(key, some), some, strict=True)
                if (beyond is None or text < beyond)
                and (after is None or text > after)
                and (shows is None or shows(item))
            ]
            if limit is not None and runs:
                run += runs.pop()
            run.sort(key=_KEY)
            if limit is not None and len(run) > limit:
                del run[limit + 1 :]
                beyond = run[limit][0]
            runs.append(run)
            if len(items) > _ITEMS_PER_SLICE:
                yield PAUSE
        if len(runs) != 1:
            return (yield from _merged(runs)), None
        page = [item for _, item in runs[0][:limit]]
        if beyond is None:
            return page, None
        return page, _cursor(runs[0][-2][0])

    def is_small_part_of(self, items: int) -> bool:
        """Whether there are so many that their order is worth keeping for the next page."""
        return self.limit is not None and items > max(self.limit, _ITEMS_WORTH_AN_ORDER)

    def take(
        self,
        keys: Iterable[str],
        find: Callable[[str], T | None],
        shows: Callable[[T], bool] | None = None,
    ) -> Steps[tuple[list[T], str | None]]:
        """``cut``, given the keys past the cursor in order, of which some may name nothing."""
        page: list[T] = []
        last = ""
        for number, key in enumerate(keys, 1):
            if (item := find(key)) is not None and (shows is None or shows(item)):
                if len(page) == self.limit:
                    return page, _cursor(last)
                page.append(item)
                last = key
            if number % _LOOKUPS_PER_SLICE == 0:
                yield PAUSE
        return page, None


def sorted_keys(items: Sequence[T], key: Callable[[T], str]) -> Steps[list[str]]:
    keys: list[str] = []
    for some in slices(items, _ITEMS_PER_SLICE):
        keys += map(key, some)
        yield PAUSE
    return (yield from EVERYTHING.cut(keys, str))[0]


def _cursor(last_key: str) -> str:
    return "k" + cursor_text(last_key.encode())


def _merged(runs: list[_Run[T]]) -> Steps[list[T]]:
    """Empties sorted runs into one order, a range of about a slice's keys at a time."""
    samples = sorted(text for run in runs for text, _ in run[::_SAMPLE_EVERY])
    merged: list[T] = []
    for least in reversed(samples[::_SAMPLES_PER_SLICE]):
        tails = []
        for run in runs:
            start = bisect_left(run, least, key=_KEY)
            tails += run[start:]
            del run[start:]
        tails.sort(key=_KEY)
        merged += [item for _, item in reversed(tails)]
        yield PAUSE
    merged.reverse()
    return merged


EVERYTHING: Final = Page()


def cursor_text(key: bytes) -> str:
    """The key that a page ends with, in a form that a URL can carry."""
    return urlsafe_b64encode(key).decode().rstrip("=")


def cursor_bytes(text: str) -> bytes:
    """The reverse of ``cursor_text``. Raises ``ValueError``."""
    return urlsafe_b64decode(text + "==")


def asked_page(call: Call, ending: str = "") -> Page:
    """``ending`` names this node in the cursors of a list whose order is its own."""
    if not call.query_text:
        return EVERYTHING
    limit, cursor = call.number("limit", least=1), call.query().get("cursor")
    if not cursor:
        return Page(limit)
    if "." in cursor and ending and not cursor.endswith(ending):
        raise CursorExpired("the cursor is from another node, whose order differs: start again")
    try:
        if cursor[0] == "k" and cursor.endswith(ending):
            return Page(limit, cursor_bytes(cursor[1:].removesuffix(ending)).decode())
    except ValueError:
        pass
    raise BadRequest("cursor should be what the page before gave")


def page_reply(items: object, cursor: str | None) -> Response:
    """A bare array has no room for the cursor, so that goes in a header."""
    headers = (JSON_TYPE, (NEXT_CURSOR, cursor)) if cursor else (JSON_TYPE,)
    return Response(200, headers, encode(items))
