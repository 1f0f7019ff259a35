"""Cutting a failing sequence down to the steps that matter."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def shrink(steps: list[T], still_fails: Callable[[list[T]], bool]) -> list[T]:
    """Drop ever smaller runs of steps, until no single one can go."""
    size = max(len(steps) - 1, 1)
    while True:
        before, end = len(steps), len(steps) - 1  # The last step is the one that failed.
        while end > 0:
            start = max(end - size, 0)
            if still_fails(fewer := steps[:start] + steps[end:]):
                steps = fewer
            end = start
        if size == 1 and len(steps) == before:
            return steps
        size = max(min(size, len(steps)) // 2, 1)
