"""The limits that a push is told about, and the budget of requests."""

from attrs import define, field, frozen

from ud_proto.records.errors import RecordsError

_MIB = 1024 * 1024
WINDOW_SECONDS = RecordsError.retry_after_s
MAX_BATCH_HASHES = 100


@frozen
class PushLimits:
    open_bytes: int = 8 * _MIB
    # Twice the largest record, since clients send a batch only once it has passed 8 MiB.
    batch_bytes: int = 16 * _MIB
    batch_lines: int = 10_000
    session_idle_seconds: int = 12 * 3600
    open_sessions: int = 20
    file_bytes: int = 32 * _MIB
    # By ``files/uploads``. Up to here upstream takes a file in one piece, and so its clients do.
    upload_bytes: int = 5 * 1024 * _MIB
    file_name_bytes: int = 1024


LIMITS = PushLimits()


@define
class Budgets:
    """What each payer has spent in the current fixed window."""

    _window: int = 0
    _spent: dict[str, int] = field(factory=dict)

    def spend(self, payer: str, cost: int, budget: int, now_seconds: float) -> None:
        """Raises a 429 if ``cost`` does not fit in what is left of ``budget``."""
        window = int(now_seconds // WINDOW_SECONDS)
        if window != self._window:
            self._window, self._spent = window, {}
        spent = self._spent.get(payer, 0) + cost
        if spent > budget:
            raise RecordsError(429, "Rate limit exceeded")
        self._spent[payer] = spent
