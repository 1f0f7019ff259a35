"""The domain's two lifecycle settings, held on /Configuration in seconds."""

from typing import Final, NamedTuple

from ud_proto.clock import US_PER_SECOND
from ud_proto.errors import SyntaxViolation
from ud_proto.store.store import Store

_DAY_S: Final = 86_400
KNOBS: Final = {"timeUntilShred": 30 * _DAY_S, "maxTimeApart": 180 * _DAY_S}


class Windows(NamedTuple):
    restore_us: int
    purge_us: int


def _seconds(store: Store) -> list[int]:
    configuration = store.alive(store.ids["/Configuration"])
    return [
        int((configuration and configuration.value(store.ids[name])) or default)
        for name, default in KNOBS.items()
    ]


def windows(store: Store) -> Windows:
    restore_s, purge_s = _seconds(store)
    # Two valid writes on two nodes can merge into a pair that is not.
    return Windows(restore_s * US_PER_SECOND, max(restore_s, purge_s) * US_PER_SECOND)


def check_knobs(store: Store) -> None:
    restore_s, purge_s = _seconds(store)
    if min(restore_s, purge_s) <= 0:
        raise SyntaxViolation("timeUntilShred and maxTimeApart must be positive")
    if purge_s < restore_s:
        raise SyntaxViolation(
            f"maxTimeApart ({purge_s} s) must be at least timeUntilShred ({restore_s} s)"
        )
