"""Add, modify, modify DN and delete, over the directory's own operations."""

from operator import itemgetter
from typing import Final

from ud_proto.access.writes import require
from ud_proto.auth.password_strength import NAME_ATTRIBUTES
from ud_proto.directory import creation, deletion
from ud_proto.directory.lookup import writable_class
from ud_proto.directory.values import listed
from ud_proto.ldap import responses
from ud_proto.ldap.password_changes import (
    PASSWORD_NAMES,
    changed_password,
    first_password,
    stay_bound,
    write_password,
)
from ud_proto.ldap.requests import Add, Delete, Modify, ModifyDn
from ud_proto.ldap.session import LdapSession
from ud_proto.mapping.lookup import entry_at, parent_of_new, place_of_new, read_dn
from ud_proto.mapping.modifications import apply_changes
from ud_proto.mapping.net_changes import INCREMENT, Modification
from ud_proto.mapping.new_entry import new_entry
from ud_proto.mapping.renames import rename
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.values import read_text
from ud_proto.schema.levels import Level
from ud_proto.steps import Steps
from ud_proto.store.effects import INCREMENTING

_Attributes = list[tuple[str, list[bytes]]]

_SET_APART: Final = frozenset((*PASSWORD_NAMES, "entryuuid"))
_NAME: Final = itemgetter(0)


def add(session: LdapSession, request: Add) -> Steps[bytes]:
    rights, attributes, guid, password = session.rights(), request.attributes, None, None
    secrets: list[bytes] = []
    if not _SET_APART.isdisjoint(map(str.lower, map(_NAME, attributes))):
        attributes, secrets, guid = _set_apart(attributes)
    if secrets:
        view, rdns = session.view(rights), read_dn(request.dn)
        if not rights.is_root_admin:  # before the cost of a hash
            require(rights, Level.WRITE, parent_of_new(view, rdns))
        _, stored = new_entry(view, rdns[0], rdns[0].value, attributes, has_password=True)
        names = [one.value for name in NAME_ATTRIBUTES for one in listed(stored.get(name, ()))]
        password = yield from first_password(session, secrets, [rdns[0].value, *names])
        rights = session.rights()
    view = session.view(rights)
    parent, rdn, name = place_of_new(view, request.dn)
    class_, stored = new_entry(view, rdn, name, attributes, has_password=bool(secrets))
    with session.transaction(rights, "create") as tx:
        entry = creation.create(tx, parent, name, class_.name, stored, guid)
        if password and password.hashed:
            write_password(tx, entry, password)
    yield from session.durable()
    return responses.SUCCESS


def _set_apart(attributes: _Attributes) -> tuple[_Attributes, list[bytes], str | None]:
    """The ordinary ones, the passwords, and the GUID that an add asks for."""
    ordinary, secrets, guid = [], [], None
    for name, values in attributes:
        if (lowered := name.lower()) in PASSWORD_NAMES:
            secrets += values
        elif lowered == "entryuuid" and len(values) == 1:
            guid = read_text(values[0])
        else:
            ordinary.append((name, values))
    return ordinary, secrets, guid


def modify(session: LdapSession, request: Modify) -> Steps[bytes]:
    secret: list[Modification] = []
    changes: list[Modification] = []
    action = "edit"
    for change in request.changes:
        if change.attribute.lower() in PASSWORD_NAMES:
            secret.append(change)
        else:
            changes.append(change)
            action = INCREMENTING if change.kind == INCREMENT else action
    password = (yield from changed_password(session, request.dn, secret)) if secret else None
    rights = session.rights(before_password_change=True)
    if changes or not secret:
        rights.check_met()
    view = session.view(rights)
    entry = entry_at(view, request.dn)
    writable_class(view.store, entry)
    with session.node.transaction(session.now, rights, action) as tx:
        tx.provenance.interface = "ldap"
        tx.keeping_an_admin(session.confirms_last_admin)
        apply_changes(tx, view, entry, changes)
        if password:
            write_password(tx, entry, password)
    if password:
        stay_bound(session)
    yield from session.durable()
    return responses.SUCCESS


def modify_dn(session: LdapSession, request: ModifyDn) -> Steps[bytes]:
    rights = session.rights()
    view = session.view(rights)
    entry, rdns = entry_at(view, request.dn), read_dn(request.new_rdn)
    if len(rdns) != 1:
        raise LdapError(Result.INVALID_DN_SYNTAX, "the new RDN should be one type=value")
    parent = None if request.new_superior is None else entry_at(view, request.new_superior)
    with session.transaction(rights, "move") as tx:
        rename(tx, view, entry, rdns[0], parent, request.delete_old_rdn)
    yield from session.durable()
    return responses.SUCCESS


def delete(session: LdapSession, request: Delete) -> Steps[bytes]:
    rights = session.rights()
    view = session.view(rights)
    entry = entry_at(view, request.dn)
    if view.store.tree.has_children(entry):
        if not rights.is_root_admin:  # first, since only a writer is sure to read the children
            require(rights, Level.WRITE, entry)
        raise LdapError(Result.NOT_ALLOWED_ON_NON_LEAF, "the entry has children: delete them first")
    with session.transaction(rights, "delete") as tx:
        deletion.delete(tx, entry)
    yield from session.durable()
    return responses.SUCCESS
