"""Which attempts to sign in become events, so that no flood fills the history or hides another.

Attempts are *alike* if they differ only in their time. The first few are kept one by one, and the
rest are counted. With too many kinds, they lose their address, and at last their account.
"""

from collections import Counter
from heapq import heappop, heappush
from itertools import count
from typing import Final, NamedTuple

from attrs import define

from ud_proto.clock import US_PER_SECOND, Now
from ud_proto.directory.node import Node
from ud_proto.store.effects import Attempts, SignIns

KEPT_SINGLY: Final = 10
# A count is written after a minute, then after four times as long each time, up to an hour.
FIRST_PERIOD_US: Final = 60 * US_PER_SECOND
LONGEST_PERIOD_US: Final = 3600 * US_PER_SECOND
# Kinds that are counted at once. Failures have their own room, so they never blur a success.
MAX_KINDS_PER_ACCOUNT: Final = 30
MAX_UNKNOWN_LOGIN_KINDS: Final = 200
MAX_FAILURE_KINDS: Final = 2_000  # with an address, and then as many again without
# Counts that are written early because someone is reading, so that polling is no flood either.
EARLY_COUNTS_PER_HOUR: Final = 200
_DUE_PER_WRITE: Final = 1_000  # about 5 ms
_MAX_UNWRITTEN: Final = 50_000  # while the disk refuses them


class Kind(NamedTuple):
    """What alike attempts share. The fields are those of ``Attempts``."""

    account: str | None
    address: str | None
    interface: str
    succeeded: bool
    reason: str
    key_id: str | None


@define(eq=False)
class _Tally:
    kind: Kind
    singles_left: int
    period_us: int = FIRST_PERIOD_US
    is_idle: bool = False  # in this period
    count: int = 0
    first_us: int = 0
    last_us: int = 0


class SignInRecorder:
    """Give it each attempt, and call ``write`` every second or so. It holds the rest in memory."""

    def __init__(self, node: Node, now: Now) -> None:
        self._node = node
        self._monotonic_us = now.monotonic_us
        self._tallies: dict[Kind, _Tally] = {}
        self._counting: dict[_Tally, None] = {}  # those whose count is not 0, the oldest first
        self._due: list[tuple[int, int, _Tally]] = []
        self._serial = count()
        self._room_taken: Counter[object] = Counter()
        self._unwritten: list[Attempts] = []
        self._early_hour, self._early_left = -1, 0

    def note(self, at_us: int, *fields: object) -> None:
        """``fields`` are those of a ``Kind``."""
        tally = self._tallies.get(fields) or self._tally_for(Kind._make(fields))  # type: ignore[call-overload]
        if not tally.count:
            tally.first_us, tally.is_idle = at_us, False
            self._counting[tally] = None
        tally.count += 1
        tally.last_us = at_us
        if tally.singles_left:
            tally.singles_left -= 1
            self._settle(tally)

    def write(self, now: Now, *, for_reader: bool = False, stopping: bool = False) -> None:
        """Log what is due. A reader gets some counts early, and a stop gets them all."""
        self._monotonic_us = now.monotonic_us
        if self._node.storage_failure is not None:
            return  # the room that a node has without its disk is for revocations
        if self._node.large_write is not None and not stopping:
            return
        self._end_periods()
        if (hour := now.monotonic_us // LONGEST_PERIOD_US) != self._early_hour:
            self._early_hour, self._early_left = hour, EARLY_COUNTS_PER_HOUR
        while self._counting and (stopping or (for_reader and self._early_left > 0)):
            self._early_left -= 1
            self._settle(self._counting.popitem()[0], even_if_full=True)
        if self._unwritten:
            latched = self._node.store.latched
            for attempts in self._unwritten:
                if attempts.account in latched:  # the logs may have been rid of it already
                    attempts.address = attempts.key_id = None
            with self._node.bookkeeping(now) as tx:
                tx.apply(SignIns(self._unwritten))
            self._unwritten = []

    def _tally_for(self, kind: Kind) -> _Tally:
        vague = kind._replace(address=None, key_id=None)
        for candidate in kind, vague, vague._replace(account=None):
            if tally := self._tallies.get(candidate):
                return tally
            if all(self._room_taken[room] < most for room, most in _rooms(candidate)):
                break
        self._room_taken.update(room for room, _ in _rooms(candidate))
        tally = _Tally(candidate, KEPT_SINGLY if candidate is kind else 1)
        self._tallies[candidate] = tally
        self._schedule(tally)
        return tally

    def _schedule(self, tally: _Tally) -> None:
        heappush(self._due, (self._monotonic_us + tally.period_us, next(self._serial), tally))

    def _end_periods(self) -> None:
        for _ in range(_DUE_PER_WRITE):
            if not self._due or self._due[0][0] > self._monotonic_us:
                return
            tally = heappop(self._due)[2]
            if tally.is_idle and tally.period_us == LONGEST_PERIOD_US:
                del self._tallies[tally.kind]
                for room, _ in _rooms(tally.kind):
                    self._room_taken[room] -= 1
                    if not self._room_taken[room]:
                        del self._room_taken[room]
                continue
            if tally.count:
                self._settle(tally)
            tally.is_idle = not tally.count
            tally.period_us = min(4 * tally.period_us, LONGEST_PERIOD_US)
            self._schedule(tally)

    def _settle(self, tally: _Tally, even_if_full: bool = False) -> None:
        if even_if_full or len(self._unwritten) < _MAX_UNWRITTEN:
            self._unwritten.append(
                Attempts(*tally.kind, tally.count, tally.first_us, tally.last_us)
            )
            tally.count = 0
            self._counting.pop(tally, None)


def _rooms(kind: Kind) -> list[tuple[object, int]]:
    """Each limit that counting this kind is held to. A success always keeps its account."""
    rooms: list[tuple[object, int]] = []
    if kind.address is not None:
        most = MAX_KINDS_PER_ACCOUNT if kind.account else MAX_UNKNOWN_LOGIN_KINDS
        rooms.append(((kind.account, kind.succeeded), most))
    if not kind.succeeded and kind.account:
        rooms.append(("addresses" if kind.address is not None else "accounts", MAX_FAILURE_KINDS))
    return rooms
