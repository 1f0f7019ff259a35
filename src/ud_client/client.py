"""The blocking client: it only sends and waits for what the operations ask."""

import time
from collections.abc import Generator, Sequence
from typing import Any, Self, TypeVar

from ud_client.client_base import DEFAULT_TIMEOUT_S, returning
from ud_client.errors import TransportError
from ud_client.operations import Operations
from ud_client.steps import Call, Emit, Items, Read, Reply, Sleep, Steps, advance
from ud_client.transport import Incoming, Transport
from ud_client.transport.blocking import HttpTransport
from ud_client.transport.origin import Trust

T = TypeVar("T")


class Client(Operations):
    """A connection to one node, or to whichever of several answers.

    It is safe to share between threads.
    ``timeout`` bounds, in seconds, each wait for the server. ``trust`` is a file of
    certificates to use in place of the system's, or an ``SSLContext``. A refusal raises its
    ``DirectoryError`` subclass and a network failure a ``TransportError``.

    Given several URLs, it goes on to the next node when that is safe. Nothing else is retried.
    """

    def __init__(
        self,
        url: str | Sequence[str],
        token: str | None = None,
        *,
        timeout: float = DEFAULT_TIMEOUT_S,
        trust: Trust = None,
        transport: Transport | None = None,
    ) -> None:
        super().__init__(url, token, timeout)
        self._by_url: dict[str, Transport] = self._transports(
            transport, lambda one: HttpTransport(one, trust=trust)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close every connection, as leaving the ``with`` block does."""
        for transport in self._by_url.values():
            transport.close()

    def run(self, steps: Steps[T]) -> T:
        """Carry out a generator of steps, and return its result."""
        results: list[T] = []
        for _ in self.iterate(returning(steps, results)):
            pass
        return results[0]

    def iterate(self, steps: Items[T]) -> Generator[T, None, None]:
        """Carry out a generator of steps, and yield what it emits."""
        streams: list[Incoming] = []
        outcome: Any = None
        steps = self._routed(steps)
        try:
            while True:
                try:
                    step = advance(steps, outcome)
                except StopIteration:
                    return
                if isinstance(step, Emit):
                    outcome = yield step.item
                    continue
                try:
                    outcome = self._perform(step, streams)
                except TransportError as error:
                    outcome = error
        finally:
            for stream in streams:
                stream.close()
            steps.close()

    def _perform(self, step: Call | Read | Sleep, streams: list[Incoming]) -> Reply | bytes | None:
        if isinstance(step, Sleep):
            time.sleep(step.seconds)
            return None
        if isinstance(step, Read):
            if (piece := streams[-1].read()) is None:
                streams.pop().close()
            return piece
        transport = self._by_url[step.url or self.url]
        incoming = transport.send(self._authorize(step), self.timeout + step.patience_s)
        if step.stream and incoming.status < 300:
            streams.append(incoming)
            return Reply(incoming.status, incoming.headers, b"")
        try:
            return Reply(incoming.status, incoming.headers, b"".join(iter(incoming.read, None)))
        finally:
            incoming.close()
