"""Whom another directory refuses, as the state of an account here.

``account_states`` has the attributes that LDAP clients can also write. These are for an import
alone, and some depend on a password policy or on the time. What cannot be read closes the account.
"""

import re
from collections.abc import Callable
from typing import Final

from attrs import Factory, define

from ud_proto.clock import US_PER_SECOND
from ud_proto.errors import SyntaxViolation
from ud_proto.mapping.account_states import file_time
from ud_proto.mapping.foreign_policies import ForeignPolicy, Given, state_key
from ud_proto.mapping.values import FROM_LDAP
from ud_proto.schema.sign_in import (
    ACCOUNT_STARTS,
    LOCKED_UNTIL,
    MUST_CHANGE_PASSWORD,
    PASSWORD_CHANGED,
    TOTP,
)
from ud_proto.schema.standard import ACCOUNT_EXPIRES, DISABLED
from ud_proto.syntax import format_timestamp, parse_timestamp
from ud_proto.syntax.totp_secrets import parse_totp

_YES: Final = frozenset(("true", "yes", "y", "1", "on", "$true"))
_NO: Final = frozenset(("false", "no", "n", "0", "off", "$false"))
_OPEN: Final = _YES | {"active", "enabled", "activated", "current"}
_REFUSALS: Final = """
    inactive disabled suspended locked lockedout blocked deactivated deprovisioned staged archived
    deleted terminated expired passwordexpired retired resigned dismissed deceased left leaver
    former separated
"""
_CLOSED: Final = _NO.union(_REFUSALS.split())
_KINDS_OF_WORK: Final = """
    active current employed employee working fulltime parttime ft pt permanent regular temporary
    temp fixedterm casual seasonal contract contractor freelance intern trainee apprentice probation
    probationary salaried hourly
"""
# Alone or together, as in ``Regular full-time``.
_AT_WORK: Final = re.compile(f"(?:{'|'.join(_KINDS_OF_WORK.split())})+")
_SMARTCARD_REQUIRED, _PASSWORD_EXPIRED, _LOCKED_OUT = 0x40000, 0x800000, 0x10
_PASSWORD_NEVER_EXPIRES: Final = 0x10000
# Read along with another attribute.
COMPANIONS: Final = ("krblastfailedauth", "krblastadminunlock")
_LAST_SUCCESS: Final = "pwdlastsuccess lastlogintime dslastlogintime dspwplastlogintime"
_EMPLOYMENT: Final = (
    "employmentstatus employeestatus workerstatus staffstatus hrstatus positionstatus"
)
# 389 DS and FreeIPA write a day of 2038 for a password that never expires.
_NEVER_US: Final = parse_timestamp("2038-01-01T00:00:00Z")


@define
class ForeignAccount:
    """``values`` are by wire name, and ``notes`` say what is stricter here than it was there."""

    policy: ForeignPolicy
    now_us: int
    given: Given = Factory(dict)  # for a value whose meaning depends on another
    values: dict[str, str] = Factory(dict)
    notes: list[str] = Factory(list)
    password_expired: bool = False
    is_said_open: bool = False  # which any refusal overrides

    def read(self, name: str, text: str) -> None:
        """Take one value of an attribute that is in ``READERS``."""
        try:
            READERS[state_key(name)](self, text.strip())
        except (ValueError, OverflowError, SyntaxViolation):
            # To skip a column of statuses would let its leavers in as well.
            hint = "it does not say active" if state_key(name) in STATUSES else "--skip ignores it"
            self.disable(f"{name} {text!r} cannot be carried over ({hint})")

    def disable(self, reason: str | None = None) -> None:
        self.values[DISABLED] = "true"
        if reason:
            self.notes.append(f"is disabled: {reason}")

    def limit(self, name: str, moment_us: int) -> None:
        """The earliest end and the oldest password count, and the latest start or unlocking."""
        held = parse_timestamp(self.values[name]) if name in self.values else moment_us
        self.values[name] = format_timestamp(
            (min if name in (ACCOUNT_EXPIRES, PASSWORD_CHANGED) else max)(held, moment_us)
        )

    def is_past(self, moment_us: int, seconds: int = 0) -> bool:
        return moment_us + seconds * US_PER_SECOND <= self.now_us


def is_refusal(text: str) -> bool:
    return state_key(text) in _CLOSED


def is_flag(text: str) -> bool:
    return text.lower() in _YES or text.lower() in _NO


def is_unknown_status(text: str) -> bool:
    at_work = _AT_WORK.fullmatch(re.sub(r"[\W_]", "", text.lower()))
    return not (at_work or is_refusal(text) or text.strip().lower() in _OPEN)


