"""A push session: the uploads that are to become one version.

    open ---- commit ----> committing ---- publish ----> committed
     ^  <---- put off ----     |
     '- batch                  '---------- refuse -----> failed

Either of the first two becomes ``expired`` when it is abandoned, or left idle for too long. Any
node on a store can serve any step, so a store makes each move as one compare-and-set.
"""

from typing import Any, Final, Literal, NamedTuple

import msgspec
from attrs import frozen

from ud_proto.clock import US_PER_SECOND
from ud_proto.records.errors import RecordsError
from ud_proto.records.limits import LIMITS
from ud_proto.records.log import timestamp
from ud_proto.records.plans import PushPlan
from ud_proto.records.visibility import RecordsCaller

SessionStatus = Literal["open", "committing", "committed", "failed", "expired"]

UNFINISHED: Final[tuple[SessionStatus, ...]] = ("open", "committing")

_IDLE_US: Final = LIMITS.session_idle_seconds * US_PER_SECOND
# How long a session's outcome can still be asked for.
_REMEMBERED_US: Final = 7 * 24 * 3600 * US_PER_SECOND


class SessionMove(NamedTuple):
    """A change of status. It does nothing to a session whose status is not among ``sources``."""

    sources: tuple[SessionStatus, ...]
    target: SessionStatus

    @property
    def ends_session(self) -> bool:
        return self.target not in UNFINISHED


TAKE_BATCH: Final = SessionMove(("open",), "open")
START_COMMIT: Final = SessionMove(("open",), "committing")
PUT_OFF_COMMIT: Final = SessionMove(("committing",), "open")
PUBLISH: Final = SessionMove(("committing",), "committed")
# From "open" too, since another attempt at the same commit may have been put off meanwhile.
REFUSE_COMMIT: Final = SessionMove(UNFINISHED, "failed")
EXPIRE: Final = SessionMove(UNFINISHED, "expired")


@frozen
class StoredSession:
    """A push session. ``outcome`` is its commit's answer or refusal, which ends ``packed_plan``."""

    key: int
    id: str
    caller: str
    base: int
    status: SessionStatus
    expires_at: str
    outcome: dict[str, Any] | None
    packed_plan: bytes | None

    def plan(self) -> PushPlan:
        if self.packed_plan is None or self.status not in UNFINISHED:
            raise not_open()
        return msgspec.msgpack.decode(self.packed_plan, type=PushPlan)

    def result(self) -> dict[str, Any]:
        """What its commit answered, to be given again."""
        if self.status != "committed" or self.outcome is None:
            raise not_open()
        return self.outcome

    def require_owner(self, caller: RecordsCaller) -> None:
        if self.caller != caller.id:
            raise RecordsError(403, "Not your session")

    def require_unpublished(self) -> None:
        if self.status == "committed":
            raise not_open()


def not_open() -> RecordsError:
    return RecordsError(409, "Session is not open")


def expiry(now_us: int) -> str:
    """When a session that was last used now will expire."""
    return timestamp(now_us + _IDLE_US)


def forgotten_before(now_us: int) -> str:
    """A finished session whose expiry is older than this need not be kept."""
    return timestamp(now_us - _REMEMBERED_US)


def status_at(stored: SessionStatus, expires_at: str, now_us: int) -> SessionStatus:
    """A session expires on time, whether or not its store has noticed."""
    return "expired" if stored in UNFINISHED and expires_at <= timestamp(now_us) else stored


def require_room(unfinished: int) -> None:
    """Refuse another session to a caller who has this many."""
    if unfinished >= LIMITS.open_sessions:
        raise RecordsError(429, f"Too many open sessions; the limit is {LIMITS.open_sessions}")
