"""An HTTP exchange as plain values, whatever carries it."""

from collections.abc import Mapping, Sequence
from typing import IO, Protocol

from attrs import define, field


class UnreadBody(Protocol):
    """A request's body that is still on its way, since it may be too large to hold in memory."""

    length: int | None  # as declared
    head_only: bool  # the request was a HEAD, though its method reads GET

    async def spool(self, limit: int) -> IO[bytes]:
        """All of it. Raises ``TooLarge`` past ``limit``."""


@define
class Request:
    """``target`` is the path and query as sent, still percent-encoded.

    Header names are lower case. ``client`` is the caller's address, for throttling. For the
    records routes, a driver gives ``unread`` instead of ``body``.
    """

    method: str
    target: str
    headers: Mapping[str, str] = field(factory=dict)
    body: bytes = b""
    client: str = ""
    unread: UnreadBody | None = None


@define
class Response:
    """``headers`` leaves out ``content-length``, which is the transport's to add."""

    status: int
    headers: Sequence[tuple[str, str]] = ()
    body: bytes = b""
