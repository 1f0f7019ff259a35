"""Keeping ``shadowLastChange`` in step with the password, for hosts that age passwords by it."""

from typing import Final

from ud_proto.clock import US_PER_DAY
from ud_proto.directory.transaction import Transaction
from ud_proto.schema.standard import OBJECT_CLASS, SHADOW_LAST_CHANGE
from ud_proto.store.entry import Entry

_NAME: Final = "shadowLastChange"


def note_password_change(tx: Transaction, entry: Entry) -> None:
    """Each attribute of that name that the entry holds follows, unless it was set just now."""
    store = tx.store
    named = [
        (one, entry.slots(one.id))
        for one in store.schema.attributes.values()
        if one.ldap_type and one.ldap_type.name == _NAME
    ]
    holding = [(one, slots) for one, slots in named if entry.values(one.id)]
    if not holding and "shadowaccount" in map(str.lower, entry.values(store.ids[OBJECT_CLASS])):
        holding = [(one, slots) for one, slots in named if one.name == SHADOW_LAST_CHANGE]
    today = str(tx.at_us // US_PER_DAY)
    for definition, slots in holding:
        if all(atom.at_us != tx.at_us for atom in slots.values()):
            key = definition.set_key(today)
            atoms = [
                tx.value_atom(definition, other, None, None, atom)
                for other, atom in slots.items()
                if other != key and atom.value is not None
            ]
            tx.write(entry, [*atoms, tx.value_atom(definition, key, today, None, slots.get(key))])
