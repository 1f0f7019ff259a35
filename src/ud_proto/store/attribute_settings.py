"""Which attributes are hidden, and which are self-service."""

from collections.abc import Sequence
from operator import attrgetter
from typing import TYPE_CHECKING

from ud_proto.merge import Atom
from ud_proto.schema.builtin import ORDINARY
from ud_proto.schema.policies import POLICIES
from ud_proto.schema.standard import HIDDEN, SELF_SERVICE
from ud_proto.store.entry import Entry

if TYPE_CHECKING:
    from ud_proto.store.store import Store


class AttributeSettings:
    """Derived from a store: what each definition says, or else its built-in row. Both hold GUIDs.

    It does not go through the compiled schema, so a setting counts from the moment it arrives,
    even on a definition that is incomplete or in quarantine.
    """

    def __init__(self, store: "Store") -> None:
        self._ids = ids = store.ids
        self._definition_class = ids["attributeDefinition"]
        self._policies = {ids[name]: policy for name, policy in POLICIES.items()}
        self.hidden = {guid for guid, policy in self._policies.items() if policy.hidden}
        self.self_service = {guid for guid, policy in self._policies.items() if policy.self_service}
        self._meta_keys: dict[str, list[str]] = {}  # of the attributes that allow any
        needles = ids[HIDDEN].encode(), ids[SELF_SERVICE].encode()
        for entry in store.instances.get(self._definition_class, {}).values():
            if entry.has_loose or any(map(entry.may_mention, needles)):
                self._read(entry)
        store.observers.watch(self._observe, classes=[self._definition_class])

    def with_carriers(self, hidden: set[str]) -> frozenset[str]:
        """A value is shown and written with its metadata, so a hidden key hides the value too."""
        carriers = (guid for guid, keys in self._meta_keys.items() if not hidden.isdisjoint(keys))
        return frozenset(hidden).union(carriers)

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        if entry.class_id == self._definition_class:
            self._read(entry)

    def _read(self, definition: Entry) -> None:
        if keys := definition.values(self._ids["legalMeta"]):
            self._meta_keys[definition.id] = keys
        policy = self._policies.get(definition.id, ORDINARY)
        for members, setting, default in (
            (self.hidden, HIDDEN, policy.hidden),
            (self.self_service, SELF_SERVICE, policy.self_service),
        ):
            value = definition.value(self._ids[setting])
            if default if value is None else value == "true":
                members.add(definition.id)
            else:
                members.discard(definition.id)


def last_shown_atom(store: "Store", entry: Entry, hidden: frozenset[str]) -> Atom | None:
    """Of the entry's latest change that is not hidden. None if that is its latest of all."""
    # What signing in writes is hidden, but is never an entry's latest change.
    if entry.is_all_in_shape() and hidden.intersection(entry.shape.attributes) <= store.unaudited:
        return None  # which spares most entries the unpacking
    return _search_for_last_shown(store, entry, hidden)


def _search_for_last_shown(store: "Store", entry: Entry, hidden: frozenset[str]) -> Atom | None:
    def counts(atom: Atom) -> bool:
        return atom.attribute not in hidden and atom.attribute not in store.unaudited

    if any(map(counts, store.changes.atoms(entry.usn_changed, entry))):
        return None  # which spares a large group the reading of its members
    shown = filter(counts, entry.atoms())
    return max(shown, key=attrgetter("local_usn", "arrived_us"), default=None)