def _moment(text: str) -> int:
    return parse_timestamp(FROM_LDAP["timestamp"](text))


def _is_yes(text: str) -> bool:
    if not is_flag(text):
        raise ValueError(text)
    return text.lower() in _YES


def _status(account: ForeignAccount, text: str) -> None:
    if is_refusal(text):
        account.disable()
    elif text.lower() not in _OPEN:
        raise ValueError(text)
    account.is_said_open = True


def _employment(account: ForeignAccount, text: str) -> None:
    """Such a column also holds words like ``Part-time``, which say nothing of the account."""
    if is_refusal(text) or text.lower() in _OPEN or is_unknown_status(text):
        _status(account, text)


def _disabled_if(account: ForeignAccount, text: str) -> None:
    _closed_if(account, text)
    account.is_said_open = True


def _closed_if(account: ForeignAccount, text: str) -> None:
    """For a flag whose absence does not say that the account is enabled."""
    if _is_yes(text):
        account.disable()


def _smart_card_if(account: ForeignAccount, text: str) -> None:
    if _is_yes(text):
        account.disable("it needs a smart card")


def _second_factor_if(account: ForeignAccount, text: str) -> None:
    note = "had a second factor, which the file does not hold: here a password alone signs it in"
    if _is_yes(text) and note not in account.notes:
        account.notes.append(note)


def _must_change_if(account: ForeignAccount, text: str) -> None:
    if _is_yes(text):
        account.values[MUST_CHANGE_PASSWORD] = "true"


def _password_last_set(account: ForeignAccount, text: str) -> None:
    control = int(account.given.get("useraccountcontrol", "0")[0])
    if text == "0":
        account.values[MUST_CHANGE_PASSWORD] = "true"
    elif not account.policy.max_age:
        return
    elif control & _PASSWORD_NEVER_EXPIRES:
        account.notes.append("loses its exemption from the maximum age of a password")
    elif changed := file_time(text):
        _password_changed(account, changed)


def _expired_if(account: ForeignAccount, text: str) -> None:
    account.password_expired |= _is_yes(text)


def _password_ends(account: ForeignAccount, text: str) -> None:
    if (end_us := _moment(text)) == 0:  # how 389 DS marks a reset
        account.values[MUST_CHANGE_PASSWORD] = "true"
    elif account.is_past(end_us):
        account.password_expired = True
    elif max_age := account.policy.max_age:
        # Here a password ends by its age alone.
        if account.is_past(changed_us := end_us - max_age * US_PER_SECOND):
            account.limit(PASSWORD_CHANGED, changed_us)
    elif end_us < _NEVER_US:
        account.notes.append(
            f"keeps its password after {format_timestamp(end_us)}: the policy that ends it is "
            "not in the file, so run `ud policy set --max-age`"
        )


def _password_changed(account: ForeignAccount, text: str) -> None:
    account.limit(PASSWORD_CHANGED, changed_us := _moment(text))
    if max_age := account.policy.max_age:
        account.password_expired |= account.is_past(changed_us, max_age)
    if account.given.keys().isdisjoint(_LAST_SUCCESS.split()):
        _last_success(account, text)


def _last_success(account: ForeignAccount, text: str) -> None:
    if account.policy.max_idle and account.is_past(_moment(text), account.policy.max_idle):
        account.disable("it has been idle for longer than its policy allows")


def _locked_until(account: ForeignAccount, end_us: int) -> None:
    if not account.is_past(end_us):
        account.limit(LOCKED_UNTIL, end_us)


def _locked_at(account: ForeignAccount, start_us: int) -> None:
    if start_us <= 0:
        account.disable()
    elif not account.policy.lockout:
        account.disable("it is locked out, and no policy in the file ends that")
    else:
        _locked_until(account, start_us + account.policy.lockout * US_PER_SECOND)


def _locked_time(account: ForeignAccount, text: str) -> None:
    _locked_at(account, 0 if text.startswith("0000") else _moment(text))


def _lockout_time(account: ForeignAccount, text: str) -> None:
    if start := file_time(text):
        _locked_at(account, parse_timestamp(start))


def _failed_count(account: ForeignAccount, text: str) -> None:
    """FreeIPA stores no lock, and works one out from the failures."""
    if 0 < account.policy.failures <= int(text):
        failed_us, unlocked_us = (
            _moment(account.given[key][0]) if key in account.given else 0 for key in COMPANIONS
        )
        if unlocked_us < failed_us or not failed_us:
            _locked_at(account, failed_us)


