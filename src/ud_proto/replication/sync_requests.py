"""A session's requests that its peer complete a pull, each known by its number."""

from msgspec import Struct


class SyncRequests(Struct):
    """``answered <= sent <= made``, as long as the peer answers only what it was asked."""

    made: int = 0
    sent: int = 0
    answered: int = 0
    last_with_digest: int = 0

    def make(self, digest: bool) -> int:
        self.made += 1
        if digest:
            self.last_with_digest = self.made
        return self.made

    @property
    def awaits_digest(self) -> bool:
        return self.last_with_digest > self.answered

    @property
    def asks_digest(self) -> bool:
        """Whether one of those that are sent and not answered wants a digest."""
        return self.answered < self.last_with_digest <= self.sent
