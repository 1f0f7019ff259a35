"""A count on standard error, rewritten in place on a terminal and every few seconds in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LOG_EVERY_S = 5.0


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives the function to call with each amount done."""
    on_terminal, done, logged_s = sys.stderr.isatty(), 0, time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, logged_s
        done += amount
        line = f"{label}: {done:,} of {total:,} ({done * 100 // total}%)"
        if on_terminal:
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
        elif time.monotonic() - logged_s >= _LOG_EVERY_S:
            logged_s = time.monotonic()
            print(line, file=sys.stderr)

    try:
        yield advance
    finally:
        if on_terminal and done:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
