"""The requests of one connection, answered in order."""

import logging
from contextlib import aclosing, suppress
from time import monotonic

from ud_proto.api.dispatch import MAX_ANONYMOUS_BODY_BYTES, error_response
from ud_proto.api.http import Request, Response
from ud_proto.errors import BadRequest, DirectoryError, TooLarge
from ud_server.http.body import Body
from ud_server.http.guard import Guard
from ud_server.http.parser import HeaderBlock, MalformedRequest, RequestParser
from ud_server.http.responses import StreamedResponse, encode_head
from ud_server.http.router import Handler
from ud_server.http.wire import ClientGone, Wire

log = logging.getLogger(__name__)

# A body that its handler left unread is skipped up to this size, to keep the connection. Any
# more, and a body that was refused for its size would be waited for before the refusal.
_MAX_SKIPPED_BYTES = MAX_ANONYMOUS_BODY_BYTES
# Closing on unread input resets the connection, which can destroy the last reply on its way.
_LINGER_S = 5.0
_BODILESS_STATUSES = (204, 304)
_CLOSE = "connection: close\r\n"


class Connection:
    def __init__(self, wire: Wire, peer: str, guard: Guard, handler: Handler) -> None:
        self._wire = wire
        self._peer = peer
        self._guard = guard
        self._handler = handler
        self._parser = RequestParser()

    async def serve(self) -> None:
        """Answer until either side is done. Raises ``ClientGone``."""
        wire, parser = self._wire, self._parser
        try:
            while not wire.closing:
                wire.idle, wire.since_s = True, monotonic()
                while not parser.has_input or (head := parser.next_head()) is None:
                    parser.feed(await wire.receive(wire.since_s + wire.limits.idle_s))
                wire.idle, wire.since_s = False, monotonic()
                await self._answer(*head)
        except MalformedRequest as error:
            wire.working = False
            refusal = error_response((TooLarge if error.status == 431 else BadRequest)(str(error)))
            refusal.status = error.status
            await wire.send(_encode(refusal, _CLOSE))
            await self._linger()
        else:
            if parser.has_input or not parser.body_done:
                await self._linger()

    async def _answer(self, method: str, target: str, block: HeaderBlock) -> None:
        head_only = method == "HEAD"
        wire, body = self._wire, Body(self._wire, self._parser, block, head_only)
        wire.working = True
        try:
            client = self._guard.admit(self._peer, block.headers)
            request = Request("GET" if head_only else method, target, block.headers, b"", client)
            response = await self._handler(request, body)
        except DirectoryError as error:
            response = error_response(error)
        except (ClientGone, MalformedRequest):
            raise
        except Exception:
            # The target stays out of the log, since it can hold a name that is later shredded.
            log.exception("a %s request failed", method)
            response = error_response(DirectoryError("the server failed; its log has the cause"))
        wire.working = False
        if not block.keep_alive or not (self._parser.body_done or await self._skip(body)):
            wire.closing = True
        framing = _CLOSE if wire.closing else ""
        if isinstance(response, Response):
            reply = _encode(response, framing, head_only)
            del response  # A slow reader holds only what is counted against it.
            await wire.send(reply)
        else:
            await self._stream(response, framing, head_only, block.http11)

    async def _skip(self, body: Body) -> bool:
        if body.withheld or body.length is None or body.length > _MAX_SKIPPED_BYTES:
            return False
        await body.read()
        return True

    async def _stream(
        self, response: StreamedResponse, framing: str, head_only: bool, can_chunk: bool
    ) -> None:
        chunked = response.length is None and can_chunk
        if chunked:
            framing += "transfer-encoding: chunked\r\n"
        elif response.length is not None:
            framing += f"content-length: {response.length}\r\n"
        async with aclosing(response.chunks) as chunks:
            await self._wire.send(encode_head(response.status, response.headers, framing))
            if head_only:
                return
            sent = 0
            async for chunk in chunks:
                sent += len(chunk)
                if response.length is not None and sent > response.length:
                    break
                if chunk:
                    await self._wire.send(
                        b"%x\r\n%b\r\n" % (len(chunk), chunk) if chunked else chunk
                    )
        if response.length not in (None, sent):
            raise ValueError(f"a response declared {response.length} bytes and produced {sent}")
        if chunked:
            await self._wire.send(b"0\r\n\r\n")

    async def _linger(self) -> None:
        await self._wire.send_eof()
        deadline_s = monotonic() + _LINGER_S
        with suppress(ClientGone):
            while monotonic() < deadline_s:
                await self._wire.receive(deadline_s)


def _encode(response: Response, framing: str, head_only: bool = False) -> bytes:
    if response.status in _BODILESS_STATUSES:
        return encode_head(response.status, response.headers, framing)
    framing = f"{framing}content-length: {len(response.body)}\r\n"
    head = encode_head(response.status, response.headers, framing)
    return head if head_only else head + response.body
