"""From a change to an LDAP attribute, to the writes that make the entry show it."""

from collections.abc import Container, Sequence
from contextlib import suppress
from enum import IntEnum
from functools import partial
from typing import Final

import attrs

from ud_proto.access.principals import login_of
from ud_proto.access.work_meter import Allowance
from ud_proto.directory.attributes import edit_values, put_values
from ud_proto.directory.surface import attached_facets
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.errors import SingleValued
from ud_proto.mapping.catalog import Catalog, catalog_of
from ud_proto.mapping.field_values import stored_form, stored_forms, without_placeholders
from ud_proto.mapping.identity_fields import ClassField, NamingField
from ud_proto.mapping.names import write_target
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.standard_classes import MARKS, classes_to_store, native_class, shown_classes
from ud_proto.mapping.values import read_text
from ud_proto.naming import Rdn, is_keystring
from ud_proto.schema.builtin import RevokedBy
from ud_proto.search.fields import Field
from ud_proto.search.membership_fields import MemberUidField
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.store.entry import Entry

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


def writable_fields(catalog: Catalog, name: str) -> Sequence[Field]:
    """One, or two for a shared name."""
    if not (fields := catalog.meanings(name)):
        raise undefined(name)
    field = fields[0]
    if field.operational:
        advice = ": change the group's member instead" * (field.name == "memberOf")
        raise LdapError(
            Result.CONSTRAINT_VIOLATION, f"{field.name} is derived and read-only{advice}"
        )
    return fields


def target_field(fields: Sequence[Field], permitted: Container[str]) -> Field:
    """The one that takes new values."""
    if len(fields) == 1:
        return fields[0]
    target = write_target([field.definition for field in fields if field.definition], permitted)
    return next(field for field in fields if field.definition is target)


def write_field(view: ReadView, entry: Entry, fields: Sequence[Field]) -> Field:
    attached = attached_facets(view.store, entry)
    surface = view.store.schema.classes[entry.class_id].surface
    return target_field(fields, surface.union(*(facet.attributes for facet in attached)))


def undefined(name: str) -> LdapError:
    return LdapError(
        Result.UNDEFINED_ATTRIBUTE_TYPE,
        f"this directory has no attribute {name[:100]!r}: define one with that alias (`ud schema`)",
    )


def class_names(values: Sequence[bytes]) -> list[str]:
    if sum(map(len, values)) > _MAX_CLASS_NAME_BYTES:
        raise LdapError(Result.ADMIN_LIMIT_EXCEEDED, "an entry's class names take at most 4 KiB")
    names = [read_text(value) for value in values]
    if not all(map(is_keystring, names)):
        raise LdapError(
            Result.INVALID_ATTRIBUTE_SYNTAX, "a class is named by letters, digits and hyphens"
        )
    return names


def apply_changes(
    tx: Transaction, view: ReadView, entry: Entry, changes: Sequence[Modification]
) -> None:
    catalog = catalog_of(view.store.schema)
    meant = [(writable_fields(catalog, change.attribute), change) for change in changes]
    naming = catalog.meanings(view.addresses.rdn_type(entry))
    if on_name := [change for fields, change in meant if fields == naming]:
        _check_keeps_name(view, entry, naming, on_name)
    allowance = Allowance(tx.limits)
    for fields, change in meant:
        allowance.check()
        if change.kind > ModificationKind.REPLACE:
            raise LdapError(
                Result.UNWILLING_TO_PERFORM, "a change is an add, a delete or a replace"
            )
        if change.kind == ModificationKind.ADD and not change.values:
            raise LdapError(Result.PROTOCOL_ERROR, f"an add to {fields[0].name} needs a value")
        if len(fields) == 1:
            _change(tx, view, entry, fields[0], change)
        else:
            _change_shared(tx, view, entry, fields, change)


def _check_keeps_name(
    view: ReadView, entry: Entry, naming: Sequence[Field], changes: Sequence[Modification]
) -> None:
    key = naming[0].rule.key
    name = key(view.addresses.name(entry))
    had = has = any(name in map(key, shown_values(view, entry, field)) for field in naming)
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


def _change_shared(
    tx: Transaction, view: ReadView, entry: Entry, fields: Sequence[Field], change: Modification
) -> None:
    """New values go to one field. A value that is taken away goes from each that holds it."""
    target = write_field(view, entry, fields)
    holding = [field for field in fields if shown_values(view, entry, field)]
    found = {field: _among_held(view, entry, field, change.values) for field in holding}
    if change.kind == ModificationKind.DELETE:
        if not holding or set(change.values).difference(*found.values()):
            _change(tx, view, entry, target, Modification(ModificationKind.REPLACE, "", []))
            raise _absent(target)  # after a write, whose refusal for lack of rights comes first
        for field in holding:
            if found[field] or not change.values:
                _change(tx, view, entry, field, attrs.evolve(change, values=found[field]))
        return
    others = [field for field in holding if field is not target]
    if change.kind == ModificationKind.ADD:
        _change(tx, view, entry, target, change)
        if any(found[field] for field in others):
            raise _exists(target)
        if others and all(field.single_valued for field in fields):
            raise SingleValued(f"{change.attribute} takes one value, and already has another")
        return
    # A client that writes back what it read moves nothing, so each value stays where programs
    # that use the wire names expect it.
    staying = {value for field in others for value in found[field]}.difference(
        found.get(target, ())
    )
    for field in others:
        _change(tx, view, entry, field, attrs.evolve(change, values=found[field]))
    rest = [value for value in change.values if value not in staying]
    _change(tx, view, entry, target, attrs.evolve(change, values=rest))


