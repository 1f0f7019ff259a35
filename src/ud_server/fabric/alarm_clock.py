"""What tells the driver to go on. Waking a task for that costs as much as a packet."""

import asyncio
from collections.abc import Callable
from math import ceil, inf
from time import monotonic


class AlarmClock:
    """Calls ``on_ring`` from the event loop, between ``start`` and ``stop``."""

    def __init__(self, on_ring: Callable[[], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_ring = on_ring
        self._is_running = False
        self.has_rung = False  # so ``on_ring`` is about to be called
        self._due_s = self._timer_s = inf
        self._timer: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self._is_running = True
        self.ring()

    def ring(self) -> None:
        """All that come before the next pass of the loop make one call."""
        if self._is_running and not self.has_rung:
            self.has_rung = True
            self._loop.call_soon(self._call)

    def set(self, due_s: float) -> None:
        """Ring at this monotonic second, in place of the time that was set before."""
        self._due_s = due_s
        if due_s >= self._timer_s:
            return  # most settings put it off, and the timer will find that out
        if (wait_s := due_s - monotonic()) <= 0:
            self.ring()
            return
        self._cancel_timer()
        # The loop's timers count whole milliseconds, and one set between two would spin.
        self._timer = self._loop.call_later(ceil(wait_s * 1000) / 1000, self._look_again)
        self._timer_s = due_s

    def stop(self) -> None:
        self._is_running = False
        self._cancel_timer()

    def _call(self) -> None:
        self.has_rung = False
        if self._is_running:
            self._on_ring()

    def _cancel_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer, self._timer_s = None, inf

    def _look_again(self) -> None:
        self._timer, self._timer_s = None, inf
        self.set(self._due_s)
