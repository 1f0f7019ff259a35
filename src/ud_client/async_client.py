"""The client for asyncio and Trio: it only sends and waits for what the operations ask."""

from collections.abc import AsyncGenerator
from typing import Any, Self, TypeVar

import anyio

from ud_client.client_base import DEFAULT_TIMEOUT_S, returning
from ud_client.errors import TransportError
from ud_client.operations import Operations
from ud_client.steps import Call, Emit, Items, Read, Reply, Sleep, Steps
from ud_client.transport import AsyncIncoming, AsyncTransport
from ud_client.transport.asynchronous import AsyncHttpTransport
from ud_client.transport.origin import Trust

T = TypeVar("T")


class AsyncClient(Operations):
    """``Client`` with every operation awaited, safe to share between tasks."""

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        timeout: float = DEFAULT_TIMEOUT_S,
        trust: Trust = None,
        transport: AsyncTransport | None = None,
    ) -> None:
        super().__init__(url, token, timeout)
        self._transport = transport or AsyncHttpTransport(url, trust=trust)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def run(self, steps: Steps[T]) -> T:
        """Carry out a generator of steps, and return its result."""
        results: list[T] = []
        async for _ in self.iterate(returning(steps, results)):
            pass
        return results[0]

    async def iterate(self, steps: Items[T]) -> AsyncGenerator[T, None]:
        """Carry out a generator of steps, and yield what it emits."""
        streams: list[AsyncIncoming] = []
        outcome: Any = None
        try:
            while True:
                failed = isinstance(outcome, TransportError)
                try:
                    step = steps.throw(outcome) if failed else steps.send(outcome)
                except StopIteration:
                    return
                if isinstance(step, Emit):
                    outcome = yield step.item
                    continue
                try:
                    outcome = await self._perform(step, streams)
                except TransportError as error:
                    outcome = error
        finally:
            for stream in streams:
                await stream.aclose()
            steps.close()

    async def _perform(
        self, step: Call | Read | Sleep, streams: list[AsyncIncoming]
    ) -> Reply | bytes | None:
        if isinstance(step, Sleep):
            await anyio.sleep(step.seconds)
            return None
        if isinstance(step, Read):
            if (piece := await streams[-1].read()) is None:
                await streams.pop().aclose()
            return piece
        incoming = await self._transport.send(self._authorize(step), self.timeout + step.patience_s)
        if step.stream and incoming.status < 300:
            streams.append(incoming)
            return Reply(incoming.status, incoming.headers, b"")
        try:
            pieces = []
            while (piece := await incoming.read()) is not None:
                pieces.append(piece)
            return Reply(incoming.status, incoming.headers, b"".join(pieces))
        finally:
            await incoming.aclose()
