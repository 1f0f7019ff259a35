"""Setting passwords, for the JSON API and LDAP alike. Judging and hashing one is offloaded."""

from collections.abc import Iterable
from functools import partial
from typing import Final

from attrs import field, frozen

from ud_proto.access.account_status import must_change_password, password_expires_us
from ud_proto.access.caller import Caller
from ud_proto.access.effective_grants import FOREVER_US
from ud_proto.access.sign_in_policy import SignInPolicy, policy_of
from ud_proto.access.writes import check_credentials
from ud_proto.auth.account_values import account_attribute, remove_values, write_value
from ud_proto.auth.accounts import Accounts
from ud_proto.auth.password_strength import NAME_ATTRIBUTES, weakness_of
from ud_proto.auth.shadow_ages import note_password_change
from ud_proto.auth.sign_in import Visitor, check_current_password
from ud_proto.clock import Now
from ud_proto.directory.lookup import by_id
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import CurrentPasswordRequired, Forbidden, PasswordReused
from ud_proto.merge import Atom
from ud_proto.schema.levels import Level
from ud_proto.schema.sign_in import (
    INVITATION,
    LOCKED_UNTIL,
    MUST_CHANGE_PASSWORD,
    OLD_PASSWORDS,
    PASSWORD_CHANGED,
)
from ud_proto.schema.standard import PASSWORD
from ud_proto.steps import Offload, Steps, result_of
from ud_proto.store.attribute_settings import AttributeSettings
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store
from ud_proto.syntax import password_hashes

# Each tells of the password that is being replaced.
_ENDED_BY_A_NEW_PASSWORD: Final = (MUST_CHANGE_PASSWORD, PASSWORD_CHANGED, LOCKED_UNTIL, INVITATION)


@frozen
class PasswordChange:
    """No ``password`` removes it. ``is_proved`` says that the caller has just given the current."""

    password: str | bytes | None = field(repr=False)
    current: str | bytes | None = field(default=None, repr=False)
    must_change: bool = False
    is_proved: bool = False


def set_password(
    accounts: Accounts, caller: Caller, guid: str, change: PasswordChange, visitor: Visitor
) -> Steps[None]:
    """This ends the account's logins, the caller's own included."""
    hashed = yield from prepare_change(accounts, caller, guid, change, visitor)
    rights = accounts.rights(caller, visitor.clock())
    with accounts.node.transaction(visitor.clock(), rights, "password") as tx:
        tx.provenance.interface, tx.provenance.unit = visitor.interface, visitor.unit
        tx.keeping_an_admin(visitor.confirms_last_admin)
        write_password(tx, by_id(tx.store, guid, rights), hashed, must_change=change.must_change)


def prepare_change(
    accounts: Accounts, caller: Caller, guid: str, change: PasswordChange, visitor: Visitor
) -> Steps[str | None]:
    """The hash for ``write_password``, which checks the caller's rights again."""
    rights = accounts.rights(caller, visitor.clock())
    if change.password is None or rights.unmet == "second-factor":
        rights.check_met()
    entry = by_id(rights.store, guid, rights)
    check_credentials(rights, entry, Level.RESET)  # before the cost of a hash
    account_attribute(rights.store, entry, PASSWORD)
    if not change.is_proved or change.current is not None:
        yield from prove_current(accounts, caller, entry, change.current, visitor)
    if change.password is None:
        return None
    # Not for a reset, where a refusal would tell a delegate what the user's passwords were.
    is_users_choice = entry.id == caller.principal or change.current is not None
    return (
        yield from hash_new_password(
            accounts, entry, change.password, visitor.clock(), refuse_reuse=is_users_choice
        )
    )


def prove_current(
    accounts: Accounts, caller: Caller, entry: Entry, current: str | bytes | None, visitor: Visitor
) -> Steps[None]:
    """A change to the caller's own credentials needs the password. Any that is given is checked."""
    has_password = entry.value(accounts.node.store.ids[PASSWORD]) is not None
    if current is not None:
        yield from check_current_password(accounts, entry, current, visitor)
    elif entry.id == caller.principal and has_password:
        raise CurrentPasswordRequired("changing your own credentials needs your current password")
    elif entry.id == caller.principal and caller.until_us != FOREVER_US:
        raise Forbidden("a key that expires cannot give its holder a credential that does not")


