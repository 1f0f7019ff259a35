"""Adding and removing an account's second factors, and who may."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Final

from ud_proto.access.account_status import has_second_factor
from ud_proto.access.rights import Rights
from ud_proto.access.writes import check_credentials, refuse_delegate
from ud_proto.auth import recovery_codes, totp
from ud_proto.auth.account_values import account_attribute, held_keys, remove_values, write_value
from ud_proto.auth.accounts import Accounts
from ud_proto.auth.passkeys import Passkey
from ud_proto.clock import Now
from ud_proto.directory.lookup import by_id
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import BadRequest, DuplicateValue, NoSuchObject, WrongCode
from ud_proto.schema.levels import Level
from ud_proto.schema.sign_in import PASSKEY, RECOVERY_CODE, TOTP
from ud_proto.store.entry import Entry

# No passkey has a longer id, so a longer one is not worth recording.
_MAX_ID_CHARS: Final = 16


def account_to_enrol(rights: Rights, guid: str) -> Entry:
    """A factor that someone else has seen proves little, so no delegate adds one."""
    entry = account_to_clear(rights, guid)
    if entry.id != rights.caller.principal and not rights.is_root_admin:
        raise refuse_delegate("adding someone else's second factor")
    return entry


def account_to_clear(rights: Rights, guid: str) -> Entry:
    """It takes a writer, so that the right to reset a password does not get past both."""
    rights.check_met(unless="enrolment")
    entry = by_id(rights.store, guid, rights)
    check_credentials(rights, entry, Level.WRITE)
    account_attribute(rights.store, entry, TOTP)
    return entry


def offer_totp(accounts: Accounts, rights: Rights, entry: Entry, now: Now) -> str:
    """A new secret's URI. Nothing changes until ``confirm_totp`` on this node."""
    uri = totp.new_uri(rights.store, entry, accounts.node.entropy)
    accounts.offers.put((rights.caller, entry.id, TOTP), uri, now)
    return uri


def confirm_totp(
    accounts: Accounts, rights: Rights, entry: Entry, code: str, now: Now
) -> list[str]:
    """Replaces any earlier secret. Gives recovery codes, if the account needs them."""
    offer = rights.caller, entry.id, TOTP
    if (uri := accounts.offers.get(offer, now)) is None:
        raise BadRequest("this node has no secret on offer to you, or it has expired: start again")
    if (period_s := totp.period_of(uri, code, now.wall_us)) is None:
        raise WrongCode("the code is wrong: check the clock of the device that gave it")
    with _adding_factor(accounts, rights, entry, "add-totp", now) as (tx, codes):
        write_value(tx, entry, TOTP, uri, revokes=bool(held_keys(tx.store, entry, TOTP)))
        totp.mark_used(tx, entry, uri, period_s)
    accounts.offers.drop(offer)
    return codes


def add_passkey(
    accounts: Accounts, rights: Rights, entry: Entry, passkey: Passkey, now: Now
) -> list[str]:
    """Gives recovery codes, if the account needs them."""
    if passkey.id in held_keys(rights.store, entry, PASSKEY):
        raise DuplicateValue("the account already has this passkey")
    with _adding_factor(accounts, rights, entry, "add-passkey", now) as (tx, codes):
        write_value(tx, entry, PASSKEY, passkey.stored(), passkey.id)
    accounts.offers.drop((rights.caller, entry.id, PASSKEY))
    return codes


def remove_passkey(tx: Transaction, entry: Entry, passkey_id: str) -> None:
    """One that this node has not heard of is refused, since it may be a typing mistake.

    Its removal is recorded all the same, in case it is on its way.
    """
    if entry.atom(tx.store.ids[PASSKEY], passkey_id) is None:
        keys = [passkey_id] if len(passkey_id) <= _MAX_ID_CHARS else []
        refusal = NoSuchObject(f"{entry.id} has no passkey with this id")
        tx.record_and_refuse(partial(remove_values, tx, entry, PASSKEY, keys), refusal)
    remove_factor(tx, entry, PASSKEY, passkey_id)


@contextmanager
def _adding_factor(
    accounts: Accounts, rights: Rights, entry: Entry, action: str, now: Now
) -> Iterator[tuple[Transaction, list[str]]]:
    """The transaction, and recovery codes if it is the first factor or none are left."""
    with accounts.node.transaction(now, rights, action) as tx:
        has_codes = has_second_factor(tx.store, entry) and held_keys(tx.store, entry, RECOVERY_CODE)
        yield tx, [] if has_codes else recovery_codes.replace_codes(tx, entry)


def renew_recovery_codes(tx: Transaction, entry: Entry) -> list[str]:
    if not has_second_factor(tx.store, entry):
        raise BadRequest("recovery codes stand in for a second factor, and the account has none")
    return recovery_codes.replace_codes(tx, entry)


def remove_factor(tx: Transaction, entry: Entry, name: str, key: str | None = None) -> None:
    """The recovery codes go with the last factor."""
    write_value(tx, entry, name, None, key)
    if not has_second_factor(tx.store, entry):
        recovery_codes.remove_codes(tx, entry)


def remove_all_factors(tx: Transaction, entry: Entry) -> None:
    remove_values(tx, entry, PASSKEY, list(entry.slots(tx.store.ids[PASSKEY])))  # removed ones too
    remove_factor(tx, entry, TOTP)
