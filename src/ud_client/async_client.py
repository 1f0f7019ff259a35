"""The client for asyncio and Trio: it only sends and waits for what the operations ask."""

from collections.abc import AsyncGenerator, Sequence
from typing import Any, Self, TypeVar

import anyio

from ud_client.client_base import DEFAULT_TIMEOUT_S, returning
from ud_client.errors import TransportError
from ud_client.operations import Operations
from ud_client.steps import Call, Emit, Items, Read, Reply, Sleep, Steps, advance
from ud_client.transport import AsyncIncoming, AsyncTransport
from ud_client.transport.asynchronous import AsyncHttpTransport
from ud_client.transport.origin import Trust

T = TypeVar("T")


class AsyncClient(Operations):
    """``Client`` with every operation awaited, safe to share between tasks."""

    _is_async = True

    def __init__(
        self,
        url: str | Sequence[str],
        token: str | None = None,
        *,
        timeout: float = DEFAULT_TIMEOUT_S,
        trust: Trust = None,
        transport: AsyncTransport | None = None,
    ) -> None:
        super().__init__(url, token, timeout)
        self._by_url: dict[str, AsyncTransport] = self._transports(
            transport, lambda one: AsyncHttpTransport(one, trust=trust)
        )
        self._abandoned: list[AsyncIncoming] = []  # the streams of iterations that were left

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Close every connection, as leaving the ``async with`` block does."""
        await self._close_abandoned()
        for transport in self._by_url.values():
            await transport.aclose()

    async def run(self, steps: Steps[T]) -> T:
        """Carry out a generator of steps, and return its result."""
        results: list[T] = []
        async for _ in self.iterate(returning(steps, results)):
            pass
        return results[0]

    def iterate(self, steps: Items[T]) -> AsyncGenerator[T, None]:
        """Carry out a generator of steps, and yield what it emits. It may be left at any point."""
        return _Iteration(self, self._routed(steps))

    async def _close_abandoned(self) -> None:
        while self._abandoned:
            await self._abandoned.pop().aclose()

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
        await self._close_abandoned()
        transport = self._by_url[step.url or self.url]
        incoming = await transport.send(self._authorize(step), self.timeout + step.patience_s)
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


class _Iteration(AsyncGenerator[T, None]):
    """A real generator that is dropped half way would need an event loop to clean up after it."""

    def __init__(self, client: AsyncClient, steps: Items[T]) -> None:
        self._client, self._steps = client, steps
        self._streams: list[AsyncIncoming] = []

    def __del__(self) -> None:
        self._client._abandoned.extend(self._streams)

    async def asend(self, value: None, /) -> T:
        outcome: Any = None
        try:
            while not isinstance(step := advance(self._steps, outcome), Emit):
                try:
                    outcome = await self._client._perform(step, self._streams)
                except TransportError as error:
                    outcome = error
        except BaseException as error:
            await self.aclose()
            if isinstance(error, StopIteration):
                raise StopAsyncIteration from None
            raise
        return step.item

    async def athrow(self, error: Any, value: Any = None, traceback: Any = None, /) -> T:
        await self.aclose()
        raise value or error

    async def aclose(self) -> None:
        self._steps.close()
        while self._streams:
            await self._streams.pop().aclose()
