"""What came of an attempt to sign in, with the true reason, which its caller is never told."""

from enum import StrEnum
from typing import Literal, NamedTuple

Interface = Literal["http", "ldap"]


class Reason(StrEnum):
    # Successes, by what proved the caller.
    PASSWORD = "password"
    TOTP = "totp"
    RECOVERY_CODE = "recovery-code"
    PASSKEY = "passkey"
    API_KEY = "api-key"  # as the password of a bind
    PASSWORD_ONLY = "password-only"  # a bind without the account's second factor: no grants

    # Failures.
    UNKNOWN_LOGIN = "unknown-login"
    CONTESTED_LOGIN = "contested-login"
    NO_PASSWORD = "no-password"
    WRONG_PASSWORD = "wrong-password"
    DISABLED = "disabled"
    EXPIRED = "expired"
    NOT_STARTED = "not-started"
    LOCKED_OUT = "locked-out"
    THROTTLED = "throttled"
    PASSWORD_EXPIRED = "password-expired"
    SECOND_FACTOR_MISSING = "second-factor-missing"
    KEY_EXPIRED = "key-expired"
    WRONG_CODE = "wrong-code"
    USED_CODE = "used-code"
    WRONG_PASSKEY = "wrong-passkey"


class SignInResult(NamedTuple):
    """It holds nothing that the caller typed, since an unknown login is often a password."""

    at_us: int
    account: str | None  # its GUID
    address: str
    interface: Interface
    succeeded: bool
    reason: Reason
    key_id: str | None = None  # of a bind that succeeded with an API key
