"""Password hashes for a move to another server, which is the one way to read them but a backup."""

from typing import NamedTuple

from ud_proto.access import account_status
from ud_proto.access.effective_grants import FOREVER_US
from ud_proto.access.sign_in_policy import policy_of
from ud_proto.auth.account_values import write_value
from ud_proto.directory.transaction import Transaction
from ud_proto.schema.sign_in import PASSWORDS_EXPORTED
from ud_proto.schema.standard import PASSWORD
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store
from ud_proto.syntax import format_timestamp


class Leaving(NamedTuple):
    """``refusal`` is why a bind with the password alone fails here, if it does. ``limits`` are
    what holds the account back here, and a hash does not say."""

    hash: str | None
    is_active: bool
    refusal: str | None
    limits: list[str]


def note_export(tx: Transaction) -> None:
    """The audit lists only writes, so an export makes one."""
    configuration = tx.store.entries[tx.store.ids["/Configuration"]]
    write_value(tx, configuration, PASSWORDS_EXPORTED, format_timestamp(tx.at_us))


def leaving(store: Store, user: Entry, now_us: int) -> Leaving:
    policy = policy_of(store, user, now_us)
    is_active = account_status.is_active(store, user, now_us)
    password_ends_us = account_status.password_expires_us(store, user, policy)
    needs_factor = account_status.has_second_factor(store, user) or policy.require_second_factor
    refusals = {
        "it is disabled": account_status.is_disabled(store, user),
        "it has ended, or has not started": not is_active,
        "it is locked out": account_status.locked_until(store, user) > now_us,
        "its password has expired": password_ends_us <= now_us,
        "it binds only with a code": needs_factor and policy.require_ldap_code,
    }
    limits = {
        "its second factor": needs_factor,
        "its forced change of password": account_status.must_change_password(store, user),
        "its end date": account_status.expires_us(store, user) != FOREVER_US,
    }
    return Leaving(
        user.value(store.ids[PASSWORD]),
        is_active,
        next((reason for reason, holds in refusals.items() if holds), None),
        [limit for limit, holds in limits.items() if holds],
    )
