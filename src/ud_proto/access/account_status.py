"""Whether an account may act now, and what it has to do first."""

from typing import Final

from ud_proto.access.caller import Caller, Requirement
from ud_proto.access.effective_grants import FOREVER_US
from ud_proto.access.sign_in_policy import SignInPolicy
from ud_proto.clock import US_PER_SECOND
from ud_proto.merge import Atom
from ud_proto.schema.sign_in import (
    ACCOUNT_STARTS,
    LOCKED_UNTIL,
    MUST_CHANGE_PASSWORD,
    PASSKEY,
    PASSWORD_CHANGED,
    TOTP,
)
from ud_proto.schema.standard import ACCOUNT_EXPIRES, DISABLED, PASSWORD
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store
from ud_proto.syntax import parse_timestamp

# Without any of these, an account's status does not change as time passes.
TIMED_ATTRIBUTES: Final = (ACCOUNT_STARTS, ACCOUNT_EXPIRES, LOCKED_UNTIL)


def _moment(store: Store, entry: Entry, name: str, default_us: int) -> int:
    text = entry.value(store.ids[name])
    return default_us if text is None else parse_timestamp(text)


def is_disabled(store: Store, entry: Entry) -> bool:
    return entry.value(store.ids[DISABLED]) == "true"


def expires_us(store: Store, entry: Entry) -> int:
    return _moment(store, entry, ACCOUNT_EXPIRES, FOREVER_US)


def active_until(store: Store, entry: Entry) -> int:
    """When the account expires. Zero if it is deleted or disabled. It may not have started."""
    if entry.stage is not Stage.ALIVE or is_disabled(store, entry):
        return 0
    return expires_us(store, entry)


def active_from(store: Store, entry: Entry) -> int:
    return _moment(store, entry, ACCOUNT_STARTS, 0)


def is_active(store: Store, entry: Entry, now_us: int) -> bool:
    return active_from(store, entry) <= now_us < active_until(store, entry)


def locked_until(store: Store, entry: Entry) -> int:
    """A lockout stops new sign-ins by password, and leaves tokens and keys alone."""
    return _moment(store, entry, LOCKED_UNTIL, 0)


def locked_since(store: Store, entry: Entry, now_us: int) -> int | None:
    """When the lockout that is in force began, if there is one."""
    held = entry.atom(store.ids[LOCKED_UNTIL])
    return held.at_us if held and locked_until(store, entry) > now_us else None


def must_change_password(store: Store, entry: Entry) -> bool:
    return entry.value(store.ids[MUST_CHANGE_PASSWORD]) == "true"


def password_changed_us(store: Store, entry: Entry) -> int | None:
    """None if it has no password."""
    held = entry.atom(store.ids[PASSWORD])
    return _moment(store, entry, PASSWORD_CHANGED, held.at_us) if held and held.value else None


def password_expires_us(store: Store, entry: Entry, policy: SignInPolicy) -> int:
    if policy.max_age_seconds is None or (changed_us := password_changed_us(store, entry)) is None:
        return FOREVER_US
    return changed_us + policy.max_age_seconds * US_PER_SECOND


def has_second_factor(store: Store, entry: Entry) -> bool:
    return bool(entry.values(store.ids[TOTP]) or entry.values(store.ids[PASSKEY]))


def unmet_requirement(
    store: Store, entry: Entry, caller: Caller, policy: SignInPolicy, now_us: int
) -> Requirement | None:
    """The first thing that stands between a caller who gave the password and its grants."""
    is_enrolled = has_second_factor(store, entry)
    if is_enrolled and not caller.second_factor:
        return "second-factor"
    if must_change_password(store, entry) or password_expires_us(store, entry, policy) <= now_us:
        return "password-change"
    return "enrolment" if policy.require_second_factor and not is_enrolled else None


def same_password(one: Atom | None, other: Atom | None) -> bool:
    """A stronger hash of a password keeps its version, and takes the next microsecond."""
    if one is None or other is None:
        return False
    if one.value is not None and one.value == other.value:
        return True  # an import has set the same hash again
    return one.stamp[:2] == other.stamp[:2] and abs(one.at_us - other.at_us) <= 1
