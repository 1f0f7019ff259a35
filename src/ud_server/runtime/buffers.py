"""A bound on the bytes that a listener holds for clients that are slow to send or to read."""

from collections.abc import Callable
from typing import Final, Generic, TypeVar

Client = TypeVar("Client")

# Less than this is bounded well enough by the number of connections, and is not worth counting.
SMALL_BYTES: Final = 64 << 10


class BufferBudget(Generic[Client]):
    """Past its limit, it drops the clients that have held their bytes longest.

    A dropped client's memory comes back only on a later pass of the event loop, so start no new
    work while ``shedding``: one pass could otherwise make a large reply for every connection.
    """

    def __init__(self, limit_bytes: int, drop: Callable[[Client], None]) -> None:
        self.shedding: set[Client] = set()
        self._limit_bytes = limit_bytes
        self._drop = drop
        self._held: dict[Client, int] = {}  # the longest held first
        self._total_bytes = 0

    def hold(self, client: Client, size: int) -> None:
        """Note all that is now held for the client. Call ``release`` when nothing is."""
        if size < SMALL_BYTES or client in self.shedding:
            return
        self._total_bytes += size - self._held.get(client, 0)
        self._held[client] = size
        # A lone reply may be as large as the directory.
        while self._total_bytes > self._limit_bytes and len(self._held) > 1:
            slowest = next(iter(self._held))
            self.release(slowest)
            self.shedding.add(slowest)
            self._drop(slowest)

    def release(self, client: Client) -> None:
        self._total_bytes -= self._held.pop(client, 0)
        self.shedding.discard(client)
