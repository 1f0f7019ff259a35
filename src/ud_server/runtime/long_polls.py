"""Bounds the requests that wait for a change, whose connections are never dropped to make room."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from ud_proto.errors import RateLimited

# Half of the HTTP server's connections.
MAX_POLLS: Final = 512
MAX_POLLS_PER_ACCOUNT: Final = 128


class LongPolls:
    def __init__(self) -> None:
        self._waiting: Counter[str | None] = Counter()

    @contextmanager
    def waiting(self, account: str | None) -> Iterator[None]:
        """Raises ``RateLimited``."""
        if self._waiting[account] >= MAX_POLLS_PER_ACCOUNT or self._waiting.total() >= MAX_POLLS:
            raise RateLimited("too many requests are waiting for changes; ask without `wait`")
        self._waiting[account] += 1
        try:
            yield
        finally:
            self._waiting[account] -= 1
            if not self._waiting[account]:
                del self._waiting[account]
