"""Offboarding: taking away all of a leaver's access in one write."""

from typing import Final, NamedTuple

from ud_proto.access.account_status import password_changed_us
from ud_proto.access.rights import Rights
from ud_proto.access.writes import check_attribute, check_credentials
from ud_proto.auth import invitations, keys
from ud_proto.auth.account_values import account_attribute, held_keys
from ud_proto.auth.passwords import write_password
from ud_proto.directory.attributes import edit_values, put_values
from ud_proto.directory.lookup import writable_class
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.errors import AlreadyDeleted, Forbidden, GhostObject
from ud_proto.schema.levels import Level
from ud_proto.schema.policies import GRANT_LEVELS
from ud_proto.schema.standard import API_KEY, DISABLED, OPENED_TO, SSH_KEY
from ud_proto.store.entry import Entry, Stage

_GIVING_ACCESS: Final = ("member", *GRANT_LEVELS, OPENED_TO)
# A tombstone cannot be edited, and a restore brings back all that it holds.
_LASTING: Final = (Stage.ALIVE, Stage.DELETED)


class AccessLink(NamedTuple):
    """A membership, a grant or an opening of a hidden attribute, and the object that holds it."""

    holder: Entry
    attribute: str
    is_removable: bool


class Offboarding(NamedTuple):
    """What a leaver holds, as far as the caller can see. ``ssh_keys`` is None if hidden."""

    links: list[AccessLink]
    has_password: bool
    api_keys: list[str]
    ssh_keys: int | None


def plan_offboarding(rights: Rights, leaver: Entry) -> Offboarding:
    """Refuses a caller who could not disable the account."""
    store = rights.store
    if leaver.id == rights.principal:
        raise Forbidden("you cannot offboard yourself: ask another admin")
    check_credentials(rights, leaver, Level.WRITE)
    account_attribute(store, leaver, DISABLED)
    names = {store.ids[name]: name for name in _GIVING_ACCESS}
    links = [
        AccessLink(holder, names[attribute], _may_remove(rights, holder, names[attribute]))
        for holder, attribute in store.back_references.holders(leaver.id)
        if attribute in names and holder.stage in _LASTING and rights.can_read(holder)
    ]
    sees_ssh_keys = rights.can_see(store.ids[SSH_KEY], leaver)
    return Offboarding(
        sorted(links, key=lambda link: (store.tree.path(link.holder), link.attribute)),
        password_changed_us(store, leaver) is not None,
        [key for key in held_keys(store, leaver, API_KEY) if key],
        len(held_keys(store, leaver, SSH_KEY)) if sees_ssh_keys else None,
    )


def _may_remove(rights: Rights, holder: Entry, attribute: str) -> bool:
    """As the write will judge it, since one refusal there would undo the whole offboarding."""
    try:
        writable_class(rights.store, holder)
        if not rights.is_root_admin:
            check_attribute(rights, holder, rights.store.schema.attribute_named(attribute))
    except (AlreadyDeleted, GhostObject, Forbidden):
        return False
    return True


def offboard(tx: Transaction, rights: Rights, leaver: Entry) -> Offboarding:
    """Disabling alone would not do: enabling the account again would revive its keys and groups."""
    plan = plan_offboarding(rights, leaver)
    put_values(tx, leaver, DISABLED, [Value("true")])
    invitations.withdraw(tx, leaver)
    write_password(tx, leaver, None)
    for key_id in plan.api_keys:
        keys.revoke_key(tx, leaver, key_id)
    if plan.ssh_keys:
        put_values(tx, leaver, SSH_KEY, [])
    for link in plan.links:
        if link.is_removable:
            edit_values(tx, link.holder, link.attribute, remove=[leaver.id])
    return plan
