"""Signing in with a password and a second factor, for the JSON API and LDAP alike.

Every attempt leaves through ``Accounts.report_sign_in``, with its true reason.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Final

from attrs import field, frozen

from ud_proto.access import account_status
from ud_proto.access.account_status import same_password
from ud_proto.access.caller import Caller
from ud_proto.access.principals import index_logins, login_holders
from ud_proto.access.sign_in_policy import SignInPolicy, policy_of
from ud_proto.auth import passkeys, recovery_codes, totp
from ud_proto.auth.accounts import Accounts
from ud_proto.auth.keys import KEY_PREFIX, key_caller
from ud_proto.auth.last_sign_in import note_last_sign_in
from ud_proto.auth.remembered_passwords import RememberedPasswords
from ud_proto.auth.sign_in_results import Interface, Reason, SignInResult
from ud_proto.auth.throttle import Throttled, source
from ud_proto.clock import Now
from ud_proto.directory.lookup import check_joined
from ud_proto.directory.node import WritesHeld
from ud_proto.errors import (
    DirectoryError,
    PasswordExpired,
    SecondFactorRequired,
    Unauthorized,
    WrongPassword,
)
from ud_proto.merge import Atom, absorbing
from ud_proto.schema.standard import PASSWORD
from ud_proto.steps import Offload, Steps
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store
from ud_proto.syntax import password_hashes

Clock = Callable[[], Now]
"""Gives the time of the current step."""

_WRONG: Final = "the login or the password is wrong"
_GUESSES: Final = (Reason.WRONG_PASSWORD, Reason.WRONG_CODE, Reason.WRONG_PASSKEY)


@frozen
class Visitor:
    """Whoever is at the other end of a connection."""

    address: str
    interface: Interface
    clock: Clock
    confirms_last_admin: bool = False
    unit: str | None = None  # which its writes are part of


@frozen
class Proof:
    """Over LDAP there is only the password, which a policy can make end in the code."""

    password: str | bytes = field(repr=False)
    code: str | None = field(default=None, repr=False)
    passkey: dict[str, Any] | None = field(default=None, repr=False)


class _Refused(Exception):
    """No account, no password, a disabled account and a wrong password all get one answer."""

    def __init__(self, reason: Reason, answer: DirectoryError | None = None) -> None:
        self.reason = reason
        self.answer = answer or Unauthorized(_WRONG)


def log_in(accounts: Accounts, login: str, proof: Proof, visitor: Visitor) -> Steps[Caller]:
    """``sign_in`` to the account with this login. A contested login names nobody."""
    attempt = yield from _attempt_by_login(accounts, login, visitor)
    return (yield from attempt.reported(attempt.sign_in(proof)))


def challenge_passkey(
    accounts: Accounts, login: str, password: str, origin: str, visitor: Visitor
) -> Steps[dict[str, Any]]:
    """What a browser needs to make ``Proof.passkey``. Only the password's holder learns of it."""
    attempt = yield from _attempt_by_login(accounts, login, visitor)
    caller = yield from attempt.reported(attempt.confirm_password(password))
    # Or a stolen password could be tried here without a trace.
    attempt.report(False, Reason.SECOND_FACTOR_MISSING)
    entry = accounts.node.store.entries[caller.principal or ""]
    return (yield from passkeys.offer_sign_in(accounts, entry, origin, visitor.clock()))


def _attempt_by_login(accounts: Accounts, login: str, visitor: Visitor) -> Steps["_Attempt"]:
    check_joined(accounts.node.store)
    yield from index_logins(accounts.node.store)
    found = login_holders(accounts.node.store, login)
    attempt = _Attempt(accounts, found[0] if len(found) == 1 else None, login, visitor)
    if len(found) > 1:
        attempt.if_unknown = Reason.CONTESTED_LOGIN
    return attempt


def sign_in(
    accounts: Accounts, entry: Entry | None, name: str, proof: Proof, visitor: Visitor
) -> Steps[Caller]:
    """Raises ``Unauthorized`` or ``RateLimited``. ``name`` is how the caller named the account."""
    attempt = _Attempt(accounts, entry, name, visitor)
    return (yield from attempt.reported(attempt.sign_in(proof)))


