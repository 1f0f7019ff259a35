"""How other directories say that an account is disabled, ends or needs a new password."""

from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

from ud_proto.clock import US_PER_DAY
from ud_proto.mapping.values import FROM_LDAP
from ud_proto.schema.sign_in import MUST_CHANGE_PASSWORD
from ud_proto.schema.standard import ACCOUNT_EXPIRES, DISABLED
from ud_proto.syntax import format_timestamp, parse_timestamp

_US_FROM_1601_TO_1970: Final = 11_644_473_600_000_000
_LAST_DAY: Final = 2_932_896  # of the year 9999
_NORMAL_ACCOUNT, _ACCOUNT_DISABLE = 512, 2


class AccountState(NamedTuple):
    """``read`` gives the value of ``attribute`` that an LDAP value means, or None for no value.

    ``locked`` and ``open`` are the stored forms that LDAP shows of a lock.
    """

    name: str
    attribute: str
    read: Callable[[str], str | None]
    syntax: str
    locked: str | None = None
    open: str | None = None
    show: Callable[[str], str] | None = None  # the stored form that LDAP shows of any other value
    is_users: bool = False  # no operational attribute, so ``*`` returns it


def _if_true(text: str) -> str | None:
    """A spreadsheet has many words for yes, so anything but a no counts."""
    return None if text.lower() in ("false", "no", "n", "0", "") else "true"


def _account_control(text: str) -> str | None:
    return "true" if int(text) & _ACCOUNT_DISABLE else None


def file_time(text: str) -> str | None:
    """Tenths of a microsecond since 1601. Zero and the largest integer both mean never."""
    if int(text) in (0, 2**63 - 1):
        return None
    return format_timestamp(int(text) // 10 - _US_FROM_1601_TO_1970)


def _shadow_day(text: str) -> str | None:
    """Days since 1970. A negative number means never, as does one past the calendar's end."""
    return format_timestamp(int(text) * US_PER_DAY) if 0 <= int(text) <= _LAST_DAY else None


def as_shadow_day(end: str) -> str:
    """Rounded down, so that no host admits the account after its end. To some, 0 means never."""
    return str(max(parse_timestamp(end) // US_PER_DAY, 1))


_STATES: Final = (
    AccountState("nsAccountLock", DISABLED, _if_true, "boolean", "true"),
    AccountState(
        "pwdAccountLockedTime", DISABLED, lambda _: "true", "timestamp", "0001-01-01T00:00:00Z"
    ),
    AccountState(
        "userAccountControl",
        DISABLED,
        _account_control,
        "integer",
        str(_NORMAL_ACCOUNT | _ACCOUNT_DISABLE),
        str(_NORMAL_ACCOUNT),
    ),
    AccountState("pwdReset", MUST_CHANGE_PASSWORD, _if_true, "boolean", show=str),
    AccountState("accountExpires", ACCOUNT_EXPIRES, file_time, "integer"),
    AccountState("pwdEndTime", ACCOUNT_EXPIRES, FROM_LDAP["timestamp"], "timestamp", show=str),
    AccountState(
        "shadowExpire", ACCOUNT_EXPIRES, _shadow_day, "integer", show=as_shadow_day, is_users=True
    ),
)
ACCOUNT_STATES: Final = {state.name.lower(): state for state in _STATES}
# The ways in which applications' filters leave out disabled accounts. That matters where they
# never bind as the user, as with SSH keys.
SHOWN_STATES: Final = {state.name: state for state in _STATES if state.locked}
WRITABLE_STATES: Final = tuple(state for state in _STATES if state.locked or state.show)


def strictest(values: Sequence[str]) -> list[str]:
    """Where several of these speak of one account, a lock wins, and so does the earliest end."""
    return sorted(values)[:1]
