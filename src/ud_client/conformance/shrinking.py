"""Cutting a failing sequence down to the steps that matter."""

from collections.abc import Callable, Iterator

from attrs import evolve

from ud_client.conformance.steps import Batch, Create, Ensure, Put, Step

StillFails = Callable[[list[Step]], bool]


def shrink(steps: list[Step], still_fails: StillFails) -> list[Step]:
    """Drop steps and simplify the rest, until neither helps."""
    while (smaller := _simplified(_pruned(steps, still_fails), still_fails)) != steps:
        steps = smaller
    return steps


def _pruned(steps: list[Step], still_fails: StillFails) -> list[Step]:
    """Try without ever shorter runs of steps. The last step is the one that failed."""
    size = len(steps) - 1
    while size > 0:
        for end in range(len(steps) - 1, 0, -size):
            if still_fails(fewer := steps[: max(end - size, 0)] + steps[end:]):
                steps = fewer
        size = min(size, len(steps)) // 2
    return steps


def _simplified(steps: list[Step], still_fails: StillFails) -> list[Step]:
    for index in reversed(range(len(steps))):
        candidates = (steps[:index] + s + steps[index + 1 :] for s in _simpler(steps[index]))
        steps = next(filter(still_fails, candidates), steps)
    return steps


def _simpler(step: Step) -> Iterator[list[Step]]:
    match step:
        case Batch(writes):
            alone: list[Step] = [Batch([w]) if isinstance(w, Ensure) else w for w in writes]
            yield from ([write] for write in alone if write != step)
            if alone != [step]:
                yield alone
        case Put(values=[_, _, *_] as values):
            for dropped in values:
                yield [evolve(step, values=[value for value in values if value is not dropped])]
        case Create(target=parent, attributes=attributes):
            for name in attributes:
                yield [evolve(step, attributes={k: v for k, v in attributes.items() if k != name})]
            if parent not in ("@ou", "@ns", "@schema"):
                yield [evolve(step, target="@ou")]