def check_current_password(
    accounts: Accounts, entry: Entry, password: str | bytes, visitor: Visitor
) -> Steps[None]:
    """For a caller that is already signed in. A wrong one counts as a failed sign-in."""
    attempt = _Attempt(accounts, entry, entry.id, visitor)
    try:
        yield from attempt.reported(attempt.confirm_password(password))
    except Unauthorized:
        raise WrongPassword("the current password is wrong, or the account is locked") from None


class _Attempt:
    def __init__(
        self, accounts: Accounts, entry: Entry | None, name: str, visitor: Visitor
    ) -> None:
        self._accounts, self._node, self._visitor = accounts, accounts.node, visitor
        self._entry = entry
        self._source = source(visitor.address, name)
        self.if_unknown = Reason.UNKNOWN_LOGIN
        self._skipped_hash: Offload[Any] | None = None  # while a remembered password stands for it
        self._to_remember: bytes | None = None

    def reported(self, steps: Steps[tuple[Caller, Reason | None]]) -> Steps[Caller]:
        """The one way out. A success without a reason is no sign-in, and is not reported."""
        try:
            caller, reason = yield from steps
        except Throttled:
            self.report(False, Reason.THROTTLED)
            raise
        except _Refused as refusal:
            self._count(refusal.reason)
            self.report(False, refusal.reason)
            # Counted first, or a guesser could hang up on each slow answer and guess for free.
            if self._skipped_hash:
                yield self._skipped_hash
                if self._entry:
                    remembered = self._node.store.derived(RememberedPasswords)
                    remembered.note_hash(self._entry.id, self._source[0])
            raise refusal.answer from None
        assert self._entry is not None
        if reason is not Reason.API_KEY:  # or each bind of an application would help a guesser
            self._accounts.throttle.succeeded(self._source)
            self._accounts.lockout.succeeded(self._entry, with_second_factor=caller.second_factor)
        if reason is not None:
            note_last_sign_in(self._node, self._entry, self._visitor.clock())
            self.report(True, reason, caller.key_id)
        if self._to_remember:  # last, since noting the sign-in is a change to the account
            now_us = self._visitor.clock().monotonic_us
            self._node.store.derived(RememberedPasswords).remember(
                self._entry.id, self._source[0], self._to_remember, now_us, self._node.entropy
            )
        return caller

    def confirm_password(self, password: str | bytes) -> Steps[tuple[Caller, None]]:
        """Where a bind's password ends in a code, this one may too, since a client that binds
        for its user sends what the user typed. The bind has used that code, so it is ignored."""
        typed = password_hashes.password_bytes(password)
        try:
            entry = yield from self._check_password(typed)
        except _Refused as refusal:
            alone, code = self._split_code(typed)
            if refusal.reason is not Reason.WRONG_PASSWORD or not (code and code.isdigit()):
                raise
            entry = yield from self._check_password(alone)
        return self._caller(entry, second_factor=False), None

    def sign_in(self, proof: Proof) -> Steps[tuple[Caller, Reason]]:
        password, code = password_hashes.password_bytes(proof.password), proof.code
        is_ldap = self._visitor.interface == "ldap"
        if is_ldap and (by_key := self._check_key(password)):
            return by_key, Reason.API_KEY
        if is_ldap:
            password, code = self._split_code(password)
        entry = yield from self._check_password(password, may_recall=is_ldap)
        store, policy = self._node.store, self._policy()
        is_enrolled = account_status.has_second_factor(store, entry)
        if is_enrolled and proof.passkey is not None:
            reason = yield from self._check_passkey(entry, proof.passkey)
        elif is_enrolled and code:
            reason = self._check_code(entry, code)
        elif is_ldap:
            if policy.require_ldap_code and (is_enrolled or policy.require_second_factor):
                raise _Refused(Reason.SECOND_FACTOR_MISSING)
            reason = Reason.PASSWORD_ONLY if is_enrolled else Reason.PASSWORD
        elif is_enrolled:
            answer = SecondFactorRequired("this account needs a code or a passkey too")
            raise _Refused(Reason.SECOND_FACTOR_MISSING, answer)
        else:
            reason = Reason.PASSWORD
        proved = reason not in (Reason.PASSWORD, Reason.PASSWORD_ONLY)
        caller = self._caller(entry, second_factor=proved)
        expires_us = account_status.password_expires_us(store, entry, policy)
        if is_ldap and expires_us <= self._visitor.clock().wall_us:
            # An application takes a successful bind for a sign-in, so this one has to fail.
            raise _Refused(Reason.PASSWORD_EXPIRED, ExpiredBind(caller))
        # An imported hash may accept several passwords, so a mismatch would not prove one wrong.
        if is_ldap and not (is_enrolled or self._skipped_hash) and _has_current_hash(store, entry):
            self._to_remember = password
        return caller, reason

    def _split_code(self, typed: bytes) -> tuple[bytes, str | None]:
        if self._visitor.interface == "ldap" and self._entry and self._policy().require_ldap_code:
            return totp.split_code(self._node.store, self._entry, typed)
        return typed, None

    def _check_key(self, secret: bytes) -> Caller | None:
        """A key cannot be guessed, so no throttle or lockout stops one that is good.

        Any other goes on as a password, and fails as a wrong one does.
        """
        if self._entry is None or not secret.startswith(KEY_PREFIX.encode()):
            return None
        store, now_us = self._node.store, self._visitor.clock().wall_us
        caller = key_caller(store, secret.decode(errors="replace"))
        if caller is None or caller.principal != self._entry.id or caller.records_only:
            return None
        if reason := _why_inactive(store, self._entry, now_us):
            raise _Refused(reason)
        if caller.until_us <= now_us:
            raise _Refused(Reason.KEY_EXPIRED)
        return caller

    def _check_password(self, password: bytes, may_recall: bool = False) -> Steps[Entry]:
        """Every refusal but the throttle's costs one hash, so that the time tells nothing."""
        node, throttle, clock = self._node, self._accounts.throttle, self._visitor.clock
        throttle.check(self._source, clock().monotonic_us)
        attribute = node.store.ids[PASSWORD]
        checked = self._entry.atom(attribute) if self._entry else None
        stored = checked.value if checked else None
        salt = node.entropy(password_hashes.SALT_BYTES)
        verify = partial(_verify, stored, password, salt)
        right, stronger = self._recall(password) if may_recall else None, None
        if right is None:
            right, stronger = yield Offload(verify, partial(throttle.check, self._source))
            # Again, or guesses sent at once would all be answered before the first was counted.
            throttle.check(self._source, clock().monotonic_us)
        else:
            self._skipped_hash = Offload(verify)
        now = clock()
        entry = self._entry = self._entry and node.store.alive(self._entry.id)
        if entry is None:
            raise _Refused(self.if_unknown)
        held = entry.atom(attribute)
        if held is None or held.value is None:
            raise _Refused(Reason.NO_PASSWORD)
        if self._accounts.lockout.is_locked(entry, now):
            raise _Refused(Reason.LOCKED_OUT)
        if not (right and same_password(checked, held)):
            raise _Refused(Reason.WRONG_PASSWORD)
        if reason := _why_inactive(node.store, entry, now.wall_us):
            raise _Refused(reason)
        if stronger and held.value == stored and not node.writes_held:
            _upgrade(self._accounts, entry, held, stronger, now)
        return entry

    def _recall(self, password: bytes) -> bool | None:
        if self._entry is None:
            return None
        remembered = self._node.store.derived(RememberedPasswords)
        now_us = self._visitor.clock().monotonic_us
        return remembered.judge(self._entry.id, self._source[0], password, now_us)

    def _check_code(self, entry: Entry, code: str) -> Reason:
        accounts, now = self._accounts, self._visitor.clock()
        if self._node.writes_held:
            raise WritesHeld  # before any code is used up
        accounts.lockout.check_code_allowed(entry, now)
        if recovery_codes.use_code(self._node, entry, code, now):
            return Reason.RECOVERY_CODE
        reason = totp.use_code(accounts, entry, code, now)
        if reason is Reason.TOTP:
            return reason
        accounts.lockout.wrong_code(entry, now)
        is_ldap = self._visitor.interface == "ldap"
        answer = None if is_ldap else Unauthorized("the code is wrong, or has been used")
        raise _Refused(reason, answer)

    def _check_passkey(self, entry: Entry, credential: dict[str, Any]) -> Steps[Reason]:
        accounts, clock = self._accounts, self._visitor.clock
        before = self._caller(entry, second_factor=True)
        if (yield from passkeys.check_assertion(accounts, entry, credential, clock())):
            with suppress(Unauthorized):
                accounts.rights(before, clock())  # nothing was taken away during the check
                return Reason.PASSKEY
        raise _Refused(Reason.WRONG_PASSKEY, Unauthorized("the passkey was not accepted"))

    def _caller(self, entry: Entry, *, second_factor: bool) -> Caller:
        lapses = self._accounts.lapses.count(self._node.store, entry.id)
        return Caller("password", entry.id, lapses=lapses, second_factor=second_factor)

    def _policy(self) -> SignInPolicy:
        return policy_of(self._node.store, self._entry, self._visitor.clock().wall_us)

    def _count(self, reason: Reason) -> None:
        is_asking = reason is Reason.SECOND_FACTOR_MISSING and self._visitor.interface == "http"
        if is_asking or reason is Reason.PASSWORD_EXPIRED:
            return  # the password was right, and the answer says so
        now = self._visitor.clock()
        self._accounts.throttle.failed(self._source, now.monotonic_us)
        self._accounts.failed_logins += 1
        if self._entry and reason in _GUESSES:
            is_of_factor = reason is not Reason.WRONG_PASSWORD
            self._accounts.lockout.failed(self._entry, self._policy(), now, is_of_factor)

    def report(self, succeeded: bool, reason: Reason, key_id: str | None = None) -> None:
        visitor, account = self._visitor, self._entry.id if self._entry else None
        self._accounts.report_sign_in(
            SignInResult(
                visitor.clock().wall_us,
                account,
                visitor.address,
                visitor.interface,
                succeeded,
                reason,
                key_id,
            )
        )


