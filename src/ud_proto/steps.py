"""Work that cannot be done in one go: a generator yields steps, and its driver carries them out."""

from collections.abc import Awaitable, Callable, Generator, Iterator, Sequence
from typing import Any, Final, Generic, NamedTuple, TypeAlias, TypeVar

from msgspec import Struct

T = TypeVar("T")


class Pause(Struct, frozen=True):
    """Let other requests run. The store may have changed afterwards."""


class Offload(Struct, Generic[T], frozen=True):
    """Call ``work``, which keeps a core busy and touches no store, in a thread. Send its result.

    A driver that queues such work calls ``still_wanted`` with the monotonic time, outside the
    thread, when its turn has come. If that raises, the work is skipped and the step fails.
    """

    work: Callable[[], T]
    still_wanted: Callable[[int], object] = lambda monotonic_us: None


class AwaitChange(Struct, frozen=True):
    """Wait until the node's log is durable past this position. Send True if the time ran out."""

    after_position: int
    timeout_us: int


class AwaitDurable(Struct, frozen=True):
    """Wait until all that the node has logged so far is durable. Send False if the disk refused."""


class AwaitWritable(Struct, frozen=True):
    """Wait until the driver has cleared ``Node.writes_held``."""


class Perform(Struct, Generic[T], frozen=True):
    """Await ``work()``, an async function that the driver gave to a route. Send its result.

    Work that blocks, such as a query, is an async function that hands it to the driver's threads.
    It is cancelled if the client goes.
    """

    work: Callable[[], Awaitable[T]]


Step: TypeAlias = Pause | Offload[Any] | AwaitChange | AwaitDurable | AwaitWritable | Perform[Any]
Steps: TypeAlias = Generator[Step, Any, T]

PAUSE: Final = Pause()
AWAIT_DURABLE: Final = AwaitDurable()
AWAIT_WRITABLE: Final = AwaitWritable()


class Owner(NamedTuple):
    """Whose work a step is, for a driver that shares out its time."""

    account: str | None  # None for a client that has not signed in
    address: str


class Failure(Struct, frozen=True):
    """The result of a step that raised. The error is raised again where the step was yielded."""

    error: Exception


def next_step(steps: Generator[T, Any, Any], result: Any) -> T:
    """Go on from the last step's result. Raises ``StopIteration`` at the end."""
    return steps.throw(result.error) if type(result) is Failure else steps.send(result)


def result_of(step: Offload[T] | Perform[T]) -> Steps[T]:
    """``yield from result_of(step)`` is ``yield step``, with a type that can be checked."""
    result: T = yield step
    return result


def slices(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def run_inline(step: Step) -> Any:
    """Carry out a step where nothing else is running, so there is nothing to wait for."""
    if isinstance(step, Perform | AwaitWritable):
        raise TypeError("this step needs the driver that gave rise to it")
    if isinstance(step, AwaitDurable):
        return True
    return step.work() if isinstance(step, Offload) else None


def finish(steps: Steps[T]) -> T:
    """Run to the end, inline."""
    result = None
    while True:
        try:
            step = steps.send(result)
        except StopIteration as done:
            value: T = done.value
            return value
        result = run_inline(step)
