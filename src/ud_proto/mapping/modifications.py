"""From a change to an LDAP attribute, to the writes that make the entry show it."""

from collections.abc import Container, Sequence
from contextlib import suppress
from functools import partial
from typing import Final

from msgspec.structs import replace

from ud_proto.access.work_meter import Allowance
from ud_proto.directory.attributes import edit_values, put_values
from ud_proto.directory.surface import attached_facets
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.errors import SingleValued
from ud_proto.mapping.account_changes import change_account, set_account
from ud_proto.mapping.catalog import Catalog, catalog_of
from ud_proto.mapping.field_values import (
    check_distinct,
    is_text,
    stored_form,
    stored_forms,
)
from ud_proto.mapping.identity_fields import ClassField, NamingField
from ud_proto.mapping.link_changes import change_links, change_logins
from ud_proto.mapping.names import write_target
from ud_proto.mapping.net_changes import (
    ADD,
    DELETE,
    INCREMENT,
    REPLACE,
    Modification,
    absent,
    exists,
    net_change,
)
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.stand_ins import AccountStateField, StandIn
from ud_proto.mapping.standard_classes import (
    MARKS,
    classes_to_store,
    native_class,
    shown_classes,
    with_superiors,
)
from ud_proto.mapping.values import read_text
from ud_proto.naming import is_keystring
from ud_proto.schema.model import Schema
from ud_proto.search.fields import Field
from ud_proto.search.membership_fields import MemberUidField
from ud_proto.search.read_view import ReadView
from ud_proto.store.entry import Entry

_MAX_CLASS_NAME_BYTES: Final = 4096


def writable_fields(catalog: Catalog, name: str) -> tuple[Field, ...]:
    """One, or two for a shared name."""
    if (fields := catalog.writable.get(name.lower())) is None:
        fields = tuple(_writable_meanings(catalog, name))
        if ";" not in name:  # options can be spelled in endless ways
            catalog.writable[name.lower()] = fields
    return fields


def _writable_meanings(catalog: Catalog, name: str) -> Sequence[Field]:
    if not (fields := catalog.meanings(name)):
        raise undefined(name)
    if isinstance(fields[-1], AccountStateField):
        return fields[-1:]
    field = fields[0]
    if field.operational:
        advice = ": change the group's member instead" * (field.name == "memberOf")
        raise LdapError(
            Result.CONSTRAINT_VIOLATION, f"{field.name} is derived and read-only{advice}"
        )
    return fields[:-1] if isinstance(fields[-1], StandIn) else fields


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


def cannot_hold_rdn(class_: str) -> LdapError:
    return LdapError(
        Result.NAMING_VIOLATION, f"the RDN of a {class_} is one value that is legal as a name"
    )


def class_names(schema: Schema, values: Sequence[bytes]) -> list[str]:
    if sum(map(len, values)) > _MAX_CLASS_NAME_BYTES:
        raise LdapError(Result.ADMIN_LIMIT_EXCEEDED, "an entry's class names take at most 4 KiB")
    names = with_superiors(map(read_text, values), schema.ldap_classes)
    if not all(map(is_keystring, names)):
        raise LdapError(
            Result.INVALID_ATTRIBUTE_SYNTAX, "a class is named by letters, digits and hyphens"
        )
    return names


def apply_changes(
    tx: Transaction, view: ReadView, entry: Entry, changes: Sequence[Modification]
) -> None:
    catalog = catalog_of(view.store.schema)
    naming = view.addresses.rdn_pairs(entry)
    if len(changes) == len(naming) == 1 and changes[0].kind == REPLACE:
        # The commonest modify: no rule below bears on one text that does not name the entry.
        fields, values = writable_fields(catalog, changes[0].attribute), changes[0].values
        first = fields[0]
        if (
            len(fields) == len(values) == 1
            and is_text(first)
            and catalog.field(naming[0][0]) is not first
        ):
            put_values(tx, entry, first.name, [Value(read_text(values[0]))])
            return
    runs: list[tuple[tuple[Field, ...], list[Modification]]] = []
    by_fields: dict[tuple[Field, ...], list[Modification]] = {}
    for change in changes:
        fields, kind = writable_fields(catalog, change.attribute), change.kind
        if kind > INCREMENT:
            raise LdapError(
                Result.PROTOCOL_ERROR, "a change is an add, a delete, a replace or an increment"
            )
        if kind == ADD and not change.values:
            raise LdapError(Result.PROTOCOL_ERROR, f"an add to {fields[0].name} needs a value")
        # No rule spans a set of links, and it may be too large to read: its changes stay apart.
        if _is_link_set(fields[0]) and kind != INCREMENT:
            runs.append((fields, [change]))
        elif fields in by_fields:
            by_fields[fields].append(change)
        else:
            runs.append((fields, by_fields.setdefault(fields, [change])))
    account: dict[str, list[str]] = {}
    allowance = Allowance(tx.limits) if len(runs) > 1 else None
    for fields, run in runs:
        if allowance:
            allowance.check()
        first = fields[0]
        if isinstance(first, AccountStateField):
            if (meant := change_account(tx, view, entry, first, run)) is not None:
                account.setdefault(first.state.attribute, []).extend(meant)
        elif isinstance(first, ClassField):
            _change_classes(tx, view, entry, first, run)
        else:
            change = net_change(view, entry, fields, run)
            for type_, value in naming:
                if catalog.field(type_) is first:
                    _check_keeps_name(view, entry, fields, value, change)
            if len(fields) == 1:
                _change(tx, view, entry, first, change)
            else:
                _change_shared(tx, view, entry, fields, change)
    if account:
        set_account(tx, entry, account)


