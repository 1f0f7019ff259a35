"""Bounds the requests that wait for a change, whose connections are never dropped to make room."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from ud_proto.errors import RateLimited

# Half of the HTTP server's connections.
MAX_POLLS: Final = 512
_SHARES: Final = 4  # one account may hold one


class LongPolls:
    def __init__(self) -> None:
        self._waiting: Counter[str | None] = Counter()
        self._most = MAX_POLLS

    def fit(self, connections: int) -> None:
        """For an HTTP server that may have fewer connections than usual."""
        self._most = min(MAX_POLLS, connections // 2)

    @contextmanager
    def waiting(self, account: str | None) -> Iterator[None]:
        """Raises ``RateLimited``."""
        if self._waiting[account] * _SHARES >= self._most or self._waiting.total() >= self._most:
            raise RateLimited("too many requests are waiting for changes; ask without `wait`")
        self._waiting[account] += 1
        try:
            yield
        finally:
            self._waiting[account] -= 1
            if not self._waiting[account]:
                del self._waiting[account]
