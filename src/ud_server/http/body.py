"""A request body, read only when and as far as its handler asks."""

from collections.abc import AsyncIterator
from time import monotonic

from anyio.lowlevel import checkpoint

from ud_proto.errors import TooLarge
from ud_server.http.limits import MAX_BODY_BYTES
from ud_server.http.parser import HeaderBlock, RequestParser
from ud_server.http.wire import Wire


class Body:
    """Both ways of reading raise ``TooLarge`` past ``limit``, at once if the size was declared.

    Let every other exception pass: it means that the client broke off, and the body is partial.
    ``100 Continue`` is sent on the first read, so a request refused earlier uploads nothing.
    """

    __slots__ = ("_parser", "_received", "_wire", "head_only", "length", "withheld")

    def __init__(
        self, wire: Wire, parser: RequestParser, block: HeaderBlock, head_only: bool
    ) -> None:
        self.head_only = head_only  # the request was a HEAD, though its method reads GET
        self.length = block.length
        self.withheld = block.expects_continue
        self._wire = wire
        self._parser = parser
        self._received = 0

    async def read(self, limit: int = MAX_BODY_BYTES) -> bytes:
        if not self.withheld and (arrived := self._parser.whole_body(limit - self._received)):
            return arrived
        wire, whole = self._wire, bytearray()
        try:
            while not self._parser.body_done:
                wire.buffers.hold(wire, len(whole))
                whole += await self._next_piece(limit)
        finally:
            wire.buffers.release(wire)
        return bytes(whole)

    async def chunks(self, limit: int) -> AsyncIterator[bytes]:
        while not self._parser.body_done:
            if piece := await self._next_piece(limit):
                yield piece

    async def _next_piece(self, limit: int) -> bytes:
        if (self.length or 0) <= limit:
            if self.withheld:
                self.withheld = False
                await self._wire.send(b"HTTP/1.1 100 Continue\r\n\r\n")
            if self.length is None:
                # One read can hold thousands of tiny chunks.
                await checkpoint()
            while (piece := self._parser.next_piece()) is None:
                self._parser.feed(await self._wire.receive(monotonic() + self._wire.limits.stall_s))
            self._received += len(piece)
            if self._received <= limit:
                return piece
        raise TooLarge(f"the request body is over the limit of {limit} bytes")
