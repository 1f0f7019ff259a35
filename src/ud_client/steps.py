"""What an operation asks of its driver.

An operation is a generator, written once for both clients. It yields a step and is sent the
result, or has the step's ``TransportError`` thrown into it.
"""

from collections.abc import Generator, Iterable, Mapping
from typing import Any, Generic, TypeVar

from attrs import define, field, frozen

T = TypeVar("T")


@define
class Call:
    """Send a request, for a ``Reply``. ``target`` is the path and query, already encoded.

    Header names are lower case. A ``body`` that is not ``bytes`` is sent in pieces as it is
    iterated. With ``stream``, the body of a 2xx reply is left for ``Read``. ``patience_s`` is
    added to the client's timeout, for a request that the server is meant to hold.
    """

    method: str
    target: str
    headers: Mapping[str, str] = field(factory=dict, repr=False)
    body: bytes | Iterable[bytes] = field(default=b"", repr=False)
    stream: bool = False
    patience_s: float = 0.0


@define
class Reply:
    """Header names are lower case."""

    status: int
    headers: Mapping[str, str]
    body: bytes


@frozen
class Read:
    """Take the next piece of the latest streamed reply, or ``None`` at its end."""


@frozen
class Sleep:
    seconds: float


@define
class Emit(Generic[T]):
    """Hand one item to whoever iterates over the operation."""

    item: T


Step = Call | Read | Sleep
Steps = Generator[Step, Any, T]
Items = Generator[Step | Emit[T], Any, None]