def _is_link_set(field: Field) -> bool:
    definition = field.definition
    return definition is not None and definition.is_reference and not definition.single_valued


def _check_keeps_name(
    view: ReadView, entry: Entry, naming: Sequence[Field], value: str, change: Modification
) -> None:
    key = naming[0].rule.key
    name = key(value)
    had = any(name in map(key, shown_values(view, entry, field)) for field in naming)
    listed = name in (key(read_text(one)) for one in change.values)
    if change.kind == DELETE:
        has = bool(change.values) and not listed
    else:
        has = listed or change.kind == ADD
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
    if change.kind == DELETE:
        if not holding or set(change.values).difference(*found.values()):
            _change(tx, view, entry, target, Modification(REPLACE, "", []))
            raise absent(target)  # after a write, whose refusal for lack of rights comes first
        for field in holding:
            if found[field] or not change.values:
                _change(tx, view, entry, field, replace(change, values=found[field]))
        return
    others = [field for field in holding if field is not target]
    if change.kind == ADD:
        _change(tx, view, entry, target, change)
        if any(found[field] for field in others):
            raise exists(target)
        if others and all(field.single_valued for field in fields):
            raise SingleValued(f"{change.attribute} takes one value, and already has another")
        return
    # A client that writes back what it read moves nothing, so each value stays where programs
    # that use the wire names expect it.
    staying = {value for field in others for value in found[field]}.difference(
        found.get(target, ())
    )
    for field in others:
        _change(tx, view, entry, field, replace(change, values=found[field]))
    rest = [value for value in change.values if value not in staying]
    _change(tx, view, entry, target, replace(change, values=rest))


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
    if isinstance(field, MemberUidField):
        change_logins(tx, view, entry, field, change)
    elif field.definition is not None and field.definition.is_reference:
        change_links(tx, view, entry, field, change)
    else:
        values = stored_forms(view, field, change.values)
        if change.kind != DELETE and len(values) > 1:
            check_distinct(field, values)
        if change.kind == REPLACE:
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
        if kind == ADD:
            edit_values(tx, entry, name, add=[Value(text) for text in texts])
        elif values:
            # LDAP calls more spellings equal than the store does.
            spellings = {field.rule.key(value): value for value in held}
            stored = [spellings.get(field.rule.key(text), text) for text in texts]
            edit_values(tx, entry, name, remove=stored)
        else:
            put_values(tx, entry, name, [])

    try:
        _edited(field, held, kind, values)
    except LdapError as refusal:
        keys, adding = set(map(field.rule.key, held)), kind == ADD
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
        class_, name = view.store.schema.classes[entry.class_id].name, view.store.tree.name(entry)
        values = field.to_store(class_, view.addresses.rdn(entry), name, values)
    if field.definition is not None:
        put_values(tx, entry, field.definition.name, [*map(Value, values)])
    elif values:
        raise undefined(field.name)


def _edited(field: Field, held: list[str], kind: int, values: Sequence[str]) -> list[str]:
    key = field.rule.key
    held_keys, keys = set(map(key, held)), set(map(key, values))
    if kind == ADD:
        if not keys.isdisjoint(held_keys):
            raise exists(field)
        return [*held, *values]
    if not held or not keys <= held_keys:
        raise absent(field)
    return [value for value in held if keys and key(value) not in keys]


def _change_classes(
    tx: Transaction,
    view: ReadView,
    entry: Entry,
    field: ClassField,
    changes: Sequence[Modification],
) -> None:
    """Some classes follow from other attributes, so adding or deleting one twice is no error."""
    native = view.store.schema.classes[entry.class_id].name
    stored = entry.values(field.definition.id) if field.definition else ()
    classes = [*shown_classes(native, tuple(stored), ())]
    for change in changes:
        given = class_names(view.store.schema, change.values)
        if change.kind == DELETE:
            # Without the superiors that a site's class brings.
            named = [class_names(view.store.schema, [value])[0] for value in change.values]
            dropped = {name.lower() for name in named or classes}
            classes = [name for name in classes if name.lower() not in dropped]
        elif change.kind == INCREMENT:
            raise LdapError(Result.CONSTRAINT_VIOLATION, "objectClass does not hold integers")
        else:
            classes = [*classes, *given] if change.kind == ADD else given
    if not classes or (native not in classes and native_class(classes) not in (native, None)):
        raise LdapError(Result.OBJECT_CLASS_MODS_PROHIBITED, f"this entry is a {native} for good")
    marked = tuple(
        mark
        for name, mark in MARKS.get(native, ())
        if view.can_see(view.ids[name], entry) and entry.values(view.ids[name])
    )
    show_values(tx, view, entry, field, classes_to_store(native, classes, marked))
