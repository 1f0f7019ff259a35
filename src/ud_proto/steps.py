"""Work that cannot be done in one go: a generator yields steps, and its driver carries them out."""

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, Final, TypeAlias, TypeVar

from attrs import frozen

T = TypeVar("T")


@frozen
class Pause:
    """Let other requests run. The store may have changed afterwards."""


@frozen
class Offload:
    """Call ``work``, which is slow and touches no store, off the event loop. Send its result."""

    work: Callable[[], Any]


@frozen
class AwaitChange:
    """Wait until the node's log is durable past this position. Send True if the time ran out."""

    after_position: int
    timeout_us: int


@frozen
class Perform:
    """Work of the driver's own, from a route that the driver added. Send its result."""

    work: Any


Step = Pause | Offload | AwaitChange | Perform
Steps: TypeAlias = Generator[Step, Any, T]

PAUSE: Final = Pause()


def slices(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def run_inline(step: Step) -> Any:
    """Carry out a step where nothing else is running, so there is nothing to wait for."""
    if isinstance(step, Perform):
        raise TypeError("this step needs the driver that added its route")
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
