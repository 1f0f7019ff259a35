"""Who names each object, so that nothing has to scan for the holders of a reference."""

from collections.abc import Collection, Iterator

from ud_proto.merge import Atom
from ud_proto.store.entry import Entry
from ud_proto.store.multimap import MultiMap

Holder = tuple[Entry, str]
"""An entry, in any stage, and the attribute in which it holds the reference."""

_GUID_CHARS = 36


class BackReferences:
    def __init__(self) -> None:
        self.present: MultiMap[str, Holder] = MultiMap()
        # Absence keys and metadata, which only a shred cares about.
        self.residue: MultiMap[str, tuple[Entry, str, str | None]] = MultiMap()
        # How many references with metadata each entry holds. No other entry's can expire.
        self.with_metadata: dict[Entry, int] = {}

    def holders(self, target: str) -> Collection[Holder]:
        return self.present.get(target)

    def atoms_naming(self, target: str) -> Iterator[tuple[Entry, Atom]]:
        """Every atom with this GUID as its reference, its absence key or in its metadata."""
        for entry, attribute in self.present.get(target):
            slots = entry.references(attribute)
            yield entry, slots.get(target) or slots[None]
        for entry, attribute, key in self.residue.get(target):
            yield entry, entry.references(attribute)[key]

    def update(self, entry: Entry, removed: Collection[Atom], added: Collection[Atom]) -> None:
        for atom in removed:
            if atom.is_reference and atom.value is not None:
                self.present.discard(atom.value, (entry, atom.attribute))
                if atom.meta:
                    self._count_metadata(entry, -1)
            for guid in _residue(atom):
                self.residue.discard(guid, (entry, atom.attribute, atom.key))
        holder = (entry, "")
        for atom in added:
            if atom.is_reference and atom.value is not None:
                if holder[1] != atom.attribute:
                    holder = (entry, atom.attribute)  # one tuple for all of a group's members
                self.present.add(atom.value, holder)
                if atom.meta:
                    self._count_metadata(entry, 1)
            for guid in _residue(atom):
                self.residue.add(guid, (entry, atom.attribute, atom.key))

    def _count_metadata(self, entry: Entry, change: int) -> None:
        if count := self.with_metadata.pop(entry, 0) + change:
            self.with_metadata[entry] = count


def _residue(atom: Atom) -> Collection[str]:
    if atom.meta:
        return [v for values in atom.meta.values() for v in values if len(v) == _GUID_CHARS]
    return (atom.key,) if atom.is_reference and atom.value is None and atom.key else ()