def hash_new_password(
    accounts: Accounts,
    entry: Entry | None,
    password: str | bytes,
    now: Now,
    *,
    names: Iterable[str] = (),
    refuse_reuse: bool = False,
) -> Steps[str]:
    """Raises ``PasswordRefused``. An account that has yet to be created has only ``names``."""
    store, secret = accounts.node.store, password_hashes.password_bytes(password)
    password_hashes.check_new_password(secret)
    policy = policy_of(store, entry, now.wall_us)
    if entry is not None:
        # Not the hidden ones, which a refusal would let a delegate guess at.
        hidden = store.derived(AttributeSettings).hidden
        shown = (guid for guid in map(store.ids.__getitem__, NAME_ATTRIBUTES) if guid not in hidden)
        names = [entry.name, *(value for guid in shown for value in entry.values(guid))]
    earlier = _hashes_to_avoid(store, entry, policy, now) if entry and refuse_reuse else []
    salt = accounts.node.entropy(password_hashes.SALT_BYTES)
    hashed = yield from result_of(
        Offload(
            lambda: (
                weakness_of(secret, names, policy) or password_hashes.hash_password(secret, salt)
            )
        )
    )
    if not isinstance(hashed, str):
        raise hashed
    for stored in earlier:
        if (yield Offload(partial(password_hashes.verify, stored, secret))):
            count = policy.passwords_remembered
            which = f"one of the last {count}" if count > 1 else "the current one"
            raise PasswordReused(f"the password has been used before: it cannot be {which}")
    return hashed


def write_password(
    tx: Transaction,
    entry: Entry,
    hashed: str | None,
    *,
    must_change: bool = False,
    is_reset: bool = False,
) -> None:
    """None removes the password. A write by anyone but the account itself is always a reset."""
    if tx.limits is not None:
        check_credentials(tx.limits, entry, Level.RESET)
    definition = account_attribute(tx.store, entry, PASSWORD)
    previous, own = entry.atom(definition.id), tx.frame.actor == entry.id and not is_reset
    tx.write(entry, [tx.value_atom(definition, None, hashed, None, previous, own=own)])
    _remember(tx, entry, previous)
    if hashed is not None:
        note_password_change(tx, entry)
    if must_change:
        write_value(tx, entry, MUST_CHANGE_PASSWORD, "true")
    for name in _ENDED_BY_A_NEW_PASSWORD:
        held = entry.atom(tx.store.ids[name])
        if held and held.value is not None and held.at_us != tx.at_us:  # unless set along with it
            write_value(tx, entry, name, None)


def _hashes_to_avoid(store: Store, entry: Entry, policy: SignInPolicy, now: Now) -> list[str]:
    """A change that is forced has to be a change, whatever the policy."""
    is_forced = (
        must_change_password(store, entry)
        or password_expires_us(store, entry, policy) <= now.wall_us
    )
    newest_first = [entry.value(store.ids[PASSWORD]), *_old_hashes(store, entry).values()]
    return [one for one in newest_first if one][: max(policy.passwords_remembered, is_forced)]


def _old_hashes(store: Store, entry: Entry) -> dict[str, str]:
    """By set key, the newest first."""
    slots = entry.slots(store.ids[OLD_PASSWORDS]).items()
    return dict(sorted(((k, atom.value) for k, atom in slots if k and atom.value), reverse=True))


def _remember(tx: Transaction, entry: Entry, replaced: Atom | None) -> None:
    """Old hashes are kept only while a policy asks for them."""
    kept = policy_of(tx.store, entry, tx.at_us).passwords_remembered
    kept -= entry.value(tx.store.ids[PASSWORD]) is not None
    if replaced and replaced.value is not None and kept > 0:
        # Versions rise with each password, whatever the nodes' clocks say.
        write_value(tx, entry, OLD_PASSWORDS, replaced.value, f"{replaced.version:020}")
    keys = [*_old_hashes(tx.store, entry)]
    remove_values(tx, entry, OLD_PASSWORDS, keys[max(kept, 0) :])
