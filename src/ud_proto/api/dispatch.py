"""From a request to its response."""

from collections.abc import Callable
from functools import partial
from hmac import compare_digest
from typing import Any

from attrs import frozen

from ud_proto.api import batch_routes, node_routes, object_routes, schema_routes, search_routes
from ud_proto.api.call import JSON_TYPE, Call
from ud_proto.api.converters import decode_request, encode
from ud_proto.api.http import Request, Response
from ud_proto.api.payloads import ErrorPayload
from ud_proto.api.routing import Route, Router, WrongMethod
from ud_proto.clock import Now
from ud_proto.directory.node import Node
from ud_proto.errors import DirectoryError, Unauthorized, UnsupportedMediaType
from ud_proto.steps import Step, Steps, run_inline

_ROUTES = (
    *object_routes.ROUTES,
    *batch_routes.ROUTES,
    *schema_routes.ROUTES,
    *node_routes.ROUTES,
    *search_routes.ROUTES,
)


@frozen
class Pending:
    """Carry out ``step``, then call ``resume`` with its result and the time."""

    step: Step
    resume: Callable[[Any, Now], "Response | Pending"]


class Api:
    """The JSON API of one node. With ``admin_token`` None, every caller is the admin.

    A response to anything but GET or HEAD acknowledges a write: send it only once the node's
    ``log_position``, read when the response is returned, is durable.
    """

    def __init__(self, node: Node, *, admin_token: str | None) -> None:
        self.node = node
        self.router = Router()
        self._admin_token = None if admin_token is None else admin_token.encode()
        self.add(*_ROUTES)

    def add(self, *routes: Route) -> None:
        for route in routes:
            self.router.add(route)

    def handle(self, request: Request, now: Now) -> Response | Pending:
        try:
            path, _, query = request.target.partition("?")
            self._authenticate(request)
            route, arguments = self.router.find(request.method, path)
            body = _read_body(request, route.request) if route.request else None
            call = Call(self.node, request, arguments, query, body, now)
            outcome = route.handler(call)
        except DirectoryError as error:
            return error_response(error)
        return outcome if isinstance(outcome, Response) else _advance(call, outcome, None, now)

    def answer(self, request: Request, now: Now) -> Response:
        """``handle`` for a driver with nothing else to do: steps run inline, and none waits."""
        outcome = self.handle(request, now)
        while isinstance(outcome, Pending):
            outcome = outcome.resume(run_inline(outcome.step), now)
        return outcome

    def _authenticate(self, request: Request) -> None:
        if self._admin_token is not None:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer":
                raise Unauthorized("send a token as 'Authorization: Bearer <token>'")
            if not compare_digest(token.strip().encode(), self._admin_token):
                raise Unauthorized("the token is not valid")


def error_response(error: DirectoryError) -> Response:
    headers = [JSON_TYPE]
    if isinstance(error, Unauthorized):
        headers.append(("www-authenticate", "Bearer"))
    elif isinstance(error, WrongMethod):
        headers.append(("allow", error.allowed))
    return Response(error.status, headers, encode(ErrorPayload(error.code, str(error))))


def _read_body(request: Request, payload: type) -> Any:
    media_type = request.headers.get("content-type", "")
    if media_type.partition(";")[0].strip().lower() != "application/json":
        raise UnsupportedMediaType("send the body with 'Content-Type: application/json'")
    return decode_request(request.body, payload)


def _advance(call: Call, steps: Steps[Response], result: Any, now: Now) -> Response | Pending:
    call.now = now
    try:
        return Pending(steps.send(result), partial(_advance, call, steps))
    except StopIteration as done:
        response: Response = done.value
        return response
    except DirectoryError as error:
        return error_response(error)
