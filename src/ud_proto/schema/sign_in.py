"""The rows of the ``Std`` table that govern signing in: an account's state, and the policies."""

from collections.abc import Callable
from typing import Final

from ud_proto.errors import SyntaxViolation
from ud_proto.schema.builtin import Attribute, Policy, RevokedBy
from ud_proto.syntax.timestamps import parse_timestamp
from ud_proto.syntax.totp_secrets import parse_totp

ACCOUNT_STARTS: Final = "Std-accountStarts"
LOCKED_UNTIL: Final = "Std-lockedUntil"
LAST_SIGN_IN: Final = "Std-lastSignIn"
MUST_CHANGE_PASSWORD: Final = "Std-mustChangePassword"
PASSWORD_CHANGED: Final = "Std-passwordChanged"
OLD_PASSWORDS: Final = "Std-oldPasswords"
INVITATION: Final = "Std-invitation"
TOTP: Final = "Std-totp"
TOTP_USED: Final = "Std-totpUsed"
RECOVERY_CODE: Final = "Std-recoveryCode"
PASSKEY: Final = "Std-passkey"
PASSKEY_DOMAIN: Final = "Std-passkeyDomain"
PASSWORDS_EXPORTED: Final = "Std-passwordsExported"

HISTORY_FACETS: Final = ("Std-historyConfig",)
ACCOUNT_FACETS: Final = ("Std-account",)
POLICY_FACETS: Final = ("Std-signInPolicy",)
PASSKEY_FACETS: Final = ("Std-passkeyConfig",)

# Each is verified when its user chooses a password, at tens of milliseconds apiece.
MAX_PASSWORDS_REMEMBERED: Final = 24
CENTURY_S: Final = 36_500 * 86_400


def _account(name: str, policy: Policy, syntax: str = "string", multi: bool = False) -> Attribute:
    return Attribute(name, syntax, multi, facets=ACCOUNT_FACETS, policy=policy)


def _within(name: str, least: int, most: int) -> Callable[[str], None]:
    def check(value: str) -> None:
        if not least <= int(value) <= most:
            raise SyntaxViolation(f"{name} should be from {least} to {most}")

    return check


def _rule(name: str, *limits: int) -> Attribute:
    """With its least and greatest value it is a number, and without them a boolean."""
    check = _within(name, *limits) if limits else None
    policy = Policy(check=check, root_admin_only=True, bears_on_rights=True, latest_wins=True)
    return Attribute(name, "integer" if limits else "boolean", facets=POLICY_FACETS, policy=policy)


def _check_domain(value: str) -> None:
    labels = value.split(".")
    is_name = all(label.replace("-", "").isalnum() for label in labels)
    if not (is_name and value.isascii()) or labels[-1].isdigit():
        raise SyntaxViolation(f"{PASSKEY_DOMAIN} should be a DNS name, such as id.example.org")


# By the names of the fields of ``SignInPolicy``.
RULES: Final = {
    "min_length": _rule("Std-minPasswordLength", 1, 128),
    "refuse_guessable": _rule("Std-refuseGuessablePasswords"),
    "max_age_seconds": _rule("Std-maxPasswordAge", 60, CENTURY_S),
    "passwords_remembered": _rule("Std-passwordsRemembered", 1, MAX_PASSWORDS_REMEMBERED),
    "require_second_factor": _rule("Std-requireSecondFactor"),
    "require_ldap_code": _rule("Std-requireLdapCode"),
    "lockout_failures": _rule("Std-lockoutFailures", 1, 1000),
    "lockout_seconds": _rule("Std-lockoutSeconds", 1, CENTURY_S),
}
# For every other rule, the greater value is the stricter.
LESS_IS_STRICTER: Final = frozenset({"max_age_seconds", "lockout_failures"})

_REVOCABLE_SECRET: Final = Policy(secret=True, latest_wins=True, revoked_by=RevokedBy.REMOVAL)

SIGN_IN_ATTRIBUTES: Final = (
    _account(
        ACCOUNT_STARTS,
        Policy(
            identity=True,
            latest_wins=True,
            revoked_by=RevokedBy.LATER_TIME,
            ends_sign_ins=lambda value, now_us: parse_timestamp(value) > now_us,
        ),
        "timestamp",
    ),
    _account(LOCKED_UNTIL, Policy(identity=True, always_shown=True, latest_wins=True), "timestamp"),
    _account(
        MUST_CHANGE_PASSWORD,
        Policy(identity=True, bears_on_rights=True, latest_wins=True, revoked_by=RevokedBy.TRUE),
        "boolean",
    ),
    # Only for a password that was set elsewhere. Otherwise the password's own stamp tells.
    _account(
        PASSWORD_CHANGED,
        Policy(root_admin_only=True, bears_on_rights=True, latest_wins=True),
        "timestamp",
    ),
    _account(
        LAST_SIGN_IN, Policy(root_admin_only=True, latest_wins=True, unaudited=True), "timestamp"
    ),
    _account(OLD_PASSWORDS, Policy(secret=True), multi=True),
    _account(INVITATION, _REVOCABLE_SECRET),
    _account(
        TOTP,
        Policy(
            check=parse_totp,
            secret=True,
            takes_secret=True,
            root_admin_only=True,
            latest_wins=True,
            revoked_by=RevokedBy.REMOVAL,
            loss_ends_sign_ins=True,
        ),
    ),
    _account(TOTP_USED, Policy(secret=True, unaudited=True)),
    _account(RECOVERY_CODE, _REVOCABLE_SECRET, multi=True),
    _account(
        PASSKEY,
        Policy(
            secret=True, latest_wins=True, revoked_by=RevokedBy.REMOVAL, loss_ends_sign_ins=True
        ),
        multi=True,
    ),
    *RULES.values(),
    Attribute(
        PASSWORDS_EXPORTED,
        "timestamp",
        facets=HISTORY_FACETS,
        policy=Policy(root_admin_only=True, always_shown=True, latest_wins=True),
    ),
    Attribute(
        PASSKEY_DOMAIN,
        caseless=True,
        facets=PASSKEY_FACETS,
        policy=Policy(
            check=_check_domain, always_shown=True, root_admin_only=True, latest_wins=True
        ),
    ),
)
