"""Takes a request from the event loop to its route's thread, and the reply back."""

import logging
import re
from collections.abc import AsyncGenerator, Iterator, Mapping
from math import inf
from tempfile import SpooledTemporaryFile
from typing import IO, Protocol
from urllib.parse import parse_qsl

from anyio import CapacityLimiter, to_thread
from attrs import evolve

from ud_proto.api.http import Request, Response
from ud_proto.auth.throttle import network_of
from ud_proto.errors import TooLarge
from ud_proto.records import Access, Caller, RecordsError
from ud_proto.records.limits import WINDOW_SECONDS, Budgets
from ud_proto.records.visibility import ANONYMOUS
from ud_server.http import Body, StreamedResponse, json_response
from ud_server.records.routes.call import Call, Organisations
from ud_server.records.routes.replies import Reply, Stream
from ud_server.records.routes.table import SMALL_BODY_BYTES, Route, find_route
from ud_server.records.settings import RecordsSettings
from ud_server.records.store.store import Store

log = logging.getLogger(__name__)

# Apart, so that writers waiting on a long commit leave threads for readers. Few, since each
# competes with directory requests for the GIL and holds up to a batch in memory.
_READ_THREADS = 4
_WRITE_THREADS = 4
_SPOOL_BYTES = 1024 * 1024
_NO_SNIFFING = ("x-content-type-options", "nosniff")
_HOST = re.compile(r"[][A-Za-z0-9.:-]+")


class Callers(Protocol):
    def identify(self, token: str | None, in_url: bool) -> Caller | None:
        """None for a token that is no good. Called on the event loop."""


class Gateway:
    """An HTTP handler. ``scheme`` is the listener's."""

    def __init__(
        self,
        settings: RecordsSettings,
        store: Store,
        callers: Callers,
        organisations: Organisations,
        scheme: str = "http",
    ) -> None:
        self._settings = settings
        self._store = store
        self._callers = callers
        self._organisations = organisations
        self._scheme = scheme
        self._budgets = Budgets()
        self._readers = CapacityLimiter(_READ_THREADS)
        self._writers = CapacityLimiter(_WRITE_THREADS)

    async def __call__(self, request: Request, body: Body) -> Response | StreamedResponse:
        try:
            route, call = self._admit(request)
        except RecordsError as refusal:
            return _refused(refusal)
        call.head_only = body.head_only
        with SpooledTemporaryFile(_SPOOL_BYTES, dir=str(self._settings.folder)) as call.body:
            try:
                reply = await self._answer(route, call, body)
            except RecordsError as refusal:
                reply = _refused(refusal)
        named = [("x-underlay-collection", call.collection_id)] if call.collection_id else []
        headers = [*reply.headers, *named, _NO_SNIFFING]
        if isinstance(reply, Stream):
            return StreamedResponse(200, headers, self._pull(reply.chunks), reply.length)
        return evolve(reply, headers=headers)

    def _admit(self, request: Request) -> tuple[Route, Call]:
        path, _, query_text = request.target.partition("?")
        query = dict(parse_qsl(query_text, keep_blank_values=True))
        route, parts = find_route(request.method, path)
        caller = self._identify(request, query)
        self._charge(caller or ANONYMOUS, request.client, route.cost if route else 1)
        if caller is None:
            raise RecordsError(401, "Invalid or expired API key")
        if route is None:
            raise RecordsError(404, "Not found")
        if route.signed_in and caller.id is None:
            raise RecordsError(401, "Authentication required")
        call = Call(self._store, self._organisations, caller, parts, query)
        call.content_type = request.headers.get("content-type", "")
        # Behind a proxy, only the client knows the name that it used.
        host = request.headers.get("host", "")
        if _HOST.fullmatch(host) and "x-forwarded-for" not in request.headers:
            call.origin = f"{self._scheme}://{host}"
        return route, call

    def _identify(self, request: Request, query: Mapping[str, str]) -> Caller | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._callers.identify(token.strip(), in_url=False)
        in_url = query.get("token") if request.method == "GET" else None
        return self._callers.identify(in_url or None, in_url=True)

    def _charge(self, caller: Caller, address: str, cost: int) -> None:
        if caller.in_every_organisation:
            return
        if caller.id is not None:
            payer, budget = caller.id, self._settings.caller_budget
        else:
            payer, budget = network_of(address), self._settings.anonymous_budget
        if budget:
            self._budgets.spend(payer, cost, budget, self._store.clock() / 1_000_000)

    async def _answer(self, route: Route, call: Call, body: Body) -> Reply:
        if route.body_bytes > SMALL_BODY_BYTES and (body.length or inf) > SMALL_BODY_BYTES:
            await to_thread.run_sync(call.collection, Access.WRITE, limiter=self._readers)
        await _receive(body, call.body, route.body_bytes)
        writes = route.signed_in and route.method != "GET"
        limiter = self._writers if writes else self._readers
        return await to_thread.run_sync(_run, route, call, limiter=limiter)

    async def _pull(self, chunks: Iterator[bytes]) -> AsyncGenerator[bytes, None]:
        while (
            chunk := await to_thread.run_sync(next, chunks, None, limiter=self._readers)
        ) is not None:
            yield chunk


async def _receive(body: Body, spool: IO[bytes], limit: int) -> None:
    try:
        async for piece in body.chunks(limit):
            spool.write(piece)
    except TooLarge:
        raise RecordsError(413, f"The body may have at most {limit} bytes") from None
    spool.seek(0)


def _run(route: Route, call: Call) -> Reply:
    try:
        return route.handler(call)
    except RecordsError:
        raise
    except Exception:
        log.exception("a records request failed")
        raise RecordsError(500, "The server failed; its log has the cause") from None


def _refused(refusal: RecordsError) -> Response:
    response = json_response(refusal.payload(), refusal.status)
    if refusal.status == 429:
        response.headers = [*response.headers, ("retry-after", str(WINDOW_SECONDS))]
    return response
