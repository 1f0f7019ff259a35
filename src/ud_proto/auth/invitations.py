"""Invitations: one-time links with which people set their own password, on any node.

The secret is ``ui_``, the account's GUID and random bytes, in hex. Its hash is on the account.
"""

import re
from hmac import compare_digest
from typing import Final

from msgspec import Struct, json

from ud_proto.access.account_status import active_until, is_active
from ud_proto.access.caller import Caller
from ud_proto.access.rights import Rights
from ud_proto.access.writes import check_credentials
from ud_proto.auth.account_values import write_value
from ud_proto.auth.accounts import Accounts
from ud_proto.auth.keys import stored_key
from ud_proto.auth.passwords import hash_new_password, write_password
from ud_proto.auth.sign_in import Clock
from ud_proto.auth.tokens import digest
from ud_proto.clock import US_PER_SECOND, Now
from ud_proto.directory.lookup import check_joined
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import DirectoryError, Forbidden, SyntaxViolation, Unauthorized
from ud_proto.schema.levels import Level
from ud_proto.schema.sign_in import INVITATION
from ud_proto.schema.standard import PASSWORD
from ud_proto.steps import Steps
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

_DAY_US: Final = 86_400 * US_PER_SECOND
DEFAULT_LIFETIME_US: Final = 3 * _DAY_US  # a weekend
_MAX_DAYS: Final = 30
_SECRET: Final = re.compile("ui_" + "".join(f"([0-9a-f]{{{n}}})" for n in (8, 4, 4, 4, 12, 48)))


class _Stored(Struct, tag=1, tag_field="version"):
    hash: str
    until_us: int
    # Of the password that it replaces, so that a change on a node that has not seen it ends it.
    password_version: int
    inviter: str | None  # None for the admin token
    inviters_key: str | None


_decode = json.Decoder(_Stored).decode


def invite(tx: Transaction, rights: Rights, entry: Entry, until_us: int | None) -> tuple[str, int]:
    """The secret, which replaces any earlier one, and its end. A key's ends with the key."""
    store, caller = tx.store, rights.caller
    check_credentials(rights, entry, Level.RESET)
    if entry.id == caller.principal:
        raise Forbidden("you cannot invite yourself: change your password with the current one")
    until_us = tx.at_us + DEFAULT_LIFETIME_US if until_us is None else until_us
    # With an hour to spare, for a client whose clock is ahead.
    if not tx.at_us < until_us <= tx.at_us + _MAX_DAYS * _DAY_US + _DAY_US // 24:
        raise SyntaxViolation(f"an invitation ends in the future, within {_MAX_DAYS} days")
    until_us = min(until_us, caller.until_us)
    secret = "ui_" + entry.id.replace("-", "") + tx.entropy(24).hex()
    version = _password_version(store, entry)
    stored = _Stored(digest(secret).hex(), until_us, version, caller.principal, caller.key_id)
    earlier = entry.value(store.ids[INVITATION])
    write_value(tx, entry, INVITATION, json.encode(stored).decode(), revokes=earlier is not None)
    if active_until(store, entry) <= tx.at_us:
        raise Forbidden("the account is disabled or has expired, so the link would not work")
    return secret, until_us


def withdraw(tx: Transaction, entry: Entry) -> None:
    if tx.limits is not None:
        check_credentials(tx.limits, entry, Level.RESET)
    write_value(tx, entry, INVITATION, None)


def invited_until(accounts: Accounts, entry: Entry, now: Now) -> int | None:
    stored = _open_invitation(accounts, entry, now)
    return stored.until_us if stored else None


def invitee(accounts: Accounts, secret: str, now: Now) -> Entry:
    """Raises ``Unauthorized``."""
    store = accounts.node.store
    check_joined(store)
    match = _SECRET.fullmatch(secret)
    entry = store.alive("-".join(match.groups()[:5])) if match else None
    stored = _open_invitation(accounts, entry, now) if entry else None
    if not (entry and stored and compare_digest(stored.hash, digest(secret).hex())):
        raise Unauthorized(
            "the invitation has been used, withdrawn or has expired: ask for another"
        )
    return entry


def accept(accounts: Accounts, secret: str, password: str, clock: Clock) -> Steps[Entry]:
    """It signs nobody in, so it is no way past a second factor."""
    entry = invitee(accounts, secret, clock())
    hashed = yield from hash_new_password(accounts, entry, password, clock(), refuse_reuse=True)
    entry, now = invitee(accounts, secret, clock()), clock()
    own = Rights(accounts.node.store, Caller("password", entry.id), now.wall_us)
    with accounts.node.transaction(now, own, "accept-invitation") as tx:
        # As a reset, so that it beats a change by whoever else knows the old password.
        write_password(tx, entry, hashed, is_reset=True)
    return entry


def _password_version(store: Store, entry: Entry) -> int:
    held = entry.atom(store.ids[PASSWORD])
    return held.version if held else 0


def _open_invitation(accounts: Accounts, entry: Entry, now: Now) -> _Stored | None:
    store = accounts.node.store
    if (text := entry.value(store.ids[INVITATION])) is None:
        return None
    stored = _decode(text)
    is_open = (
        now.wall_us < min(stored.until_us, active_until(store, entry))
        and stored.password_version == _password_version(store, entry)
        and _inviter_could_reset(accounts, stored, entry, now)
    )
    return stored if is_open else None


def _inviter_could_reset(accounts: Accounts, stored: _Stored, entry: Entry, now: Now) -> bool:
    """Or a delegate could keep a link until its account had been made an admin."""
    if stored.inviter is None:
        return True
    store = accounts.node.store
    inviter = store.alive(stored.inviter)
    if inviter is None or not is_active(store, inviter, now.wall_us):
        return False
    caller = Caller("password", inviter.id)
    if stored.inviters_key:
        if (key := stored_key(store, inviter, stored.inviters_key)) is None:
            return False
        caller = Caller("key", inviter.id, key.scope, stored.inviters_key)
    try:
        rights = Rights(store, caller, now.wall_us)
        check_credentials(rights, entry, Level.RESET)
    except DirectoryError:
        return False
    return True
