"""From an LDAP modify DN, to the writes that make the entry show it."""

from collections.abc import Sequence

from ud_proto.directory import placement
from ud_proto.directory.attributes import put_values
from ud_proto.directory.lookup import writable_class
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.errors import SingleValued
from ud_proto.mapping.catalog import catalog_of
from ud_proto.mapping.field_values import stored_forms
from ud_proto.mapping.identity_fields import NamingField
from ud_proto.mapping.lookup import check_type_kept, name_for
from ud_proto.mapping.modifications import cannot_hold_rdn, show_values, shown_values, write_field
from ud_proto.mapping.shape import (
    exact_rdn_to_store,
    rdn_type_to_store,
    rename_edits,
    type_after_rename,
)
from ud_proto.mapping.values import to_bytes
from ud_proto.naming import Rdn
from ud_proto.schema.standard import EXACT_RDN, RDN_TYPE
from ud_proto.search.fields import Field, StoredField
from ud_proto.search.read_view import ReadView
from ud_proto.store.entry import Entry


def rename(
    tx: Transaction,
    view: ReadView,
    entry: Entry,
    new: Rdn,
    parent: Entry | None,
    delete_old_rdn: bool,
) -> None:
    class_, addresses = writable_class(view.store, entry), view.addresses
    old = addresses.rdn(entry)
    stored_type = rdn_type_to_store(new.type, class_.dn_prefix)
    may_store = view.ids[RDN_TYPE] in class_.surface
    check_type_kept(
        new.type, addresses.claims.type_of(entry, stored_type[RDN_TYPE] if may_store else None)
    )
    new = new._replace(type=type_after_rename(old.type, new.type) if may_store else old.type)
    parent_id = parent.id if parent else view.store.tree.parent_id(entry) or ""
    name = name_for(view, parent_id, new, entry)
    exact = exact_rdn_to_store(new, name)
    renamed = _values_after(view, entry, old, new, delete_old_rdn) if new != old else {}
    placement.move(tx, entry, None if name == view.store.tree.name(entry) else name, parent)
    if exact and view.ids[EXACT_RDN] not in class_.surface:
        raise cannot_hold_rdn(class_.name)
    if exact or entry.values(view.ids[EXACT_RDN]):
        put_values(tx, entry, EXACT_RDN, [Value(text) for text in exact])
    if new.type != old.type:
        for attribute, texts in stored_type.items():
            put_values(tx, entry, attribute, [Value(text) for text in texts])
    for field, values in renamed.items():
        if field.single_valued and len(values) > 1:
            raise SingleValued(
                f"{field.name} takes one value, so the old one cannot stay beside the new: "
                "rename with deleteoldrdn: 1 (ldapmodrdn -r)"
            )
        guid = field.definition.id if field.definition else ""
        if guid in class_.surface or not view.can_see(guid, entry) or entry.values(guid):
            show_values(tx, view, entry, field, values)


def _values_after(
    view: ReadView, entry: Entry, old: Rdn, new: Rdn, delete_old_rdn: bool
) -> dict[Field, Sequence[str]]:
    catalog = catalog_of(view.store.schema)
    after: dict[Field, Sequence[str]] = {}
    for operation, name, given in rename_edits(old, new, delete_old_rdn):
        fields = catalog.meanings(name)
        target = write_field(view, entry, fields) if fields else None
        for field in fields:
            if isinstance(field, StoredField | NamingField) and field.definition is not None:
                forms = stored_forms(view, field, [to_bytes(value) for value in given])
                keys = set(map(field.rule.key, forms))
                held = after[field] if field in after else shown_values(view, entry, field)
                after[field] = [value for value in held if field.rule.key(value) not in keys]
                if operation == "add" and given and field is target:
                    after[field] = [*after[field], *forms]
    return after
