"""Progress on standard error: one changing line on a terminal, and a line now and then in a log."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

_REDRAW_EVERY_S = 0.1
_LOG_EVERY_S = 2.0
_BAR_CELLS = 10
_ERASE_LINE = "\r\x1b[K"


@contextmanager
def progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """Gives the function to tell an activity, how much is done, and of how much if known."""
    on_terminal, shown_s = sys.stderr.isatty(), monotonic()

    def show(activity: str, done: int, total: int | None) -> None:
        nonlocal shown_s
        if done and monotonic() - shown_s < (_REDRAW_EVERY_S if on_terminal else _LOG_EVERY_S):
            return
        shown_s = monotonic()
        text = activity + (f": {done:,}" if done else "") + (f" of {total:,}" if total else "")
        if on_terminal:
            print(
                _ERASE_LINE + _fitted(_bar(done, total) + text), end="", file=sys.stderr, flush=True
            )
        elif done:
            print(text, file=sys.stderr)

    try:
        yield show
    finally:
        if on_terminal:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


def _bar(done: int, total: int | None) -> str:
    if not total:
        return ""
    part = min(done / total, 1)
    return f"[{'#' * int(part * _BAR_CELLS):<{_BAR_CELLS}}] {int(part * 100):3}% "


def _fitted(line: str) -> str:
    """One that wraps could not be erased."""
    return line[: shutil.get_terminal_size().columns - 1]
