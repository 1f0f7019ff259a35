"""The password policies of OpenLDAP, 389 DS, OpenDJ, FreeIPA and Active Directory, as ours."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Final, NamedTuple

from ud_proto.access.sign_in_policy import SignInPolicy
from ud_proto.schema.sign_in import CENTURY_S, MAX_PASSWORDS_REMEMBERED, RULES

# An entry's values, by ``state_key``.
Given = Mapping[str, Sequence[str]]


@lru_cache(maxsize=1024)
def state_key(name: str) -> str:
    """Lower-case letters and digits, less what a template adds, as in ``Status [READ ONLY]``."""
    return re.sub("(readonly|uploadonly|required)$", "", re.sub("[^a-z0-9]", "", name.lower()))


class ForeignPolicy(NamedTuple):
    """Times are in seconds. 0 is no limit, and for ``lockout`` one that never ends."""

    min_length: int = 0
    max_age: int = 0
    max_idle: int = 0
    remembered: int = 0  # the current password counts
    failures: int = 0
    lockout: int = 0


# For each field, the names of OpenLDAP, 389 DS, OpenDJ, FreeIPA and Active Directory.
_NAMES: Final = {
    "min_length": "pwdMinLength passwordMinLength ds-pwp-length-based-min-password-length "
    "krbPwdMinLength minPwdLength msDS-MinimumPasswordLength",
    "max_age": "pwdMaxAge passwordMaxAge ds-pwp-max-password-age krbMaxPwdLife maxPwdAge "
    "msDS-MaximumPasswordAge",
    "max_idle": "pwdMaxIdle accountInactivityLimit ds-pwp-idle-lockout-interval",
    "remembered": "pwdInHistory passwordInHistory ds-pwp-password-history-count "
    "krbPwdHistoryLength pwdHistoryLength msDS-PasswordHistoryLength",
    "failures": "pwdMaxFailure passwordMaxFailure ds-pwp-lockout-failure-count krbPwdMaxFailure "
    "lockoutThreshold msDS-LockoutThreshold",
    "lockout": "pwdLockoutDuration passwordLockoutDuration ds-pwp-lockout-duration "
    "krbPwdLockoutDuration lockoutDuration msDS-LockoutDuration",
}
_KEYS: Final = {field: [*map(state_key, names.split())] for field, names in _NAMES.items()}
# A limit counts only where its switch is on.
_SWITCHES: Final = {
    "pwdmaxfailure": "pwdlockout",
    "passwordmaxage": "passwordexp",
    "passwordinhistory": "passwordhistory",
    "passwordmaxfailure": "passwordlockout",
}
# What 389 DS does where a switch is on and its limit is not given.
_DEFAULTS: Final = {
    "passwordmaxage": "8640000",
    "passwordinhistory": "6",
    "passwordmaxfailure": "3",
    "passwordlockoutduration": "3600",
}
_BESIDES_THE_CURRENT: Final = ("pwdinhistory", "passwordinhistory", "dspwppasswordhistorycount")
_NOT_CARRIED: Final = {
    state_key(name): name
    for name in """
    pwdMinAge pwdMaxIdle pwdMaxLength pwdGraceAuthNLimit pwdMustChange pwdCheckModule pwdMinDelay
    pwdUseCheckModule pwdFailureCountInterval passwordMinAge passwordGraceLimit passwordMustChange
    passwordCheckSyntax passwordResetFailureCount accountInactivityLimit ds-pwp-min-password-age
    ds-pwp-idle-lockout-interval ds-pwp-grace-login-count ds-pwp-force-change-on-reset
    ds-pwp-lockout-failure-expiration-interval ds-pwp-require-secure-authentication krbMinPwdLife
    krbPwdMinDiffChars krbPwdFailureCountInterval minPwdAge pwdProperties lockOutObservationWindow
    msDS-MinimumPasswordAge msDS-PasswordComplexityEnabled msDS-LockoutObservationWindow
    """.split()  # noqa: SIM905
}
# An entry with one of these is a policy.
LIMIT_KEYS: Final = frozenset(
    {"pwdattribute", "passwordexp", "passwordlockout", "dspwppasswordattribute"}
).union(*_KEYS.values())
POLICY_KEYS: Final = LIMIT_KEYS.union(_SWITCHES.values(), _NOT_CARRIED, {"passwordunlock"})

_OFF: Final = re.compile(r"false|off|no|0+ *[a-z]*", re.IGNORECASE)
_DURATION: Final = re.compile(r"(\d+) *(?!ms|mi?ll)(?:([smhdw])[a-z]*)?", re.IGNORECASE)
_SECONDS: Final = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def read_policy(given: Given) -> ForeignPolicy:
    """Raises ``ValueError`` for a limit that is no number."""
    if not given.keys().isdisjoint(("passwordexp", "passwordlockout", "passwordhistory")):
        given = {key: [text] for key, text in _DEFAULTS.items()} | dict(given)
    limits = {}
    for field, keys in _KEYS.items():
        for key in keys:
            if key in given and (key not in _SWITCHES or _is_on(given, _SWITCHES[key])):
                limit = _number(given[key][0])
                limits[field] = limit + (limit > 0 and key in _BESIDES_THE_CURRENT)
    if "passwordunlock" in given and not _is_on(given, "passwordunlock"):
        limits["lockout"] = 0
    return ForeignPolicy(**limits)


def rules_not_carried(given: Given) -> list[str]:
    return [name for key, name in _NOT_CARRIED.items() if _is_on(given, key)]


def _is_on(given: Given, key: str) -> bool:
    return key in given and not _OFF.fullmatch(given[key][0])


def _number(text: str) -> int:
    if match := _DURATION.fullmatch(text):
        return int(match[1]) * _SECONDS[(match[2] or "s").lower()]
    # Active Directory counts negative tenths of a microsecond, and its least number means never.
    return 0 if int(text) < -9 * 10**18 else -int(text) // 10**7


def strictest_policy(policies: Sequence[ForeignPolicy]) -> ForeignPolicy:
    lengths, ages, idles, remembered, failures, _ = zip(ForeignPolicy(), *policies, strict=True)
    # Of those that say anything of lockouts.
    lockouts = [one.lockout for one in policies if one.failures or one.lockout]
    return ForeignPolicy(
        max(lengths),
        min(filter(None, ages), default=0),
        min(filter(None, idles), default=0),
        max(remembered),
        min(filter(None, failures), default=0),
        max(lockouts, default=0) if all(lockouts) else 0,
    )


def laxest_policy(policies: Sequence[ForeignPolicy]) -> ForeignPolicy:
    """What all of them ask. There is at least one."""
    lengths, ages, idles, remembered, failures, lockouts = zip(*policies, strict=True)
    age, idle, failure = (max(some) if all(some) else 0 for some in (ages, idles, failures))
    lockout = min(filter(None, lockouts), default=0)
    return ForeignPolicy(min(lengths), age, idle, min(remembered), failure, lockout)


def rules_of(policy: ForeignPolicy) -> dict[str, str]:
    """By wire name, within our limits. Our minimum length is never lowered."""
    is_longer = policy.min_length > SignInPolicy().min_length
    rules = {
        "min_length": is_longer and min(policy.min_length, 128),
        "max_age_seconds": policy.max_age and min(max(policy.max_age, 60), CENTURY_S),
        "passwords_remembered": min(policy.remembered, MAX_PASSWORDS_REMEMBERED),
        "lockout_failures": min(policy.failures, 1000),
        "lockout_seconds": policy.failures and min(policy.lockout or CENTURY_S, CENTURY_S),
    }
    return {RULES[rule].name: str(limit) for rule, limit in rules.items() if limit}
