"""Knowing when rights have to be worked out again, which most writes give no cause for."""

from collections.abc import Sequence
from typing import Final

from ud_proto.merge import EXISTENCE, STRUCTURAL, Atom
from ud_proto.schema.policies import attributes_where
from ud_proto.store.entry import ALIVE, Entry
from ud_proto.store.store import Store

_BEARING: Final = attributes_where(
    lambda policy: policy.bears_on_rights or policy.secret or policy.grants or policy.ends_sign_ins
)


class Epoch:
    """Derived from a store. ``number`` rises with any change that bears on anybody's rights."""

    def __init__(self, store: Store) -> None:
        self.number = 0
        self._bearing = STRUCTURAL.union(store.ids[name] for name in _BEARING) - store.unaudited
        self._definition_class = store.ids["attributeDefinition"]
        store.observers.watch(self._observe, self._bearing, [self._definition_class])

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        if entry.class_id == self._definition_class:
            self.number += 1  # it may be hidden
            return
        is_newborn = not removed and bool(added) and added[0].attribute == EXISTENCE
        if is_newborn and entry.stage is ALIVE and not entry.has_loose:
            return  # it has no members and no grants, and nobody has signed in as it
        for atom in (*removed, *added):
            if atom.attribute in self._bearing:
                self.number += 1
                return
