"""Calls to the records API, whose refusals have their own shape."""

from collections.abc import Callable
from typing import Any, TypeVar

import orjson

from ud_client.calls import api_target, decoded, json_call, refusal
from ud_client.client_base import ClientBase
from ud_client.steps import Call, Reply, Sleep, Steps
from ud_proto.records import RecordsError

T = TypeVar("T")


def collection_target(collection: str, *segments: str, **query: str | int | None) -> str:
    """``collection`` is ``owner/slug``, or ``_/id``."""
    return api_target("collections", *split_name(collection), *segments, **query)


def split_name(collection: str) -> tuple[str, str]:
    owner, _, slug = collection.partition("/")
    if not (owner and slug):
        raise ValueError(f"{collection!r} should be OWNER/SLUG")
    return owner, slug


class RecordsSession(ClientBase):
    """Set ``on_rate_limit`` to wait out the rate limit; it is told each wait, in seconds."""

    on_rate_limit: Callable[[int], None] | None = None

    def _exchange(self, call: Call) -> Steps[Reply]:
        reply: Reply = yield call
        while reply.status == 429 and "retry-after" in reply.headers and self.on_rate_limit:
            seconds = int(reply.headers["retry-after"])
            self.on_rate_limit(seconds)
            yield Sleep(seconds)
            reply = yield call
        if reply.status >= 400:
            raise _refusal(reply)
        return reply

    def _fetch(self, cls: type[T], method: str, target: str, payload: object = None) -> Steps[T]:
        return decoded((yield from self._exchange(json_call(method, target, payload))), cls)

    def _json(self, method: str, target: str, payload: object = None) -> Steps[dict[str, Any]]:
        return self._fetch(dict[str, Any], method, target, payload)


def records_error(payload: dict[str, Any]) -> RecordsError:
    details = dict(payload)
    return RecordsError(details.pop("statusCode"), details.pop("error"), details)


def _refusal(reply: Reply) -> Exception:
    try:
        return records_error(orjson.loads(reply.body))
    except (ValueError, TypeError, KeyError):
        return refusal(reply)
