"""Writing the values that sign-in keeps on an account. The caller has checked who may."""

from collections.abc import Iterable

from ud_proto.directory.attributes import check_on_surface
from ud_proto.directory.lookup import writable_class
from ud_proto.directory.surface import attached_facets
from ud_proto.directory.transaction import Transaction
from ud_proto.schema.model import AttributeDef
from ud_proto.store.entry import Entry
from ud_proto.store.hardening import digested_removal
from ud_proto.store.store import Store


def account_attribute(store: Store, entry: Entry, name: str) -> AttributeDef:
    """Refuses an entry that is no live account."""
    definition = store.schema.attribute_named(name)
    class_ = writable_class(store, entry)
    check_on_surface(store, class_, attached_facets(store, entry), definition)
    return definition


def write_value(
    tx: Transaction,
    entry: Entry,
    name: str,
    value: str | None,
    key: str | None = None,
    *,
    revokes: bool = False,
) -> None:
    """Even a removal of what is not here is written, since it may be on its way.

    ``revokes`` marks a new value as taking access away from whoever holds the old one.
    """
    definition = account_attribute(tx.store, entry, name)
    previous = entry.atom(definition.id, key) or digested_removal(entry, definition, key)
    atom = tx.value_atom(definition, key, value, None, previous)
    if revokes:
        tx.make_revocation(atom)
    tx.write(entry, [atom])


def held_keys(store: Store, entry: Entry, name: str) -> list[str | None]:
    """The set key of each value, the oldest first."""
    held = (atom for atom in entry.slots(store.ids[name]).values() if atom.value is not None)
    return [atom.key for atom in sorted(held, key=lambda atom: (atom.at_us, atom.key or ""))]


def remove_values(tx: Transaction, entry: Entry, name: str, keys: Iterable[str | None]) -> None:
    definition = account_attribute(tx.store, entry, name)
    held = entry.slots(definition.id)
    tx.write(entry, [tx.value_atom(definition, key, None, None, held.get(key)) for key in keys])
