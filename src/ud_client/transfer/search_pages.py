"""Searches for much of a directory, whose pages are decoded apart from being fetched."""

from collections.abc import Callable
from typing import TypeVar

from msgspec import DecodeError, Raw, Struct, json

from ud_client.calls import api_target, exchange
from ud_client.errors import UnexpectedReply
from ud_client.steps import Call, Steps
from ud_proto.api.payloads import SearchHit

T = TypeVar("T")

_PAGE_SIZE = 5000


# As ``SearchPage`` and ``SearchHit``, which msgspec reads in a third of the time.
class _Page(Struct):
    objects: Raw
    next: str | None


class _Hit(Struct, rename={"class_": "class"}):
    id: str
    path: str
    class_: str
    attributes: dict[str, list[str]]


def search_all(filter_: str, base: str = "/", scope: str = "sub") -> Steps[list[SearchHit]]:
    pages: list[Raw] = []
    yield from fetch_pages(pages.append, filter_, base, scope)
    return [hit for page in pages for hit in hits_of(page)]


def fetch_pages(
    take: Callable[[Raw], None], filter_: str, base: str = "/", scope: str = "sub"
) -> Steps[None]:
    cursor = None
    while True:
        query = {"filter": filter_, "base": base, "scope": scope}
        target = api_target("search", **query, limit=_PAGE_SIZE, cursor=cursor)
        page = _decoded((yield from exchange(Call("GET", target, {}))).body, _Page)
        take(page.objects)
        if (cursor := page.next) is None:
            return


def hits_of(page: Raw) -> list[SearchHit]:
    hits = _decoded(page, list[_Hit])
    return [SearchHit(hit.id, hit.path, hit.class_, hit.attributes) for hit in hits]


def _decoded(text: bytes | Raw, cls: type[T]) -> T:
    try:
        return json.decode(text, type=cls)
    except DecodeError as error:
        raise UnexpectedReply(f"the answer is not what the API promises: {error}", 200) from error
