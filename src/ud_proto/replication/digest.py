"""A hash of the live directory that is equal on two nodes exactly when their objects are."""

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Final

from msgspec import msgpack

from ud_proto.directory.entry import Entry, Stage
from ud_proto.directory.store import Store
from ud_proto.merge import Atom

_BYTES: Final = 16
# About 10 ms of hashing.
_ATOMS_PER_SLICE: Final = 10_000

_pack = msgpack.Encoder(order="sorted").encode


def show(digest: int) -> str:
    return digest.to_bytes(_BYTES).hex()


class Digests:
    """A store's companion: each live object's hash, made again only after the object changes.

    Hashes combine by XOR, so the digest of any set of objects is independent of their order.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self.objects: dict[str, int] = {}  # complete only once ``advance`` has said so
        self._total = 0
        self._stale = dict(store.entries)
        self._work: Iterator[None] | None = None
        store.observers.append(self._note_change)

    def advance(self) -> bool:
        """Do one slice of the hashing that is left. Returns whether that was all of it."""
        self._work = self._work or self._refresh()
        for _ in self._work:
            return False
        self._work = None
        return True

    def digest(self) -> str:
        while not self.advance():
            pass
        return show(self._total)

    def _note_change(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        self._stale[entry.id] = entry

    def _refresh(self) -> Iterator[None]:
        hashed = 0
        while self._stale:
            guid, entry = self._stale.popitem()
            digest = 0
            if entry.stage is Stage.ALIVE:
                facts = [atom for atom in entry.atoms() if atom.value is not None]
                # An object that changes between two slices is stale again, and is done over.
                for start in range(0, len(facts), _ATOMS_PER_SLICE):
                    part = facts[start : start + _ATOMS_PER_SLICE]
                    digest ^= _hash_atoms(entry, part)
                    if (hashed := hashed + len(part)) >= _ATOMS_PER_SLICE:
                        hashed = 0
                        yield
            self._total ^= self.objects.pop(guid, 0) ^ digest
            if digest:
                self.objects[guid] = digest


def _hash_atoms(entry: Entry, atoms: list[Atom]) -> int:
    digest, header = 0, _pack((entry.id, entry.class_id, entry.system))
    for a in atoms:
        fact = _pack((a.attribute, a.key, a.value, a.meta, a.version, a.at_us, a.origin))
        digest ^= int.from_bytes(blake2b(header + fact, digest_size=_BYTES).digest())
    return digest
