"""From a change to an LDAP attribute, to the writes that make the entry show it."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Final

import attrs

from ud_proto.access.uniqueness import claimants
from ud_proto.directory.attributes import edit_values, put_values
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.mapping.catalog import Catalog
from ud_proto.mapping.identity_fields import ClassField, NamingField
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.standard_classes import classes_to_store, native_class, shown_classes
from ud_proto.mapping.values import read_text, stored_form
from ud_proto.naming import is_keystring
from ud_proto.schema.standard import LOGIN, OBJECT_CLASS
from ud_proto.search.fields import Field, StoredField
from ud_proto.search.membership_fields import MemberUidField
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.store.entry import Entry

# groupOfNames must have a member elsewhere, so tools put one of these in an empty group.
_PLACEHOLDERS: Final = (b"", b"cn=empty-membership-placeholder")
_MAX_CLASS_NAME_BYTES: Final = 4096


class ModificationKind(IntEnum):
    ADD = 0
    DELETE = 1
    REPLACE = 2


@attrs.define
class Modification:
    kind: int
    attribute: str
    values: list[bytes] = attrs.field(repr=False)


def writable_field(catalog: Catalog, name: str) -> Field:
    field = catalog.field(name)
    if field is None:
        raise undefined(name)
    if field.operational:
        advice = ": change the group's member instead" * (field.name == "memberOf")
        raise LdapError(
            Result.CONSTRAINT_VIOLATION, f"{field.name} is derived and read-only{advice}"
        )
    return field


def undefined(name: str) -> LdapError:
    return LdapError(
        Result.UNDEFINED_ATTRIBUTE_TYPE,
        f"this directory has no attribute {name[:100]!r}: define one with that alias (`ud schema`)",
    )


def stored_forms(view: ReadView, field: Field, values: Sequence[bytes]) -> list[str]:
    """Of values that are to be added."""
    if type(field) is StoredField and field.syntax == "string":
        return [read_text(value) for value in values]  # which the write itself checks
    if field.syntax == "reference":
        values = [value for value in values if value not in _PLACEHOLDERS]
    forms = []
    for value in values:
        if (form := _stored_form(view, field, value)) is None:
            raise LdapError(
                Result.CONSTRAINT_VIOLATION, f"{field.name}: no entry is {read_text(value[:500])!r}"
            )
        forms.append(form)
    return forms


def class_names(values: Sequence[bytes]) -> list[str]:
    if sum(map(len, values)) > _MAX_CLASS_NAME_BYTES:
        raise LdapError(Result.ADMIN_LIMIT_EXCEEDED, "an entry's class names take at most 4 KiB")
    names = [read_text(value) for value in values]
    if not all(map(is_keystring, names)):
        raise LdapError(
            Result.INVALID_ATTRIBUTE_SYNTAX, "a class is named by letters, digits and hyphens"
        )
    return names


def _stored_form(view: ReadView, field: Field, value: bytes) -> str | None:
    if not isinstance(field, MemberUidField):
        return stored_form(field, value, view)
    users = claimants(view.store, LOGIN, read_text(value))
    return users[0].id if len(users) == 1 and view.can_read(users[0]) else None


def naming_to_store(
    field: NamingField, rdn_type: str, name: str, values: Sequence[str]
) -> list[str]:
    """The entry's own name shows without being stored."""
    if rdn_type.lower() == field.name:
        return [value for value in values if field.rule.key(value) != field.rule.key(name)]
    return list(values)


def apply_change(
    tx: Transaction, view: ReadView, entry: Entry, field: Field, change: Modification
) -> None:
    if change.kind > ModificationKind.REPLACE:
        raise LdapError(Result.UNWILLING_TO_PERFORM, "a change is an add, a delete or a replace")
    if change.kind == ModificationKind.ADD and not change.values:
        raise LdapError(Result.PROTOCOL_ERROR, f"an add to {field.name} needs a value")
    if isinstance(field, ClassField):
        _change_classes(tx, view, entry, field, change)
    elif field.definition is not None and field.definition.is_reference:
        _change_links(tx, view, entry, field, change)
    else:
        values = stored_forms(view, field, change.values)
        if change.kind != ModificationKind.REPLACE:
            values = _edited(field, shown_values(view, entry, field), change.kind, values)
        show_values(tx, view, entry, field, values)


