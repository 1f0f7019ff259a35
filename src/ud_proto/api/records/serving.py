"""Takes a records request from the route table to its handler's thread, and the reply back."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial, wraps
from typing import Final, Protocol, TypeVar
from urllib.parse import parse_qsl

from attrs import evolve, frozen

from ud_proto.api.call import Call
from ud_proto.api.dispatch import error_response
from ud_proto.api.http import Request, Response
from ud_proto.api.records import PREFIXES, files, principals
from ud_proto.api.records.call import Organisations, RecordsCall
from ud_proto.api.records.table import ENDPOINTS, SMALL_BODY_BYTES, RecordsEndpoint
from ud_proto.api.routing import Access, Route, Router, path_variables
from ud_proto.auth.accounts import Accounts
from ud_proto.auth.throttle import network_of
from ud_proto.clock import US_PER_SECOND, Now
from ud_proto.errors import TooLarge
from ud_proto.records import RecordsAccess, RecordsCaller, RecordsError
from ud_proto.records.limits import Budgets
from ud_proto.records.storage import RecordsStore
from ud_proto.records.visibility import ANONYMOUS
from ud_proto.steps import Perform, Steps, result_of

T = TypeVar("T")

Identify = Callable[[Accounts, str | None, bool, Now], RecordsCaller | None]

_NO_SNIFFING: Final = ("x-content-type-options", "nosniff")
_HOST: Final = re.compile(r"[][A-Za-z0-9.:-]+")


class RecordsDriver(Protocol):
    """What a server gives the records API. ``store`` is open before any request arrives."""

    @property
    def store(self) -> RecordsStore: ...

    async def in_thread(self, work: Callable[[], T], writes: bool) -> T:
        """The result of ``work``, which blocks. Any failure is raised as a ``RecordsError``."""


@frozen
class RecordsOptions:
    """A budget is the cost that one payer may spend in a minute, and 0 is no limit."""

    anonymous_budget: int
    caller_budget: int
    scheme: str = "http"  # the listener's


class RecordsApi:
    """The records routes of one node."""

    def __init__(
        self,
        driver: RecordsDriver,
        organisations: Organisations,
        options: RecordsOptions,
        identify: Identify = principals.identify,
    ) -> None:
        self._driver = driver
        self._organisations = organisations
        self._options = options
        self._identify = identify
        self._budgets = Budgets()

    def add_to(self, router: Router) -> None:
        for endpoint in ENDPOINTS:
            router.add(self._route(endpoint))
        for prefix in PREFIXES:
            router.add_fallback(Route("", prefix, self._no_such_route, access=Access.RECORDS))

    def _route(self, endpoint: RecordsEndpoint) -> Route:
        names = path_variables(endpoint.path)

        @wraps(endpoint.handler)
        def handler(call: Call) -> Response | Steps[Response]:
            if "" in call.arguments:
                return self._no_such_route(call)
            return self._serve(endpoint, call, dict(zip(names, call.arguments, strict=True)))

        return Route(
            endpoint.method, endpoint.path, handler, access=Access.RECORDS, **endpoint.described
        )

    def _no_such_route(self, call: Call) -> Response:
        try:
            self._admit(call, _query(call), cost=1)
        except RecordsError as refusal:
            return error_response(refusal)
        return error_response(RecordsError(404, "Not found"))

    def _serve(
        self, endpoint: RecordsEndpoint, call: Call, path: dict[str, str]
    ) -> Steps[Response]:
        admitted = RecordsCall(
            self._driver.store, self._organisations, ANONYMOUS, path, _query(call)
        )
        try:
            admitted.caller = self._admit(call, admitted.query, endpoint.cost)
            if endpoint.signed_in and admitted.caller.id is None:
                if "slug" in path:  # an unreadable collection is an absent one, even to a stranger
                    yield from self._in_thread(admitted.collection, False)
                raise RecordsError(401, "Authentication required")
            self._describe(call.request, admitted)
            yield from self._receive(endpoint, call, admitted)
            writes = endpoint.method != "GET" and (endpoint.signed_in or endpoint.room is not None)
            reply = yield from self._in_thread(partial(endpoint.handler, admitted), writes)
        except RecordsError as refusal:
            reply = error_response(refusal)
            if refusal.status in (401, 413) and "slug" in path and not admitted.collection_id:
                with suppress(RecordsError):  # only to name it, if the caller can read it
                    yield from self._in_thread(admitted.collection, False)
        named = [("x-underlay-collection", id_)] if (id_ := admitted.collection_id) else []
        return evolve(reply, headers=[*reply.headers, *named, _NO_SNIFFING])

    def _receive(self, endpoint: RecordsEndpoint, call: Call, admitted: RecordsCall) -> Steps[None]:
        body, limit = call.request.unread, endpoint.body_bytes
        assert body is not None, "a driver leaves the body of a records request unread"
        admitted.head_only = body.head_only
        if endpoint.room:
            limit = yield from self._in_thread(partial(endpoint.room, admitted), False)
        elif body.length == 0:
            return
        elif limit > SMALL_BODY_BYTES and (body.length or limit) > SMALL_BODY_BYTES:
            yield from self._in_thread(partial(admitted.collection, RecordsAccess.WRITE), False)
        try:
            admitted.body = yield from result_of(Perform(partial(body.spool, limit)))
        except TooLarge:
            hint = "; POST …/files/uploads takes larger files" * (endpoint.handler is files.upload)
            raise RecordsError(413, f"The body may have at most {limit} bytes{hint}") from None
        # A sender can take as long as it likes, and may have lost its rights meanwhile.
        admitted.caller = self._admit(call, admitted.query, cost=0)

    def _in_thread(self, work: Callable[[], T], writes: bool) -> Steps[T]:
        return result_of(Perform(partial(self._driver.in_thread, work, writes)))

    def _admit(self, call: Call, query: Mapping[str, str], cost: int) -> RecordsCaller:
        """Who is calling. A bad token is paid for, as a stranger's request is."""
        token, in_url = call.token, call.token is None
        if in_url and call.request.method == "GET":
            token = query.get("token") or None
        caller = self._identify(call.accounts, token, in_url, call.now)
        self._charge(caller or ANONYMOUS, call.request.client, cost)
        if caller is None:
            raise RecordsError(401, "Invalid or expired API key")
        return caller

    def _charge(self, caller: RecordsCaller, address: str, cost: int) -> None:
        if caller.in_every_organisation:
            return
        if caller.id is not None:
            payer, budget = caller.id, self._options.caller_budget
        else:
            payer, budget = network_of(address), self._options.anonymous_budget
        if budget:
            self._budgets.spend(payer, cost, budget, self._driver.store.now_us() / US_PER_SECOND)

    def _describe(self, request: Request, admitted: RecordsCall) -> None:
        headers, scheme = request.headers, self._options.scheme
        admitted.content_type = headers.get("content-type", "")
        admitted.likely_origin = _origin(
            headers.get("x-forwarded-proto", scheme),
            headers.get("x-forwarded-host") or headers.get("host", ""),
        )
        # Behind a proxy, only the client knows for sure the name that it used.
        if "x-forwarded-for" not in headers:
            admitted.origin = _origin(scheme, headers.get("host", ""))


def _origin(scheme: str, host: str) -> str:
    return f"{scheme}://{host}" if scheme in ("http", "https") and _HOST.fullmatch(host) else ""


def _query(call: Call) -> dict[str, str]:
    """Unlike ``Call.query`` this refuses nothing, as upstream has it."""
    return dict(parse_qsl(call.query_text, keep_blank_values=True))
