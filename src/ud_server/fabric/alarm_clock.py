"""What the driver's task sleeps on. A cancel scope for each sleep costs as much as a packet."""

import asyncio
from math import ceil, inf
from time import monotonic

from anyio.lowlevel import checkpoint, checkpoint_if_cancelled


class AlarmClock:
    """For one sleeper. ``ring`` and ``set`` need no task, so the loop's callbacks may call them."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._rung: asyncio.Future[None] = self._loop.create_future()
        self._due_s = self._timer_s = inf
        self._timer: asyncio.TimerHandle | None = None

    async def sleep(self) -> None:
        """Until it rings, or for one pass of the loop if it has rung since the last sleep."""
        if self._rung.done():
            await checkpoint()
        else:
            await self._rung
            # anyio cancels no task whose wait is already over, as this one's can be in every pass.
            await checkpoint_if_cancelled()
        self._rung = self._loop.create_future()

    def ring(self) -> None:
        if not self._rung.done():
            self._rung.set_result(None)

    def set(self, due_s: float) -> None:
        """Ring at this monotonic second, in place of the time that was set before."""
        self._due_s = due_s
        if due_s >= self._timer_s:
            return  # most settings put it off, and the timer will find that out
        if (wait_s := due_s - monotonic()) <= 0:
            self.ring()
            return
        self.stop()
        # The loop's timers count whole milliseconds, and one set between two would spin.
        self._timer = self._loop.call_later(ceil(wait_s * 1000) / 1000, self._look_again)
        self._timer_s = due_s

    def stop(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer, self._timer_s = None, inf

    def _look_again(self) -> None:
        self._timer, self._timer_s = None, inf
        self.set(self._due_s)
