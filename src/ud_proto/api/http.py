"""An HTTP exchange as plain values, whatever carries it."""

from collections.abc import Mapping, Sequence

from attrs import define, field


@define
class Request:
    """``target`` is the path and query as sent, still percent-encoded.

    Header names are lower case. ``client`` is the caller's address, for throttling.
    """

    method: str
    target: str
    headers: Mapping[str, str] = field(factory=dict)
    body: bytes = b""
    client: str = ""


@define
class Response:
    """``headers`` leaves out ``content-length``, which is the transport's to add."""

    status: int
    headers: Sequence[tuple[str, str]] = ()
    body: bytes = b""
