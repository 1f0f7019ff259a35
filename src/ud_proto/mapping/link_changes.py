"""A change to ``member``, ``memberUid`` or another attribute of links."""

from collections.abc import Sequence
from functools import partial

from ud_proto.access.principals import login_of
from ud_proto.directory.attributes import edit_values, put_values
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.mapping.field_values import (
    stored_form,
    stored_forms,
    without_placeholders,
)
from ud_proto.mapping.local_members import divide_logins
from ud_proto.mapping.logins import only_user
from ud_proto.mapping.net_changes import Modification, ModificationKind, absent, exists
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.values import to_bytes
from ud_proto.schema.builtin import RevokedBy
from ud_proto.schema.standard import LOCAL_MEMBER, MEMBER_URL
from ud_proto.search.fields import Field, LinkField
from ud_proto.search.membership_fields import MemberUidField
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.store.entry import Entry


def change_logins(
    tx: Transaction, view: ReadView, entry: Entry, field: MemberUidField, change: Modification
) -> None:
    held = entry.values(view.ids[LOCAL_MEMBER])
    users, local = divide_logins(view, change.values, held)
    kind, subject = change.kind, Subject(entry, True, {})
    if kind == ModificationKind.ADD:
        if local:
            edit_values(tx, entry, LOCAL_MEMBER, [Value(login) for login in local])
        if not set(map(field.rule.key, held)).isdisjoint(map(field.rule.key, local)):
            raise exists(field)
    elif kind == ModificationKind.DELETE and change.values:
        users = change.values
        if held:
            edit_values(tx, entry, LOCAL_MEMBER, remove=local)
    else:
        # A login that is both stays both.
        found = filter(None, (only_user(view, login) for login in local))
        members = (user for user in found if field.member.holds_any({user.id}, view)(subject))
        users += [to_bytes(login_of(view.store, user) or "") for user in members]
        if held or local:
            kind = ModificationKind.REPLACE
            put_values(tx, entry, LOCAL_MEMBER, [Value(login) for login in local])
    change_links(tx, view, entry, field, Modification(kind, change.attribute, users))


def change_links(
    tx: Transaction, view: ReadView, entry: Entry, field: Field, change: Modification
) -> None:
    """Only what LDAP shows is touched. So a client that reads a group and writes it back keeps
    each expiry, and the members that are deleted or hidden from it."""
    assert field.definition is not None
    name, subject = field.definition.name, Subject(entry, True, {})
    link, by_login = LinkField(field.definition), isinstance(field, MemberUidField)
    if change.kind == ModificationKind.DELETE and change.values:
        given = without_placeholders(change.values)
        guids = [stored_form(view, field, value) or "" for value in given]
    else:
        guids = stored_forms(view, field, change.values)
    shown = {guid for guid in guids if link.holds_any({guid}, view)(subject)}
    add, remove, refusal = [guid for guid in guids if guid not in shown], [], None
    if change.kind != ModificationKind.ADD and entry.values(view.ids[MEMBER_URL]):
        add = _without_dynamic(view, entry, field, add, change.kind)
    revokes = field.definition.policy.revoked_by is RevokedBy.REMOVAL
    if change.kind == ModificationKind.ADD:
        # Tools that keep both add a user to member and to memberUid.
        refusal = exists(field) if shown and not by_login else None
    elif change.kind == ModificationKind.DELETE and change.values:
        # Those that do not show may be on their way from another node.
        unseen = [guid for guid in add if guid and revokes]
        if add and not by_login:
            tx.record_and_refuse(partial(edit_values, tx, entry, name, (), unseen), absent(field))
        add, remove = [], [*sorted(shown), *unseen]
    else:
        remove = [guid for guid in link.values(subject, view) if guid not in shown]
        unseen = _removed_before(view, entry, field.definition.id, guids) if revokes else []
        if by_login:
            store = view.store
            remove, unseen = (
                [guid for guid in some if login_of(store, store.entries[guid])]
                for some in (remove, unseen)
            )
        if change.kind == ModificationKind.DELETE and not remove:
            tx.record_and_refuse(partial(edit_values, tx, entry, name, (), unseen), absent(field))
        remove += unseen
    if add and field.single_valued and not any(link.values(subject, view)):
        put_values(tx, entry, name, [Value(guid) for guid in add])  # over a dangling one
    else:
        edit_values(tx, entry, name, [Value(guid) for guid in add], remove)
    if refusal:  # after the write, whose refusal for lack of rights comes first
        raise refusal


def _removed_before(view: ReadView, entry: Entry, attribute: str, kept: Sequence[str]) -> list[str]:
    gone = {key for key, atom in entry.references(attribute).items() if key and not atom.value}
    return sorted(filter(view.store.alive, gone.difference(kept)))


def _without_dynamic(
    view: ReadView, group: Entry, field: Field, guids: list[str], kind: int
) -> list[str]:
    """A member that a search finds is not listed by being written back, and cannot be deleted."""
    members = field.member if isinstance(field, MemberUidField) else field
    subject = Subject(group, True, {})
    others = [guid for guid in guids if not members.holds_any({guid}, view)(subject)]
    if kind == ModificationKind.DELETE and others != guids:
        raise LdapError(Result.UNWILLING_TO_PERFORM, "the group's memberURL finds this member")
    return others
