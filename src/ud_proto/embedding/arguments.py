"""Checking what a program passes, so that a mistake raises before anything is written."""

from typing import Final, Self, TypeAlias, TypeVar
from uuid import UUID

from ud_proto import clock
from ud_proto.access.rights import Rights
from ud_proto.clock import Entropy
from ud_proto.directory.lookup import by_id_or_path
from ud_proto.plain_values import Identified
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

T = TypeVar("T")

Target: TypeAlias = str | UUID | Identified
"""A path, a GUID, or anything that has the GUID as its ``id``, such as an ``Entry``."""

_YEAR_2000_US: Final = 946_684_800 * 10**6
_YEAR_10000_US: Final = 253_402_300_800_000_000


def expect(name: str, given: object, kind: type[T]) -> T:
    if not isinstance(given, kind) or (kind is int and isinstance(given, bool)):
        raise TypeError(f"{name} should be {kind.__name__}, not {type(given).__name__}")
    return given


class Now(clock.Now):
    """The time, in whole microseconds. Wall time goes into stamps. Monotonic time, from any
    starting point, measures waits."""

    __slots__ = ()

    def __new__(cls, wall_us: int, monotonic_us: int) -> Self:
        # Anything else would be logged, and then could not be read back.
        if not 0 <= expect("wall_us", wall_us, int) < _YEAR_10000_US:
            raise ValueError(f"wall_us counts microseconds since 1970, so it cannot be {wall_us}")
        if abs(expect("monotonic_us", monotonic_us, int)) >= 1 << 62:
            raise ValueError(f"monotonic_us counts microseconds, so it cannot be {monotonic_us}")
        if wall_us < _YEAR_2000_US < monotonic_us:
            raise ValueError("wall_us comes first, and monotonic_us second")
        return super().__new__(cls, wall_us, monotonic_us)


def expect_time(now: object) -> clock.Now:
    return expect("now", now, clock.Now)


def checked_entropy(entropy: Entropy) -> Entropy:
    if not callable(entropy):
        raise TypeError(
            f"entropy should be a function like os.urandom, not {type(entropy).__name__}"
        )

    def draw(count: int) -> bytes:
        if len(drawn := expect("what entropy returns", entropy(count), bytes)) != count:
            raise ValueError(f"entropy({count}) returned {len(drawn)} bytes")
        return drawn

    return draw


def look_up(store: Store, target: Target, rights: Rights | None, name: str = "entry") -> Entry:
    """An ``Entry`` is looked up again, since it may be that of another node or an earlier boot."""
    text = str(target) if isinstance(target, str | UUID) else getattr(target, "id", None)
    if not isinstance(text, str):
        raise TypeError(f"{name} should be an Entry, a path or a GUID, not {type(target).__name__}")
    return by_id_or_path(store, text.rstrip("/") or text[:1], rights)