def shown_values(view: ReadView, entry: Entry, field: Field) -> list[str]:
    # Not the LDAP connection's own view, in which a contested POSIX id could never be removed.
    subject = ReadView.subject(view, entry)
    return list(field.values(subject, view)) if subject else []


def show_values(
    tx: Transaction, view: ReadView, entry: Entry, field: Field, values: Sequence[str]
) -> None:
    """Make these the values of a field that holds no references."""
    if isinstance(field, NamingField):
        addresses = view.addresses
        values = naming_to_store(field, addresses.rdn_type(entry), addresses.name(entry), values)
    if field.definition is not None:
        put_values(tx, entry, field.definition.name, [Value(value) for value in values])
    elif values:
        raise undefined(field.name)


def _edited(field: Field, held: list[str], kind: int, values: Sequence[str]) -> list[str]:
    key = field.rule.key
    held_keys, keys = set(map(key, held)), set(map(key, values))
    if kind == ModificationKind.ADD:
        if not keys.isdisjoint(held_keys):
            raise _exists(field)
        return [*held, *values]
    if not held or not keys <= held_keys:
        raise _absent(field)
    return [value for value in held if keys and key(value) not in keys]


def _change_classes(
    tx: Transaction, view: ReadView, entry: Entry, field: ClassField, change: Modification
) -> None:
    """Some classes follow from other attributes, so adding or deleting one twice is no error."""
    native = view.store.schema.classes[entry.class_id].name
    classes = class_names(change.values)
    if change.kind != ModificationKind.REPLACE:
        held = shown_classes(native, tuple(entry.values(view.ids[OBJECT_CLASS])), ())
        dropped = {name.lower() for name in classes or held}
        kept = [name for name in held if name.lower() not in dropped]
        classes = [*held, *classes] if change.kind == ModificationKind.ADD else kept
    if not classes or (native not in classes and native_class(classes) not in (native, None)):
        raise LdapError(Result.OBJECT_CLASS_MODS_PROHIBITED, f"this entry is a {native} for good")
    show_values(tx, view, entry, field, classes_to_store(native, classes))


def _change_links(
    tx: Transaction, view: ReadView, entry: Entry, field: Field, change: Modification
) -> None:
    """Only what LDAP shows is touched. So a client that reads a group and writes it back keeps
    each expiry, and the members that are deleted or hidden from it."""
    assert field.definition is not None
    name, subject = field.definition.name, Subject(entry, True, {})
    link, by_login = (field.member, True) if isinstance(field, MemberUidField) else (field, False)
    if change.kind == ModificationKind.DELETE and change.values:
        guids = [
            _stored_form(view, field, value) or ""
            for value in change.values
            if value not in _PLACEHOLDERS
        ]
    else:
        guids = stored_forms(view, field, change.values)
    shown = {guid for guid in guids if link.holds_any({guid}, view)(subject)}
    add, remove, refusal = [guid for guid in guids if guid not in shown], [], None
    if change.kind == ModificationKind.ADD:
        # Tools that keep both add a user to member and to memberUid.
        refusal = _exists(field) if shown and not by_login else None
    elif change.kind == ModificationKind.DELETE and change.values:
        add, remove, refusal = [], sorted(shown), _absent(field) if add and not by_login else None
    else:
        remove = [guid for guid in link.values(subject, view) if guid not in shown]
        if by_login:
            remove = [g for g in remove if view.store.entries[g].values(view.ids[LOGIN])]
        refusal = _absent(field) if change.kind == ModificationKind.DELETE and not remove else None
    if add and field.single_valued and not any(link.values(subject, view)):
        put_values(tx, entry, name, [Value(guid) for guid in add])  # over a dangling one
    else:
        edit_values(tx, entry, name, [Value(guid) for guid in add], remove)
    if refusal:  # after the write, whose refusal for lack of rights comes first
        raise refusal


def _exists(field: Field) -> LdapError:
    return LdapError(Result.ATTRIBUTE_OR_VALUE_EXISTS, f"{field.name} already has this value")


def _absent(field: Field) -> LdapError:
    return LdapError(Result.NO_SUCH_ATTRIBUTE, f"{field.name} has no such value")
