"""Bounds how many long reads of one account are under way, since each gathers its answer."""

from collections.abc import Callable
from typing import Final

from ud_proto.errors import RateLimited

# They share one core, so more at once would finish no sooner. These let short ones pass long ones.
MAX_RUNNING: Final = 8
# Each has done its first slice. An AsyncClient has at most 100 requests in flight.
MAX_WAITING: Final = 128

Start = Callable[[], object]


class LongReadQueue:
    """A queue for each payer, whose first ``MAX_RUNNING`` may run."""

    def __init__(self) -> None:
        self._queues: dict[str, list[Start]] = {}

    def join(self, payer: str, start: Start) -> None:
        """Calls ``start`` now, or when it is among the first. Either way, ``leave`` afterwards."""
        queue = self._queues.setdefault(payer, [])
        queue.append(start)
        if len(queue) <= MAX_RUNNING:
            start()

    def leave(self, payer: str, start: Start) -> None:
        queue = self._queues[payer]
        del queue[place := queue.index(start)]
        if place < MAX_RUNNING <= len(queue):
            queue[MAX_RUNNING - 1]()
        elif not queue:
            del self._queues[payer]

    def check_room(self, payer: str) -> None:
        """Raises ``RateLimited`` if too many wait already."""
        if len(self._queues.get(payer, ())) >= MAX_RUNNING + MAX_WAITING:
            raise RateLimited("too many of your long reads are under way; wait for some to end")
