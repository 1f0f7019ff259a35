"""Lists that may be huge, fetched page by page."""

from typing import TypeVar

from ud_client.calls import api_target, decoded, exchange, fetch
from ud_client.client_base import ClientBase, iteration
from ud_client.steps import Call, Emit, Items
from ud_client.targets import Target, resolve
from ud_proto.api.payloads import (
    AttributePayload,
    BackReference,
    ChildSummary,
    MorgueEntry,
    ValuePayload,
)

T = TypeVar("T")

DEFAULT_PAGE_SIZE = 5000


class PagedOperations(ClientBase):
    @iteration
    def iter_children(
        self, target: Target = "/", *, page_size: int = DEFAULT_PAGE_SIZE
    ) -> Items[ChildSummary]:
        """The live children, in caseless name order."""
        segments = ("objects", (yield from resolve(target)), "children")
        yield from _every_page(list[ChildSummary], segments, page_size)

    @iteration
    def iter_morgue(self, *, page_size: int = DEFAULT_PAGE_SIZE) -> Items[MorgueEntry]:
        """Every tombstone."""
        return _every_page(list[MorgueEntry], ("morgue",), page_size)

    @iteration
    def referenced_by(
        self, target: Target, *, page_size: int = DEFAULT_PAGE_SIZE
    ) -> Items[BackReference]:
        """The live objects that refer to this one."""
        segments = ("objects", (yield from resolve(target)), "referencedBy")
        yield from _every_page(list[BackReference], segments, page_size)

    @iteration
    def iter_values(
        self, target: Target, attribute: str, *, page_size: int = DEFAULT_PAGE_SIZE
    ) -> Items[ValuePayload]:
        """One attribute's values, with their metadata."""
        segments = ("objects", (yield from resolve(target)), "attributes", attribute)
        cursor = None
        while True:
            url = api_target(*segments, limit=page_size, cursor=cursor)
            page = yield from fetch(AttributePayload, "GET", url)
            for value in page.values:
                yield Emit(value)
            if (cursor := page.next) is None:
                return


def _every_page(cls: type[list[T]], segments: tuple[str, ...], page_size: int) -> Items[T]:
    cursor = None
    while True:
        call = Call("GET", api_target(*segments, limit=page_size, cursor=cursor))
        reply = yield from exchange(call)
        for item in decoded(reply, cls):
            yield Emit(item)
        if (cursor := reply.headers.get("next-cursor")) is None:
            return
