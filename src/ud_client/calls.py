"""The steps that most operations are made of."""

from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import quote, urlencode

from ud_client.errors import UnexpectedReply
from ud_client.steps import Call, Reply, Steps
from ud_proto.api.converters import BadResponse, decode_response, encode
from ud_proto.api.payloads import ErrorPayload
from ud_proto.errors import BY_CODE, DirectoryError, RateLimited

T = TypeVar("T")

MINIMAL = {"prefer": "return=minimal"}


def api_target(*segments: str, **query: str | int | float | None) -> str:
    """``/api/`` and the segments, each encoded. Query members that are ``None`` are left out."""
    target = "/api/" + "/".join([quote(segment, safe="") for segment in segments])
    given = {name: value for name, value in query.items() if value is not None}
    return f"{target}?{urlencode(given, quote_via=quote)}" if given else target


def exchange(call: Call) -> Steps[Reply]:
    """Make the call, and raise the error's class unless the answer is 2xx."""
    reply: Reply = yield call
    if not 200 <= reply.status < 300:
        raise refusal(reply)
    return reply


def fetch(
    cls: type[T],
    method: str,
    target: str,
    payload: object = None,
    *,
    headers: Mapping[str, str] | None = None,
    patience_s: float = 0.0,
) -> Steps[T]:
    """Send ``payload`` as JSON, if there is one, and decode the answer as ``cls``."""
    reply = yield from exchange(json_call(method, target, payload, headers, patience_s))
    return decoded(reply, cls)


def decoded(reply: Reply, cls: type[T]) -> T:
    try:
        return decode_response(reply.body, cls)
    except BadResponse as error:
        message = f"the answer is not what the API promises: {error}"
        raise UnexpectedReply(message, reply.status) from error


def json_call(
    method: str,
    target: str,
    payload: object = None,
    headers: Mapping[str, str] | None = None,
    patience_s: float = 0.0,
) -> Call:
    if payload is None:
        return Call(method, target, headers or {}, patience_s=patience_s)
    headers = {"content-type": "application/json", **(headers or {})}
    return Call(method, target, headers, encode(payload), patience_s=patience_s)


def refusal(reply: Reply) -> DirectoryError:
    try:
        error = decode_response(reply.body, ErrorPayload)
    except BadResponse:
        excerpt = reply.body[:200].decode(errors="replace")
        return UnexpectedReply(f"the server answered {reply.status}: {excerpt!r}", reply.status)
    if error.error in BY_CODE:
        refused = BY_CODE[error.error](error.message)
        refused.operation_index = error.operation_index
        if isinstance(refused, RateLimited) and reply.headers.get("retry-after", "").isdecimal():
            refused.retry_after = int(reply.headers["retry-after"])
        return refused
    return UnexpectedReply(error.message, reply.status, error.error)
