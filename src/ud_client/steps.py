"""What an operation asks of its driver.

An operation is a generator, written once for both clients. It yields a step and is sent the
result, or has the step's ``TransportError`` thrown into it.
"""

from collections.abc import Generator, Iterable, Mapping
from typing import Any, Generic, TypeVar

from attrs import define, field, frozen

from ud_client.errors import TransportError

T = TypeVar("T")


@define
class Call:
    """Send a request, for a ``Reply``. ``target`` is the path and query, already encoded.

    Header names are lower case. A ``body`` that is not ``bytes`` is sent in pieces as it is
    iterated. With ``stream``, the body of a 2xx reply is left for ``Read``. ``patience_s`` is
    added to the client's timeout, for a request that the server is meant to hold.

    ``url`` names the one node that it must go to. ``repeatable`` marks a write that does no harm
    if two nodes both carry it out.
    """

    method: str
    target: str
    headers: Mapping[str, str] = field(factory=dict, repr=False)
    body: bytes | Iterable[bytes] = field(default=b"", repr=False)
    stream: bool = False
    patience_s: float = 0.0
    url: str | None = None
    repeatable: bool = False


@define
class Reply:
    """Header names are lower case. ``url`` says which node answered, if there are several."""

    status: int
    headers: Mapping[str, str]
    body: bytes
    url: str | None = None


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


def advance(steps: Generator[T, Any, Any], outcome: Any) -> T:
    """Go on from the last step's outcome. Raises ``StopIteration`` at the end."""
    return steps.throw(outcome) if isinstance(outcome, TransportError) else steps.send(outcome)
