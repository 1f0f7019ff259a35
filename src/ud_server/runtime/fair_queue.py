"""Sharing out the event loop and the threads, so that whoever asks for much waits for it alone."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import thread_time_ns
from typing import Final

from anyio.lowlevel import checkpoint_if_cancelled

from ud_proto.auth.throttle import network_of
from ud_proto.steps import Owner

# A request that computes this long makes its payer's next ones wait for turns, for a while.
SLOW_US: Final = 2_000
_MARKED_US: Final = 100_000
# Reading the CPU clock is a system call, so requests that begin this close together share one.
_CPU_READING_LASTS_US: Final = SLOW_US // 2


def payer_of(owner: Owner) -> str:
    """What work is charged to: an account, or for a stranger its network."""
    return owner.account or network_of(owner.address)


class FairQueue:
    """A line for each payer. The lines are served in rotation, however long each is."""

    def __init__(self) -> None:
        self._lines: dict[str, deque[asyncio.Future[None]]] = {}  # the next to be served first

    def __len__(self) -> int:
        return sum(not place.done() for line in self._lines.values() for place in line)

    def join(self, payer: str) -> asyncio.Future[None]:
        """Done when it is served. Cancel it to leave."""
        place: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._lines.setdefault(payer, deque()).append(place)
        return place

    def serve_next(self) -> bool:
        """Whether anyone was waiting."""
        while self._lines:
            line = self._lines.pop(payer := next(iter(self._lines)))
            while line and line[0].done():
                line.popleft()
            if line:
                line.popleft().set_result(None)
                if line:
                    self._lines[payer] = line
                return True
        return False


class Turns:
    """Lets one slice of long work run in each pass of the event loop.

    So a quick request waits for a few slices, however many long ones are under way.
    """

    def __init__(self) -> None:
        self._queue = FairQueue()
        self._serving = False
        # By payer, until when. While it is empty, a driver need not ask whose a request is.
        self.marked: dict[str, int] = {}
        # A driver calls ``read_cpu_clock`` before any request that begins later than this.
        self.cpu_reading_until_us = 0
        self._cpu_ns = 0

    def next_turn(self, payer: str) -> asyncio.Future[None]:
        if not self._serving:
            self._serving = True
            asyncio.get_running_loop().call_soon(self._serve)
        return self._queue.join(payer)

    async def wait(self, payer: str) -> None:
        await self.next_turn(payer)
        # anyio cancels no task whose wait is already over, as this one's can be in every pass.
        await checkpoint_if_cancelled()

    def read_cpu_clock(self, now_us: int) -> None:
        self._cpu_ns, self.cpu_reading_until_us = thread_time_ns(), now_us + _CPU_READING_LASTS_US

    def mark_if_slow(self, payer: str, now_us: int) -> None:
        """For a request that ended late, which may only have waited for a core or for the GIL."""
        if (thread_time_ns() - self._cpu_ns) // 1000 > SLOW_US:
            self.marked[payer] = now_us + _MARKED_US

    def is_marked(self, payer: str, now_us: int) -> bool:
        """Whether its requests need a turn even to begin."""
        for expired in [key for key, until_us in self.marked.items() if until_us <= now_us]:
            del self.marked[expired]
        return payer in self.marked

    def _serve(self) -> None:
        self._serving = self._queue.serve_next()
        if self._serving:
            asyncio.get_running_loop().call_soon(self._serve)


class Slots:
    """A fixed number of places to work in, such as threads."""

    def __init__(self, count: int) -> None:
        self.waiting = FairQueue()
        self.count = self.free = count

    @asynccontextmanager
    async def taken(self, payer: str) -> AsyncIterator[None]:
        if self.free:
            self.free -= 1
        else:
            place = self.waiting.join(payer)
            try:
                await place
            except BaseException:
                if not place.cancel() and not place.cancelled():
                    self._pass_on()  # it was served just as its client went
                raise
        try:
            yield
        finally:
            self._pass_on()

    def _pass_on(self) -> None:
        if not self.waiting.serve_next():
            self.free += 1
