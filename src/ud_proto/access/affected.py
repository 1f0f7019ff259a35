"""Which objects of a large subtree could stand in the way of a delegate's move.

Few objects bear on anyone's rights. So the search starts from those, and not from the subtree.
"""

from collections.abc import Iterator, Sequence
from typing import Final

from ud_proto.access.effective_grants import FOREVER_US, lasts_until
from ud_proto.access.principals import is_organisation
from ud_proto.access.rights import Rights
from ud_proto.access.work_meter import charge
from ud_proto.merge import Atom
from ud_proto.schema.levels import Level
from ud_proto.schema.policies import GRANT_LEVELS
from ud_proto.schema.standard import HANDLE, OPENED_TO
from ud_proto.store.entry import ALIVE, Entry
from ud_proto.store.store import Store

_SMALL_SUBTREE: Final = 200


class _RightsBearers:
    """Derived from a store: the entries that hold grants, openings or machine keys, the
    organisations, and some that once did or were."""

    def __init__(self, store: Store) -> None:
        ids = store.ids
        self._attributes = {ids[name] for name in (*GRANT_LEVELS, OPENED_TO, "machineKey")}
        self._handle, self._group = ids[HANDLE], ids["group"]
        key, linked = ids["machineKey"], store.with_absences.values()
        self.entries = {e: None for e in store.entries.values() if key in e.shape.attributes}
        self.entries |= {e: None for e in linked if self._attributes & e.loose_attributes().keys()}
        groups = store.instances.get(self._group, {}).values()
        self.entries |= {group: None for group in groups if is_organisation(store, group)}
        store.observers.append(self._observe)

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        for atom in added:
            if atom.attribute in self._attributes or (
                atom.attribute == self._handle and entry.class_id == self._group
            ):
                self.entries[entry] = None
        if not (added or entry.packed_usns or entry.has_loose):  # it has been purged
            self.entries.pop(entry, None)


def at_stake(rights: Rights, top: Entry) -> list[Entry]:
    """Those of a live subtree that ``check_affected`` could refuse, and maybe the others too."""
    tree = rights.store.tree
    size = tree.size(top)
    if size > _SMALL_SUBTREE:
        suspects: dict[Entry, None] = {}
        for count, entry in enumerate(_suspects(rights)):
            if count > size:
                break
            suspects[entry] = None
        else:
            charge(rights.store, len(suspects))
            return [e for e in suspects if e.stage is ALIVE and tree.is_within(e, top.id)]
    return tree.subtree(top)


def _suspects(rights: Rights) -> Iterator[Entry]:
    """Machines, holders of grants, and all who have something that the caller lacks."""
    store = rights.store
    yield from store.instances.get(store.ids["computer"], {}).values()
    privileged: list[str] = []
    for entry in store.derived(_RightsBearers).entries:
        yield entry
        privileged += _outranking(rights, entry)
    seen = set()
    for guid in privileged:
        if guid not in seen and (principal := store.alive(guid)):
            seen.add(guid)
            yield principal
            privileged += filter(None, principal.references(store.ids["member"]))


def _outranking(rights: Rights, entry: Entry) -> Iterator[str]:
    """The principals to which the entry gives more, or for longer, than the caller has."""
    store = rights.store
    for name, level in GRANT_LEVELS.items():
        for atom in entry.references(store.ids[name]).values():
            if atom.value and not rights.holds(level, entry, lasts_until(store, atom)):
                yield atom.value
    for atom in entry.references(store.ids[OPENED_TO]).values():
        if atom.value and rights.openings.get(entry.id, 0) < lasts_until(store, atom):
            yield atom.value
    if (
        is_organisation(store, entry)
        and rights.memberships.get(entry.id, 0) < FOREVER_US
        and not rights.holds(Level.ADMIN, entry, FOREVER_US)
    ):
        yield entry.id
