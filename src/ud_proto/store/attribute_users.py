"""Who uses each attribute, so that deleting a definition does not read the whole directory."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ud_proto.merge import STRUCTURAL, Atom
from ud_proto.steps import finish
from ud_proto.store.entry import Entry
from ud_proto.store.lazy_index import LazyIndex

if TYPE_CHECKING:
    from ud_proto.store.store import Store


class AttributeUsers(LazyIndex):
    """Derived from a store. It leaves out the built-in attributes, which are most of all atoms."""

    def __init__(self, store: "Store") -> None:
        super().__init__(store)
        self._entries = store.entries
        definitions = store.instances.get(store.ids["attributeDefinition"], {}).values()
        self._unlisted = STRUCTURAL | {entry.id for entry in definitions if entry.system}
        self._users: dict[str, dict[str, None]] = {}
        store.observers.append(self._observe)

    def of(self, attribute: str) -> list[Entry]:
        """Every entry with an atom or a meta key of this attribute, and maybe some that had one.

        The first call builds the index in one go, unless ``build`` ran before.
        """
        if attribute in self._unlisted:
            needle = attribute.encode()
            return [entry for entry in self._entries.values() if entry.may_mention(needle)]
        finish(self.build())
        return [*filter(None, map(self._entries.get, self._users.get(attribute, ())))]

    def _take(self, entry: Entry) -> None:
        for guid in self._listed(entry.atoms()):
            self._users.setdefault(guid, {})[entry.id] = None

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        for guid in self._listed(removed):
            if not entry.may_mention(guid.encode()):
                self._users.get(guid, {}).pop(entry.id, None)
        for guid in self._listed(added):
            self._users.setdefault(guid, {})[entry.id] = None

    def _listed(self, atoms: Iterable[Atom]) -> set[str]:
        used = set()
        for atom in atoms:
            used.add(atom.attribute)
            if atom.meta:
                used.update(atom.meta)
        return used - self._unlisted
