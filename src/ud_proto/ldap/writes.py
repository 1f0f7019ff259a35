"""Add, modify, modify DN and delete, over the directory's own operations."""

from collections.abc import Sequence

from ud_proto.access.writes import require
from ud_proto.directory import creation, deletion, placement
from ud_proto.directory.attributes import put_values
from ud_proto.directory.lookup import writable_class
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.ldap import responses
from ud_proto.ldap.lookup import entry_at, parent_of_new, read_dn
from ud_proto.ldap.password_changes import (
    PASSWORD_NAMES,
    changed_password,
    new_password,
    stay_bound,
    write_password,
)
from ud_proto.ldap.requests import Add, Delete, Modify, ModifyDn
from ud_proto.ldap.session import LdapSession
from ud_proto.mapping.catalog import catalog_of
from ud_proto.mapping.identity_fields import NamingField
from ud_proto.mapping.modifications import (
    Modification,
    ModificationKind,
    apply_change,
    show_values,
    shown_values,
    writable_field,
)
from ud_proto.mapping.new_entry import new_entry, rdn_type_to_store
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.values import read_text
from ud_proto.naming import Rdn
from ud_proto.schema.levels import Level
from ud_proto.schema.standard import RDN_TYPE
from ud_proto.search.fields import Field, StoredField
from ud_proto.search.read_view import ReadView
from ud_proto.steps import Steps
from ud_proto.store.entry import Entry


def add(session: LdapSession, request: Add) -> Steps[bytes]:
    rights, rdns = session.rights(), read_dn(request.dn)
    attributes, secrets, guid, password = [], [], None, None
    for name, values in request.attributes:
        if (lowered := name.lower()) in PASSWORD_NAMES:
            secrets += values
        elif lowered == "entryuuid" and len(values) == 1:
            guid = read_text(values[0])
        else:
            attributes.append((name, values))
    if secrets:
        if not rights.is_root_admin:  # before the cost of a hash
            require(rights, Level.WRITE, parent_of_new(session.view(rights), rdns))
        password = yield from new_password(session, secrets)
        rights = session.rights()
    view = session.view(rights)
    parent = parent_of_new(view, rdns)
    class_, stored = new_entry(view, _simple(rdns[0]), attributes)
    with session.transaction(rights, "create") as tx:
        entry = creation.create(tx, parent, rdns[0].value, class_.name, stored, guid)
        if password:
            write_password(tx, entry, password)
    yield from session.durable()
    return responses.SUCCESS


def _simple(rdn: Rdn) -> Rdn:
    if rdn.others:
        raise LdapError(Result.NAMING_VIOLATION, "an entry has one name, so an RDN cannot hold '+'")
    return rdn


def modify(session: LdapSession, request: Modify) -> Steps[bytes]:
    rights = session.rights()
    changes, password = request.changes, None
    if secret := [change for change in changes if change.attribute.lower() in PASSWORD_NAMES]:
        changes = [change for change in changes if change not in secret]
        password = yield from changed_password(session, request.dn, secret)
        rights = session.rights()
    view = session.view(rights)
    entry, catalog = entry_at(view, request.dn), catalog_of(view.store.schema)
    writable_class(view.store, entry)
    fields = [writable_field(catalog, change.attribute) for change in changes]
    naming = catalog.field(view.addresses.rdn_type(entry))
    with session.transaction(rights, "edit") as tx:
        if naming in fields:
            _check_keeps_name(
                view,
                entry,
                naming,
                [c for f, c in zip(fields, changes, strict=True) if f is naming],
            )
        for field, change in zip(fields, changes, strict=True):
            apply_change(tx, view, entry, field, change)
        if password:
            write_password(tx, entry, password)
    if password:
        stay_bound(session)
    yield from session.durable()
    return responses.SUCCESS


def _check_keeps_name(
    view: ReadView, entry: Entry, naming: Field, changes: Sequence[Modification]
) -> None:
    key = naming.rule.key
    name = key(view.addresses.name(entry))
    had = has = name in map(key, shown_values(view, entry, naming))
    for change in changes:
        listed = name in (key(read_text(value)) for value in change.values)
        if change.kind == ModificationKind.DELETE:
            has = has and bool(change.values) and not listed
        else:
            has = listed or (has and change.kind == ModificationKind.ADD)
    if had and not has:
        raise LdapError(
            Result.NOT_ALLOWED_ON_RDN, "this value names the entry: rename it with modify DN"
        )


def modify_dn(session: LdapSession, request: ModifyDn) -> Steps[bytes]:
    rights = session.rights()
    view = session.view(rights)
    entry, rdns = entry_at(view, request.dn), read_dn(request.new_rdn)
    if len(rdns) != 1:
        raise LdapError(Result.INVALID_DN_SYNTAX, "the new RDN should be one type=value")
    parent = None if request.new_superior is None else entry_at(view, request.new_superior)
    old, new = Rdn(view.addresses.rdn_type(entry), view.addresses.name(entry)), _simple(rdns[0])
    with session.transaction(rights, "move") as tx:
        placement.move(tx, entry, None if new.value == old.value else new.value, parent)
        _follow_rename(tx, view, entry, old, new, request.delete_old_rdn)
    yield from session.durable()
    return responses.SUCCESS


def _follow_rename(
    tx: Transaction, view: ReadView, entry: Entry, old: Rdn, new: Rdn, drop: bool
) -> None:
    """Bring the RDN's type and the naming attributes into line (RFC 4511 §4.9).

    The old value stays only where the attribute can hold it beside the new one.
    """
    class_, catalog = writable_class(view.store, entry), catalog_of(view.store.schema)
    if new.type.lower() in ("x", old.type.lower()) or view.ids[RDN_TYPE] not in class_.surface:
        new = new._replace(type=old.type)
    else:
        rdn_type = rdn_type_to_store(class_, new)
        put_values(tx, entry, RDN_TYPE, [Value(rdn_type)] if rdn_type else [])
    was, now = catalog.field(old.type), catalog.field(new.type)
    for field in dict.fromkeys((was, now)) if new != old else ():
        if isinstance(field, StoredField | NamingField) and field.definition is not None:
            key = field.rule.key
            values = {key(value): value for value in entry.values(field.definition.id)}
            if field is was and drop:
                values.pop(key(old.value), None)
            elif field is was and isinstance(field, NamingField):
                values.setdefault(key(old.value), old.value)
            if field is now:
                values = ({} if field.single_valued else values) | {key(new.value): new.value}
            if field.definition.id in class_.surface or entry.values(field.definition.id):
                show_values(tx, view, entry, field, list(values.values()))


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
