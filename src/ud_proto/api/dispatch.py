"""From a request to its response."""

from collections.abc import Callable
from functools import partial
from typing import Any, Final

from msgspec import Struct
from msgspec.structs import replace

from ud_proto.access.caller import ANONYMOUS
from ud_proto.access.rights import Rights
from ud_proto.api.call import JSON_TYPE, Call, json_reply
from ud_proto.api.converters import encode
from ud_proto.api.during_large_writes import must_wait
from ud_proto.api.http import Request, Response
from ud_proto.api.payloads import ErrorPayload
from ud_proto.api.request_bodies import read_body
from ud_proto.api.routes.monitoring import Monitor
from ud_proto.api.routes.table import add_routes
from ud_proto.api.routing import Access, Route, Router, WrongMethod
from ud_proto.auth.accounts import Accounts
from ud_proto.auth.throttle import Throttled
from ud_proto.clock import US_PER_SECOND, Now
from ud_proto.directory.node import Node, WritesHeld
from ud_proto.errors import (
    DirectoryError,
    Forbidden,
    RecordsError,
    StorageFailed,
    TooLarge,
    Unauthorized,
)
from ud_proto.schema.levels import Level
from ud_proto.steps import (
    AWAIT_DURABLE,
    AWAIT_WRITABLE,
    AwaitChange,
    Owner,
    Step,
    Steps,
    next_step,
    run_inline,
)

# A stranger must not make us parse much. The longest login and password fit, however escaped.
MAX_ANONYMOUS_BODY_BYTES = 16 << 10
# An enum takes several times as long as a module to give up a name.
_PUBLIC, _RECORDS, _ANY_TOKEN = Access.PUBLIC, Access.RECORDS, Access.ANY_TOKEN
_CREDENTIALS, _RIGHTS = Access.CREDENTIALS, Access.RIGHTS
_FAILURE_CHECK_US: Final = US_PER_SECOND
_REFUSED_MEANWHILE: Final = "the disk refused a write during this request: send it again"


class Pending(Struct):
    """Carry out ``step``, then call ``resume`` with its result and the time.

    If the client goes first, call ``abandon`` instead.
    """

    step: Step
    resume: Callable[[Any, Now], "Response | Pending"]
    owner: Owner
    has_written: bool = False
    abandon: Callable[[], None] = lambda: None
    is_acknowledgement: bool = False  # the response is made, and only waits for the disk


