"""From a request to its response."""

from collections.abc import Callable
from functools import partial
from typing import Any

from attrs import frozen

from ud_proto.access.caller import ANONYMOUS
from ud_proto.access.rights import Rights
from ud_proto.api.call import JSON_TYPE, Call, json_reply
from ud_proto.api.converters import decode_request, encode
from ud_proto.api.http import Request, Response
from ud_proto.api.openapi import openapi_document
from ud_proto.api.payloads import ErrorPayload
from ud_proto.api.routes.monitoring import Monitor
from ud_proto.api.routes.table import ROUTES
from ud_proto.api.routing import Access, Route, Router, WrongMethod
from ud_proto.auth.accounts import Accounts
from ud_proto.auth.throttle import Throttled
from ud_proto.clock import Now
from ud_proto.directory.node import Node
from ud_proto.errors import DirectoryError, Forbidden, TooLarge, Unauthorized, UnsupportedMediaType
from ud_proto.schema.levels import Level
from ud_proto.steps import Step, Steps, run_inline

# A stranger must not make us parse much. The longest login and password fit, however escaped.
MAX_ANONYMOUS_BODY_BYTES = 16 << 10


@frozen
class Pending:
    """Carry out ``step``, then call ``resume`` with its result and the time."""

    step: Step
    resume: Callable[[Any, Now], "Response | Pending"]
    principal: str | None = None  # whose request it is, for a driver that shares out its time


class Api:
    """The JSON API of one node. With ``admin_token`` None, every caller is the admin.

    A response to anything but GET or HEAD acknowledges a write: send it only once the node's
    ``log_position``, read when the response is returned, is durable.
    """

    def __init__(self, node: Node, *, admin_token: str | None) -> None:
        self.node = node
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
        self.add(*ROUTES, *self.monitor.routes(), described)

    def add(self, *routes: Route) -> None:
        for route in routes:
            self.router.add(route)

    def handle(self, request: Request, now: Now) -> Response | Pending:
        path, _, query = request.target.partition("?")
        token, route = bearer_token(request), None
        try:
            try:
                route, arguments = self.router.find(request.method, path)
            except DirectoryError:
                self._admit(Access.ANY_TOKEN, token, now)  # a stranger learns of no route
                raise
            rights = self._admit(route.access, token, now)
            if route.access is Access.PUBLIC and len(request.body) > MAX_ANONYMOUS_BODY_BYTES:
                raise TooLarge(f"this route takes at most {MAX_ANONYMOUS_BODY_BYTES} bytes")
            body = _read_body(request, route.request) if route.request else None
            call = Call(
                self.node, self.accounts, request, arguments, query, body, token, now, rights
            )
            outcome = route.handler(call)
        except DirectoryError as error:
            return self._counted(route, error_response(error))
        if isinstance(outcome, Response):
            return self._counted(route, outcome)
        return self._advance(call, route, outcome, None, None)

    def answer(self, request: Request, now: Now) -> Response:
        """``handle`` for a driver with nothing else to do: steps run inline, and none waits."""
        outcome = self.handle(request, now)
        while isinstance(outcome, Pending):
            outcome = outcome.resume(run_inline(outcome.step), now)
        return outcome

    def _admit(self, access: Access | None, token: str | None, now: Now) -> Rights:
        accounts = self.accounts
        if access is Access.PUBLIC:
            return accounts.rights(ANONYMOUS, now)
        if token is None and not accounts.is_open:
            raise Unauthorized("send a token as 'Authorization: Bearer <token>'")
        rights = accounts.authenticate(token or "", now)
        if rights.is_root_admin or access is Access.ANY_TOKEN:
            return rights
        if rights.caller.records_only:
            raise Forbidden("this key is good for the records API only")
        is_admins_key = rights.root_level is Level.ADMIN
        if access is Access.RIGHTS or (access is Access.MONITOR and is_admins_key):
            return rights
        if is_admins_key:
            raise Forbidden("this needs a key with the admin scope")
        raise Forbidden("this needs an admin of the root")

    def _advance(
        self, call: Call, route: Route, steps: Steps[Response], result: Any, now: Now | None
    ) -> Response | Pending:
        """The account is checked again after every step, so a long poll ends with it."""
        try:
            if now is not None:
                call.now, call.rights = now, self._admit(route.access, call.token, now)
            resume = partial(self._advance, call, route, steps)
            return Pending(steps.send(result), resume, call.rights.principal)
        except StopIteration as done:
            return self._counted(route, done.value)
        except DirectoryError as error:
            steps.close()
            return self._counted(route, error_response(error))

    def _counted(self, route: Route | None, response: Response) -> Response:
        method, path = (route.method, route.path) if route else ("", "")
        self.monitor.responses[method, path, response.status] += 1
        return response

    def _describe(self, call: Call) -> Response:
        """This document."""
        return json_reply(openapi_document(self.router.routes.values()))


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def error_response(error: DirectoryError) -> Response:
    headers = [JSON_TYPE]
    if isinstance(error, Unauthorized):
        headers.append(("www-authenticate", "Bearer"))
    elif isinstance(error, Throttled):
        headers.append(("retry-after", str(error.retry_after_s)))
    elif isinstance(error, WrongMethod):
        headers.append(("allow", error.allowed))
    return Response(error.status, headers, encode(ErrorPayload(error.code, str(error))))


def _read_body(request: Request, payload: type) -> Any:
    media_type = request.headers.get("content-type", "")
    if media_type.partition(";")[0].strip().lower() != "application/json":
        raise UnsupportedMediaType("send the body with 'Content-Type: application/json'")
    return decode_request(request.body, payload)
