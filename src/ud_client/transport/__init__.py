"""How calls reach a server. Implement these protocols to carry them another way."""

from collections.abc import Mapping
from typing import Protocol

from ud_client.steps import Call

__all__ = ["AsyncIncoming", "AsyncTransport", "Incoming", "Transport"]


class Incoming(Protocol):
    """A response whose head has arrived. Header names are lower case."""

    status: int
    headers: Mapping[str, str]

    def read(self) -> bytes | None:
        """The next piece of the body, or ``None`` at its end."""

    def close(self) -> None:
        """Called once, whether or not the body was read."""


class Transport(Protocol):
    def send(self, call: Call, timeout_s: float) -> Incoming:
        """Raises ``TransportError``. Never sends a call twice."""

    def close(self) -> None: ...


class AsyncIncoming(Protocol):
    status: int
    headers: Mapping[str, str]

    async def read(self) -> bytes | None: ...

    async def aclose(self) -> None: ...


class AsyncTransport(Protocol):
    async def send(self, call: Call, timeout_s: float) -> AsyncIncoming: ...

    async def aclose(self) -> None: ...
