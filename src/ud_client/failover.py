"""Going on to another node when one cannot answer, and only where that is safe."""

import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, Final, TypeVar
from uuid import UUID

import orjson
from attrs import evolve

from ud_client.errors import ConnectionFailed, TransportError
from ud_client.steps import Call, Items, Reply, Steps, advance
from ud_proto.errors import NoRoot, NotReady, RollbackQuarantine, StorageFailed, Unauthorized

T = TypeVar("T")

# What means the same on every node. The rest is about one node: its keys, its feed, its records.
_ABOUT_THE_DOMAIN: Final = re.compile(
    r"/api/(root|path|objects|search|schema|morgue|batch|login|whoami|machines/invite)([/?]|$)"
    r"|/api/(audit|journal)($|\?(?!.*cursor=))"
)
# Each says that the node cannot serve, and has kept nothing of the request.
_UNFIT: Final = tuple(e.code for e in (NoRoot, NotReady, RollbackQuarantine, StorageFailed))
_GATEWAY_FAILURES: Final = (502, 503, 504)


def new_idempotency_key() -> str:
    """A version 7 UUID, for ``create(..., idempotency_key=)``. It is good for a day."""
    raw = bytearray((time.time_ns() // 1_000_000).to_bytes(6) + os.urandom(10))
    raw[6], raw[8] = raw[6] & 0x0F | 0x70, raw[8] & 0x3F | 0x80
    return str(UUID(bytes=bytes(raw)))


class Nodes:
    """A client's URLs. It stays with ``current`` while that answers, to read its own writes."""

    def __init__(self, urls: Sequence[str]) -> None:
        self.urls = urls
        self.current = urls[0]

    def leave(self, url: str) -> None:
        """So that the next request does not wait for the same node."""
        self.current = self.urls[(self.urls.index(url) + 1) % len(self.urls)]

    def routed(self, steps: Items[T], home: Callable[[Call], str | None]) -> Items[T]:
        """``steps``, with a node for each call. ``home`` gives the only node for one, if any."""
        outcome: Any = None
        with closing(steps):
            while True:
                try:
                    step = advance(steps, outcome)
                except StopIteration:
                    return
                try:
                    if isinstance(step, Call):
                        outcome = yield from self._send(step, step.url or home(step))
                    else:
                        outcome = yield step
                except TransportError as error:
                    outcome = error

    def _send(self, call: Call, home: str | None) -> Steps[Reply]:
        if home or not (isinstance(call.body, bytes) and _ABOUT_THE_DOMAIN.match(call.target)):
            return (yield from _send_to(home or self.current, call))
        is_read = call.method in ("GET", "HEAD")
        start = self.urls.index(self.current)
        failures: list[Reply | TransportError] = []
        doubt: Reply | TransportError | None = None  # the failure that may hide a write
        for url in [*self.urls[start:], *self.urls[:start]]:
            try:
                reply = yield from _send_to(url, call)
            except TransportError as error:
                failures.append(error)
                is_unknown = not isinstance(error, ConnectionFailed)
            else:
                code = _error_code(reply)
                is_unknown = code is None and reply.status in _GATEWAY_FAILURES
                if not is_unknown and code not in _UNFIT:
                    # A refusal is final, or a stale node would let in a key that is revoked.
                    if code != Unauthorized.code or call.target == "/api/login":
                        self.current = url
                    return _outcome(doubt if doubt and reply.status >= 300 else reply)
                failures.append(reply)
            if is_unknown and not is_read:
                doubt = doubt or failures[-1]
                if not call.repeatable:
                    self.leave(url)
                    break
        unreached = [failure for failure in failures if isinstance(failure, ConnectionFailed)]
        if len(unreached) == len(failures):
            raise ConnectionFailed("; ".join(map(str, failures))) from unreached[0]
        return _outcome(doubt or next(f for f in failures if not isinstance(f, ConnectionFailed)))


def _send_to(url: str, call: Call) -> Steps[Reply]:
    reply: Reply = yield evolve(call, url=url)
    reply.url = url
    return reply


def _outcome(outcome: Reply | TransportError) -> Reply:
    if isinstance(outcome, TransportError):
        raise outcome
    return outcome


def _error_code(reply: Reply) -> object:
    try:
        return orjson.loads(reply.body)["error"] if reply.status >= 400 else None
    except (ValueError, TypeError, KeyError):
        return None
