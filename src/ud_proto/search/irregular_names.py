"""Finding a child by LDAP's comparison of names, which calls more of them equal than ours does."""

from collections.abc import Sequence

from ud_proto.merge import STRUCTURAL, Atom
from ud_proto.naming import fold
from ud_proto.naming.preparation import caseless_key, may_change
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store


class IrregularNames:
    """Nearly every name is its own LDAP key. The others, such as ``Ann  Lee``, are kept here,
    for each container from the first look-up that misses in it."""

    def __init__(self, store: Store) -> None:
        self._tree = store.tree
        self._by_parent: dict[str, dict[str, set[str]]] = {}  # folded names by key, some stale
        store.observers.watch(self._observe, STRUCTURAL)

    def child(self, parent_id: str, name: str) -> Entry | None:
        tree = self._tree
        key = caseless_key(name)
        for spelling in (name, key) if key != name else (name,):
            if found := tree.child(parent_id, spelling):
                return found
        for spelling in sorted(self._of(parent_id).get(key, ())):
            if found := tree.child(parent_id, spelling):
                return found
        return None

    def _of(self, parent_id: str) -> dict[str, set[str]]:
        if parent_id not in self._by_parent and (
            children := self._tree.children_by_name(parent_id)
        ):
            self._by_parent[parent_id] = {}
            for folded in filter(may_change, children):
                self._note(parent_id, folded)
        return self._by_parent.get(parent_id, {})

    def _note(self, parent_id: str, folded: str) -> None:
        if fold(key := caseless_key(folded)) != folded:
            self._by_parent[parent_id].setdefault(key, set()).add(folded)

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        if entry.parent in self._by_parent and may_change(folded := fold(entry.name)):
            self._note(entry.parent, folded)