def _unlock_time(account: ForeignAccount, text: str) -> None:
    if (end_us := _moment(text)) == 0:
        account.disable("it is locked out until an admin ends that")
    _locked_until(account, end_us)


def _account_control(account: ForeignAccount, text: str) -> None:
    account.password_expired |= bool(int(text) & _PASSWORD_EXPIRED)
    if int(text) & (_SMARTCARD_REQUIRED | _LOCKED_OUT):
        account.disable("it is locked out, or needs a smart card")


def _role(account: ForeignAccount, text: str) -> None:
    if "nsmanageddisabledrole" in text.lower():
        account.disable()


def _samba_flags(account: ForeignAccount, text: str) -> None:
    """The old server let such an account bind, so it may be in use for everything else."""
    if not {"D", "L"}.isdisjoint(text):
        account.notes.append("is disabled or locked for Samba, which does not stop a sign-in here")


def _samba_end(account: ForeignAccount, text: str) -> None:
    if text.isdecimal() and int(text) and account.is_past(0, int(text)):
        account.notes.append("has ended for Samba, which does not stop a sign-in here")


def _logon_hours(account: ForeignAccount, text: str) -> None:
    if text.strip("\udcff"):  # a bit for each hour of the week
        account.disable("logonHours cannot be carried over (--skip ignores it)")


def _totp_secret(account: ForeignAccount, text: str) -> None:
    try:
        parse_totp(text)
        account.values[TOTP] = text
    except SyntaxViolation as error:  # which does not quote the secret
        account.disable(f"its second factor cannot be carried over: {error}")


def _not_carried(account: ForeignAccount, text: str) -> None:
    raise ValueError(text)


_READERS: Final[dict[str, Callable[[ForeignAccount, str], None]]] = {
    "status newstatus accountstatus userstatus inetuserstatus enabled isenabled accountenabled "
    "active isactive": _status,
    f"{_EMPLOYMENT} leaverstatus": _employment,
    "suspended issuspended blocked inactive isdisabled accountdisabled logindisabled "
    "dspwpaccountdisabled blocksignin blocksigninyesnoaccountenabled": _disabled_if,
    "locked islocked lockedout accountlocked archived isdeleted": _closed_if,
    "smartcardlogonrequired": _smart_card_if,
    "column2svenrolled column2svenforced advancedprotectionprogramenrollment": _second_factor_if,
    "krbloginfailedcount": _failed_count,
    "changepasswordatlogon changepasswordatnextsignin": _must_change_if,
    "pwdlastset": _password_last_set,
    "passwordexpired": _expired_if,
    "passwordexpirationtime krbpasswordexpiration dspwppasswordexpirationtime": _password_ends,
    "totpsecret totpkey otpsecret mfasecret column2fasecret": _totp_secret,
    "pwdchangedtime krblastpwdchange": _password_changed,
    _LAST_SUCCESS: _last_success,
    "pwdstarttime": lambda account, text: account.limit(ACCOUNT_STARTS, _moment(text)),
    "krbprincipalexpiration dspwpaccountexpirationtime accountexpirationdate "
    "loginexpirationtime": lambda account, text: account.limit(ACCOUNT_EXPIRES, _moment(text)),
    "pwdaccountlockedtime": _locked_time,
    "lockouttime": _lockout_time,
    "accountunlocktime": _unlock_time,
    "useraccountcontrol": _account_control,
    "nsroledn": _role,
    "sambaacctflags": _samba_flags,
    "sambakickofftime": _samba_end,
    "logonhours": _logon_hours,
    "userworkstations logonworkstations oathhotptoken": _not_carried,
}
READERS: Final = {key: reader for keys, reader in _READERS.items() for key in keys.split()}
# Words that a site may use for something else, such as ``status: Part-time``.
AMBIGUOUS: Final = frozenset(key for key, reader in READERS.items() if reader is _status)
# In these, no value does not mean "active", as it does under a heading such as ``Suspended``.
STATUSES: Final = AMBIGUOUS.union(_EMPLOYMENT.split(), ("useraccountcontrol",)) - {"newstatus"}
# Google's ``New Status`` is filled only to change one, and Entra takes no blank ``Block sign in``.
STATUS_CHANGES: Final = frozenset(("newstatus", "blocksignin", "blocksigninyesnoaccountenabled"))
TOTP_COLUMNS: Final = frozenset(key for key, reader in READERS.items() if reader is _totp_secret)
# These say more than is read here, so they also go the way of any other attribute.
READ_IN_PART: Final = frozenset(
    f"useraccountcontrol nsroledn pwdlastset leaverstatus {_EMPLOYMENT} "
    "sambaacctflags sambakickofftime".split()
)
