"""The machines of a domain, as the fabric needs to know them."""

from collections.abc import Sequence

from attrs import frozen

from ud_proto.directory.own_machine import is_enrolled
from ud_proto.gip.keys import parse_key
from ud_proto.merge import Atom
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store


@frozen
class Machine:
    """``keys`` is newest first. A machine with no address can only dial out."""

    guid: str
    name: str
    addresses: tuple[str, ...]
    keys: tuple[bytes, ...]


def read_machine(store: Store, entry: Entry) -> Machine:
    atoms = sorted(entry.slots(store.ids["machineKey"]).values(), key=lambda atom: -atom.at_us)
    return Machine(
        entry.id,
        entry.name,
        tuple(sorted(entry.values(store.ids["networkAddress"]))),
        tuple(parse_key(atom.value) for atom in atoms if atom.value),
    )


class MachineWatch:
    """Follows the live ``computer`` objects that have a key, however many have none."""

    def __init__(self, store: Store) -> None:
        self.changed = True
        self._store = store
        self._computer = store.ids["computer"]
        self._machines: dict[str, Machine] = {}
        for entry in store.instances.get(self._computer, {}).values():
            self._observe(entry, (), ())
        store.observers.watch(self._observe, classes=[self._computer])

    def take(self) -> list[Machine]:
        self.changed = False
        return list(self._machines.values())

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        if entry.class_id != self._computer:
            return
        if is_enrolled(self._store, entry):
            self._machines[entry.id] = read_machine(self._store, entry)
            self.changed = True
        elif self._machines.pop(entry.id, None):
            self.changed = True
