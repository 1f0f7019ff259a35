"""How other directories say that an account is disabled or has an end date, in both directions."""

from collections.abc import Callable
from typing import Final, NamedTuple

from ud_proto.mapping.values import FROM_LDAP
from ud_proto.schema.standard import ACCOUNT_EXPIRES, DISABLED
from ud_proto.syntax import format_timestamp

_US_FROM_1601_TO_1970: Final = 11_644_473_600_000_000
_NORMAL_ACCOUNT, _ACCOUNT_DISABLE = 512, 2


class AccountState(NamedTuple):
    """``read`` gives the value of ``attribute`` that an LDAP value means, or None for no value.

    ``locked`` and ``open`` are the stored forms that LDAP shows. Without ``locked`` it shows none.
    """

    name: str
    attribute: str
    read: Callable[[str], str | None]
    syntax: str
    locked: str | None = None
    open: str | None = None


def _if_true(text: str) -> str | None:
    return "true" if text.lower() == "true" else None


def _account_control(text: str) -> str | None:
    return "true" if int(text) & _ACCOUNT_DISABLE else None


def _file_time(text: str) -> str | None:
    """Tenths of a microsecond since 1601. Zero and the largest integer both mean never."""
    if int(text) in (0, 2**63 - 1):
        return None
    return format_timestamp(int(text) // 10 - _US_FROM_1601_TO_1970)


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
    AccountState("accountExpires", ACCOUNT_EXPIRES, _file_time, "integer"),
    AccountState("pwdEndTime", ACCOUNT_EXPIRES, FROM_LDAP["timestamp"], "timestamp"),
)
ACCOUNT_STATES: Final = {state.name.lower(): state for state in _STATES}
# The ways in which applications' filters leave out disabled accounts. That matters where they
# never bind as the user, as with SSH keys.
SHOWN_STATES: Final = {state.name: state for state in _STATES if state.locked}