class ExpiredBind(PasswordExpired):
    """All was right but the password's age, so ``caller`` may still choose a new one."""

    def __init__(self, caller: Caller) -> None:
        super().__init__("the password has expired, and must be changed")
        self.caller = caller


def _why_inactive(store: Store, entry: Entry, now_us: int) -> Reason | None:
    if account_status.is_active(store, entry, now_us):
        return None
    if (until_us := account_status.active_until(store, entry)) <= now_us:
        return Reason.EXPIRED if until_us else Reason.DISABLED
    return Reason.NOT_STARTED


def _has_current_hash(store: Store, entry: Entry) -> bool:
    return password_hashes.is_current(entry.value(store.ids[PASSWORD]) or "")


def _verify(stored: str | None, password: bytes, salt: bytes) -> tuple[bool, str | None]:
    """Whether it is right, and a current hash of it if the stored one is not."""
    if not 0 < len(password) <= password_hashes.MAX_PASSWORD_BYTES:
        return False, None
    if stored is not None and password_hashes.is_current(stored):
        return password_hashes.verify(stored, password), None
    # Hashed even when it is wrong, so that the time tells nothing of the account.
    stronger = password_hashes.hash_password(password, salt)
    if stored is None or not password_hashes.verify(stored, password):
        return False, None
    return True, stronger if password_hashes.proves_all_of(stored, password) else None


def _upgrade(accounts: Accounts, entry: Entry, held: Atom, stronger: str, now: Now) -> None:
    """The stamp is just above the old hash's, so any reset that beats that beats this too."""
    try:
        tx = accounts.node.transaction(now, action="upgrade-password")
    except DirectoryError:
        return  # a node that takes no writes still signs people in
    with tx:
        atom = Atom(
            held.attribute, None, stronger, None, False, held.version, held.at_us + 1, tx.origin
        )
        atom.revocation, atom.absorbed = held.revocation, held.absorbed
        if held.restricts:  # losing this is an alarm only where that reset was not heard of
            atom = absorbing(atom, [(held.origin, held.written_usn or held.cert_usn)])
        tx.write(entry, [atom])
