"""A hash of the live directory that is equal on two nodes exactly when their objects are."""

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Final

from msgspec import msgpack

from ud_proto.merge import Atom
from ud_proto.steps import slices
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store

_BYTES: Final = 16
# About 10 ms of hashing.
_ATOMS_PER_SLICE: Final = 5_000

_pack = msgpack.Encoder(order="sorted").encode


def show(digest: int) -> str:
    return digest.to_bytes(_BYTES).hex()


class Digests:
    """Derived from a store: each live object's hash, made again only after the object changes.

    Hashes of atoms combine by XOR, so order does not matter and a second toggle takes one out.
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
        alive, hashed = entry.stage is Stage.ALIVE, entry.id in self.objects
        if not alive and not hashed:
            self._stale.pop(entry.id, None)
        elif alive and hashed and entry.has_loose and entry.id not in self._stale:
            # It may be a huge group, which a steady writer would keep from ever being finished.
            self._toggle(entry, [*removed, *added])
        else:
            self._stale[entry.id] = entry

    def _toggle(self, entry: Entry, atoms: Sequence[Atom]) -> None:
        digest, header = 0, _pack((entry.id, entry.class_id, entry.system))
        for a in atoms:
            if a.value is not None:
                fact = _pack((a.attribute, a.key, a.value, a.meta, a.version, a.at_us, a.origin))
                if a.revocation:
                    fact += _pack(a.revocation)
                digest ^= int.from_bytes(blake2b(header + fact, digest_size=_BYTES).digest())
        self.objects[entry.id] ^= digest
        self._total ^= digest

    def _refresh(self) -> Iterator[None]:
        hashed = 0
        while self._stale:
            guid, entry = self._stale.popitem()
            self._total ^= self.objects.pop(guid, 0)
            if entry.stage is Stage.ALIVE:
                self.objects[guid] = 0
                for atoms in slices(entry.atoms(), _ATOMS_PER_SLICE):
                    self._toggle(entry, atoms)
                    if (hashed := hashed + len(atoms)) >= _ATOMS_PER_SLICE:
                        hashed = 0
                        yield
