"""From an LDAP modify DN, to the writes that make the entry show it."""

from collections.abc import Sequence

from ud_proto.directory import placement
from ud_proto.directory.attributes import put_values
from ud_proto.directory.lookup import writable_class
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.mapping.catalog import catalog_of
from ud_proto.mapping.identity_fields import NamingField
from ud_proto.mapping.modifications import show_values, shown_values, write_field
from ud_proto.mapping.shape import rdn_type_to_store, rename_edits, type_after_rename
from ud_proto.naming import Rdn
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
    """The old value stays only where the attribute can hold it beside the new one."""
    class_ = writable_class(view.store, entry)
    old = Rdn(view.addresses.rdn_type(entry), view.addresses.name(entry))
    new = new._replace(type=type_after_rename(old.type, new.type))
    stored_type = rdn_type_to_store(new.type, class_.dn_prefix)
    if not class_.surface.issuperset(view.ids[name] for name in stored_type):
        new = new._replace(type=old.type)
    renamed = _values_after(view, entry, old, new, delete_old_rdn) if new != old else {}
    placement.move(tx, entry, None if new.value == old.value else new.value, parent)
    if new.type != old.type:
        for name, texts in stored_type.items():
            put_values(tx, entry, name, [Value(text) for text in texts])
    for field, values in renamed.items():
        guid = field.definition.id if field.definition else ""
        if guid in class_.surface or entry.values(guid):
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
                keys = set(map(field.rule.key, given))
                held = after[field] if field in after else shown_values(view, entry, field)
                after[field] = [value for value in held if field.rule.key(value) not in keys]
                if operation == "add" and given and field is target:
                    after[field] = given if field.single_valued else [*after[field], *given]
    return after
