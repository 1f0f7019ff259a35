"""The password-policy response control (draft-behera-ldap-password-policy §6.2).

sssd and nslcd read it to ask for a new password, and to say why one was refused. It never says
that an account is locked, which would tell a guesser that the login exists.
"""

from enum import IntEnum
from typing import Final

from ud_proto import errors
from ud_proto.access.account_status import password_expires_us
from ud_proto.access.sign_in_policy import policy_through
from ud_proto.clock import US_PER_SECOND
from ud_proto.ldap import ber, responses
from ud_proto.ldap.oids import PASSWORD_POLICY
from ud_proto.ldap.session import LdapSession

_WARN_WITHIN_S: Final = 14 * 86_400


class _Error(IntEnum):
    PASSWORD_EXPIRED = 0
    CHANGE_AFTER_RESET = 2
    MUST_SUPPLY_OLD_PASSWORD = 4
    INSUFFICIENT_PASSWORD_QUALITY = 5
    PASSWORD_TOO_SHORT = 6
    PASSWORD_IN_HISTORY = 8


_ERRORS: Final = {
    errors.PasswordExpired.code: _Error.PASSWORD_EXPIRED,
    errors.PasswordChangeRequired.code: _Error.CHANGE_AFTER_RESET,
    errors.CurrentPasswordRequired.code: _Error.MUST_SUPPLY_OLD_PASSWORD,
    errors.PasswordGuessable.code: _Error.INSUFFICIENT_PASSWORD_QUALITY,
    errors.PasswordTooShort.code: _Error.PASSWORD_TOO_SHORT,
    errors.PasswordReused.code: _Error.PASSWORD_IN_HISTORY,
}


def response_control(
    session: LdapSession, is_bind: bool, refusal: errors.DirectoryError | None
) -> bytes:
    """For a request that carried the control. Only a bind is answered when there is no news."""
    error = _ERRORS.get(refusal.code) if refusal else None
    warning = b""
    if is_bind and (caller := session.caller) and caller.via == "password":
        try:
            rights = session.accounts.rights(caller, session.now)
        except errors.Unauthorized:
            return b""  # it has just been disabled, as its next operation will find
        if rights.unmet == "password-change":
            error = _Error.CHANGE_AFTER_RESET
        policy = policy_through(rights.store, rights.memberships)
        expires_us = password_expires_us(rights.store, session.own_entry(), policy)
        if 0 < (left_s := (expires_us - session.now.wall_us) // US_PER_SECOND) <= _WARN_WITHIN_S:
            warning = ber.element(0xA0, ber.count(left_s, 0x80))
    if error is None and not is_bind:
        return b""
    told = b"" if error is None else ber.count(error, 0x81)
    return responses.control(PASSWORD_POLICY, ber.sequence(warning, told))