class Api:
    """The JSON API of one node. With ``admin_token`` None, every caller is the admin.

    With ``await_durable``, a response that tells of a write follows an ``AwaitDurable`` step.
    Without it there is no such step, and the driver sends a response only once the node's
    ``log_position``, read when the response is returned, is durable.
    """

    def __init__(self, node: Node, *, admin_token: str | None, await_durable: bool = False) -> None:
        if not (isinstance(node, Node) and isinstance(admin_token, str | None)):
            raise TypeError("an Api takes a Node, and an admin_token that is text or None")
        self.node = node
        self._await_durable = await_durable
        self.router = Router()
        self.accounts = Accounts(node, admin_token)
        self.monitor = Monitor()
        described = Route(
            "GET",
            "/api/openapi.json",
            self._describe,
            None,
            dict[str, Any],
            access=Access.ANY_TOKEN,
        )
        add_routes(self.router, None)
        self.add(*self.monitor.routes(), described)

    def add(self, *routes: Route) -> None:
        for route in routes:
            self.router.add(route)

    def handle(self, request: Request, now: Now) -> Response | Pending:
        if not (isinstance(request, Request) and isinstance(now, Now)):
            raise TypeError("an Api handles a Request at a Now")
        path, _, query = request.target.partition("?")
        token, route = bearer_token(request), None
        try:
            try:
                route, arguments = self.router.find(request.method, path)
            except DirectoryError:
                self._admit(Access.ANY_TOKEN, token, now)  # a stranger learns of no route
                raise
            rights = self._admit(route.access, token, now)
            if route.access is _PUBLIC and len(request.body) > MAX_ANONYMOUS_BODY_BYTES:
                raise TooLarge(f"this route takes at most {MAX_ANONYMOUS_BODY_BYTES} bytes")
            body = None
            if route.request and route.access is not _RECORDS:
                is_left_out = not (request.body or route.needs_body)
                body = route.request() if is_left_out else read_body(request, route.request)
            call = Call(
                self.node, self.accounts, request, arguments, query, body, token, now, rights
            )
            if self.node.large_write is not None and must_wait(route, call):
                return self._start_again(call)
            opened = self.node.transactions_opened
            outcome = route.handler(call)
        except WritesHeld:
            return self._start_again(call)
        except DirectoryError as error:
            return self._counted(route, error_response(error))
        has_written = self.node.transactions_opened != opened
        if not isinstance(outcome, Response):
            return self._advance(call, route, outcome, has_written, None, None)
        if has_written:
            return self._acknowledge(call, route, outcome)
        return self._counted(route, outcome)

    def answer(self, request: Request, now: Now) -> Response:
        """``handle`` for a driver with nothing else to do: steps run inline, and none waits."""
        outcome = self.handle(request, now)
        while isinstance(outcome, Pending):
            outcome = outcome.resume(run_inline(outcome.step), now)
        return outcome

    def _admit(self, access: Access | None, token: str | None, now: Now) -> Rights:
        accounts = self.accounts
        if access is _PUBLIC or access is _RECORDS:
            return accounts.rights(ANONYMOUS, now)
        if token is None and not accounts.is_open:
            raise Unauthorized("send a token as 'Authorization: Bearer <token>'")
        rights = accounts.authenticate(token or "", now)
        if rights.is_root_admin or access is _ANY_TOKEN:
            return rights
        if rights.caller.records_only:
            raise Forbidden("this key is good for the records API only")
        if access is _CREDENTIALS:
            return rights
        rights.check_met()
        if access is _RIGHTS or (access is Access.MONITOR and rights.reads_all):
            return rights
        if access is Access.MONITOR:
            raise Forbidden("this needs the reader right on the root")
        if rights.root_level is Level.ADMIN:
            raise Forbidden("this needs a key with the admin scope")
        raise Forbidden("this needs an admin of the root")

    def _advance(
        self,
        call: Call,
        route: Route,
        steps: Steps[Response],
        has_written: bool,
        result: Any,
        now: Now | None,
    ) -> Response | Pending:
        """The account is checked again after every step, so a long poll ends with it."""
        node = self.node
        if node.large_write is not None and must_wait(route, call):
            again = partial(self._advance, call, route, steps, has_written, result)
            return Pending(
                AWAIT_WRITABLE,
                lambda _, at: again(now and at),
                _owner(call),
                has_written,
                steps.close,
            )
        opened = node.transactions_opened
        try:
            if has_written and call.rights.store is not node.store:
                # The disk may take writes again by now, and then a wait for it would succeed.
                raise StorageFailed(node.storage_failure or _REFUSED_MEANWHILE)
            if now is not None:
                call.now, call.rights = now, self._admit(route.access, call.token, now)
            step = next_step(steps, result)
        except StopIteration as done:
            if has_written or node.transactions_opened != opened:
                return self._acknowledge(call, route, done.value)
            return self._counted(route, done.value)
        except WritesHeld:
            return self._start_again(call)
        except DirectoryError as error:
            steps.close()
            return self._counted(route, error_response(error))
        has_written = has_written or node.transactions_opened != opened
        resume = partial(self._advance, call, route, steps, has_written)
        pending = Pending(step, resume, _owner(call), has_written, steps.close)
        if step is AWAIT_WRITABLE and has_written:
            # It waits for its own large write, which may be what ends its login.
            pending.resume = lambda result, _: resume(result, None)
        if step is AWAIT_DURABLE and not self._await_durable:
            return self._as_await_change(pending, node.log_position, True, call.now)
        return pending

    def _acknowledge(self, call: Call, route: Route, response: Response) -> Response | Pending:
        """Even a write that changed nothing waits, since it may repeat one that is not durable.

        The account is not checked again, since the write may be what ended its login.
        """
        if not self._await_durable:
            return self._counted(route, response)

        def resume(durable: bool, now: Now) -> Response:
            if durable is True:
                return self._counted(route, response)
            return self._counted(route, error_response(StorageFailed(self.node.storage_failure)))

        return Pending(AWAIT_DURABLE, resume, _owner(call), True, is_acknowledgement=True)

    def _as_await_change(
        self, pending: Pending, position: int, timed_out: bool, now: Now
    ) -> Response | Pending:
        """A route's ``AwaitDurable``, for a driver that did not ask for that step."""
        if not timed_out or self.node.storage_failure is not None:
            return pending.resume(not timed_out, now)
        resume = partial(self._as_await_change, pending, position)
        return replace(pending, step=AwaitChange(position - 1, _FAILURE_CHECK_US), resume=resume)

    def _start_again(self, call: Call) -> Pending:
        return Pending(AWAIT_WRITABLE, lambda _, now: self.handle(call.request, now), _owner(call))

    def _counted(self, route: Route | None, response: Response) -> Response:
        method, path = (route.method, route.path) if route else ("", "")
        self.monitor.responses[method, path, response.status] += 1
        return response

    def _describe(self, call: Call) -> Response:
        """This document."""
        from ud_proto.api.openapi import openapi_document

        return json_reply(openapi_document(self.router.every_route()))


def _owner(call: Call) -> Owner:
    return Owner(call.rights.caller.account, call.request.client)


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def error_response(error: DirectoryError | RecordsError) -> Response:
    headers = [JSON_TYPE]
    if isinstance(error, RecordsError):
        if error.status == 429:
            headers.append(("retry-after", str(error.retry_after_s)))
        elif error.status == 401:
            headers.append(("www-authenticate", "Bearer"))
        return Response(error.status, headers, encode(error.payload()))
    if isinstance(error, Unauthorized):
        headers.append(("www-authenticate", "Bearer"))
    elif isinstance(error, Throttled):
        headers.append(("retry-after", str(error.retry_after_s)))
    elif isinstance(error, WrongMethod):
        headers.append(("allow", error.allowed))
    return Response(
        error.status, headers, encode(ErrorPayload(error.code, str(error), error.operation_index))
    )
