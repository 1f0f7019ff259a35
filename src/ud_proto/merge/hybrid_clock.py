"""Numbers that always rise, and that otherwise follow the wall clock.

One is an era, times ``_ERA_MS``, plus the Unix time in milliseconds. A writer that finds a number
from the future starts the next era. If it merely counted on from there, one wrong clock would
leave later writes ordered by their count, and not by their time, until that future came.
"""

from typing import Final

_ERA_MS: Final = 10**13  # until the year 2286
# Up to here a number is taken for honest skew, since counting on from it is soon over.
_MAX_SKEW_MS: Final = 5 * 60_000
# Leaves room to count on within the 62 bits that the wire allows.
_LAST_ERA: Final = 400_000


def tick(above: int, at_us: int) -> int:
    """The number of a write made at this time, after one that had the number ``above``."""
    era, seen_ms = divmod(above, _ERA_MS)
    now_ms = min(at_us // 1000, _ERA_MS - 1)
    if seen_ms - now_ms > _MAX_SKEW_MS and era < _LAST_ERA:
        era += 1
    return max(era * _ERA_MS + now_ms, above + 1)
