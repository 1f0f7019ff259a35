"""The two things that the core is handed instead of reading them: the time, and randomness."""

from collections.abc import Callable
from io import BytesIO
from typing import Final, NamedTuple

US_PER_SECOND: Final = 1_000_000
US_PER_DAY: Final = 86_400 * US_PER_SECOND


class Now(NamedTuple):
    """Wall time goes into stamps. Monotonic time, from any starting point, measures waits."""

    wall_us: int
    monotonic_us: int


Entropy = Callable[[int], bytes]
"""Gives that many random bytes, as ``os.urandom`` does."""


def drawn_ahead(entropy: Entropy, size: int) -> Entropy:
    """Serves many small draws from one of ``size`` bytes. No byte is given twice."""
    ahead = BytesIO(entropy(size))

    def draw(count: int) -> bytes:
        drawn = ahead.read(count)
        return drawn if len(drawn) == count else entropy(count)

    return draw
