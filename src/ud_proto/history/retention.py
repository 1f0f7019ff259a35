"""How long events are kept, and when their growth is worth an alarm.

Only age removes an event. So no flood pushes out anyone's events, not even its author's.
"""

from typing import Final, NamedTuple

from ud_proto.clock import US_PER_SECOND
from ud_proto.schema.standard import HISTORY_RETENTION
from ud_proto.store.store import Store

DAY_US: Final = 86_400 * US_PER_SECOND
DEFAULT_RETENTION_US: Final = 400 * DAY_US
_MAX_RETENTION_US: Final = 36_500 * DAY_US
# An event dated by a clock that was far behind is still kept this long after it arrives.
_LEAST_STAY_US: Final = 30 * DAY_US
# About twice an import of 100,000 users.
FLOOD_BYTES_PER_DAY = 256 << 20


class Expiry(NamedTuple):
    """An event goes once it is older than both."""

    written_us: int
    arrived_us: int


class SteadyClock(NamedTuple):
    """The wall clock, slowed so that no jump forward expires anything early."""

    now_us: int
    running_us: int

    def advanced(self, wall_us: int, running_us: int) -> "SteadyClock":
        # Twice the running time, so that it makes up for the time that the node was stopped.
        allowed_us = 2 * max(running_us - self.running_us, 0)
        return SteadyClock(min(wall_us, self.now_us + allowed_us), running_us)

    def expiry(self, retention_us: int) -> Expiry:
        return Expiry(self.now_us - retention_us, self.now_us - min(retention_us, _LEAST_STAY_US))


def retention_us(store: Store) -> int:
    configuration = store.alive(store.ids["/Configuration"])
    seconds = configuration and configuration.value(store.ids[HISTORY_RETENTION])
    return min(int(seconds) * US_PER_SECOND, _MAX_RETENTION_US) if seconds else DEFAULT_RETENTION_US


def flood_text(actor: str | None, size: int) -> str:
    return (
        f"{actor or 'the admin token'} has added {size >> 20:,} MiB to the history through this "
        "node today. If that is no import, see `ud audit --actor` and disable the account"
    )