def _among_held(view: ReadView, entry: Entry, field: Field, values: Sequence[bytes]) -> list[bytes]:
    key = field.rule.key
    keys, found = set(map(key, shown_values(view, entry, field))), []
    for value in values:
        with suppress(LdapError):  # it may fit the other field's syntax
            if (form := stored_form(view, field, value)) is not None and key(form) in keys:
                found.append(value)
    return found


def _change(
    tx: Transaction, view: ReadView, entry: Entry, field: Field, change: Modification
) -> None:
    if isinstance(field, ClassField):
        _change_classes(tx, view, entry, field, change)
    elif field.definition is not None and field.definition.is_reference:
        _change_links(tx, view, entry, field, change)
    else:
        values = stored_forms(view, field, change.values)
        if change.kind == ModificationKind.REPLACE:
            show_values(tx, view, entry, field, values)
        elif field.definition is not None and field.definition.policy.revoked_by:
            _edit_access(tx, view, entry, field, change.kind, values)
        else:
            values = _edited(field, shown_values(view, entry, field), change.kind, values)
            show_values(tx, view, entry, field, values)


def _edit_access(
    tx: Transaction, view: ReadView, entry: Entry, field: Field, kind: int, values: Sequence[str]
) -> None:
    """An add or a delete that may take access away, and so counts even if it is nothing new."""
    assert field.definition is not None
    name, held = field.definition.name, shown_values(view, entry, field)

    def write(texts: Sequence[str]) -> None:
        if kind == ModificationKind.ADD:
            edit_values(tx, entry, name, add=[Value(text) for text in texts])
        elif values:
            edit_values(tx, entry, name, remove=texts)
        else:
            put_values(tx, entry, name, [])

    try:
        _edited(field, held, kind, values)
    except LdapError as refusal:
        keys, adding = set(map(field.rule.key, held)), kind == ModificationKind.ADD
        repeated = [value for value in values if (field.rule.key(value) in keys) == adding]
        tx.record_and_refuse(partial(write, repeated), refusal)
    write(values)


def shown_values(view: ReadView, entry: Entry, field: Field) -> list[str]:
    # Not the LDAP connection's own view, in which a contested POSIX id could never be removed.
    subject = ReadView.subject(view, entry)
    return list(field.values(subject, view)) if subject else []


def show_values(
    tx: Transaction, view: ReadView, entry: Entry, field: Field, values: Sequence[str]
) -> None:
    """Make these the values of a field that holds no references."""
    if isinstance(field, NamingField):
        rdn = Rdn(view.addresses.rdn_type(entry), view.addresses.name(entry))
        values = field.to_store(view.store.schema.classes[entry.class_id].name, rdn, values)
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
        stored = entry.values(field.definition.id) if field.definition else ()
        held = shown_classes(native, tuple(stored), ())
        dropped = {name.lower() for name in classes or held}
        kept = [name for name in held if name.lower() not in dropped]
        classes = [*held, *classes] if change.kind == ModificationKind.ADD else kept
    if not classes or (native not in classes and native_class(classes) not in (native, None)):
        raise LdapError(Result.OBJECT_CLASS_MODS_PROHIBITED, f"this entry is a {native} for good")
    marked = tuple(
        mark
        for name, mark in MARKS.get(native, ())
        if view.can_see(view.ids[name], entry) and entry.values(view.ids[name])
    )
    show_values(tx, view, entry, field, classes_to_store(native, classes, marked))


def _change_links(
    tx: Transaction, view: ReadView, entry: Entry, field: Field, change: Modification
) -> None:
    """Only what LDAP shows is touched. So a client that reads a group and writes it back keeps
    each expiry, and the members that are deleted or hidden from it."""
    assert field.definition is not None
    name, subject = field.definition.name, Subject(entry, True, {})
    link, by_login = (field.member, True) if isinstance(field, MemberUidField) else (field, False)
    if change.kind == ModificationKind.DELETE and change.values:
        given = without_placeholders(change.values)
        guids = [stored_form(view, field, value) or "" for value in given]
    else:
        guids = stored_forms(view, field, change.values)
    shown = {guid for guid in guids if link.holds_any({guid}, view)(subject)}
    add, remove, refusal = [guid for guid in guids if guid not in shown], [], None
    revokes = field.definition.policy.revoked_by is RevokedBy.REMOVAL
    if change.kind == ModificationKind.ADD:
        # Tools that keep both add a user to member and to memberUid.
        refusal = _exists(field) if shown and not by_login else None
    elif change.kind == ModificationKind.DELETE and change.values:
        # Those that do not show may be on their way from another node.
        unseen = [guid for guid in add if guid and revokes]
        if add and not by_login:
            tx.record_and_refuse(partial(edit_values, tx, entry, name, (), unseen), _absent(field))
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
            tx.record_and_refuse(partial(edit_values, tx, entry, name, (), unseen), _absent(field))
        remove += unseen
    if add and field.single_valued and not any(link.values(subject, view)):
        put_values(tx, entry, name, [Value(guid) for guid in add])  # over a dangling one
    else:
        edit_values(tx, entry, name, [Value(guid) for guid in add], remove)
    if refusal:  # after the write, whose refusal for lack of rights comes first
        raise refusal


def _removed_before(view: ReadView, entry: Entry, attribute: str, kept: Sequence[str]) -> list[str]:
    absent = {key for key, atom in entry.references(attribute).items() if key and not atom.value}
    return sorted(filter(view.store.alive, absent.difference(kept)))


def _exists(field: Field) -> LdapError:
    return LdapError(Result.ATTRIBUTE_OR_VALUE_EXISTS, f"{field.name} already has this value")


def _absent(field: Field) -> LdapError:
    return LdapError(Result.NO_SUCH_ATTRIBUTE, f"{field.name} has no such value")
