"""The index that serves prefixes, substrings and ranges."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Final

from ud_proto.errors import InvalidName, SyntaxViolation
from ud_proto.merge import PLACEMENT, Atom, split_placement
from ud_proto.naming import parse_dn
from ud_proto.schema.matching import CASELESS, MatchingRule
from ud_proto.schema.standard import EXACT_RDN
from ud_proto.steps import PAUSE, Steps
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.lazy_index import LazyIndex, NotBuilt
from ud_proto.store.sorted_keys import SortedKeys, Span
from ud_proto.store.store import Store

_RUNS_PER_SLICE: Final = 50
_MAX_NUMBER: Final = 2**63 - 1

Rank = str | int | bytes
"""What a matching rule orders values by."""


def sort_key(rank: Rank) -> str:
    """Text that sorts as ranks do, except that some unequal ranks have the same key."""
    if isinstance(rank, str):
        return rank
    if isinstance(rank, bytes):
        return "x" + rank[:32].hex()
    return f"{max(-_MAX_NUMBER, min(rank, _MAX_NUMBER)) + _MAX_NUMBER:016x}"


def number_of(key: str) -> int:
    """The reverse of ``sort_key``."""
    return int(key, 16) - _MAX_NUMBER


class SortedIndex(LazyIndex):
    """The GUIDs of entries, in any stage, in the order of their keys."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._rows = SortedKeys()
        # Two values can have one key, so rows are counted and no entry may be taken in twice.
        self._taken: set[Entry] | None = set()  # None once it is built

    def build(self) -> Steps[None]:
        yield from super().build()
        while not self._rows.pack(_RUNS_PER_SLICE):
            yield PAUSE
        self._taken = None

    def find(self, span: Span) -> list[Collection[str]] | None:
        """Live views that hold all with a key in the span and maybe more, or None for too many."""
        if self._taken is not None:
            raise NotBuilt(self)
        return self._rows.find(span)

    def is_empty(self) -> bool:
        """False until it is built."""
        return self._taken is None and self._rows.is_empty()

    @property
    def is_exact(self) -> bool:
        """Once it is built, whether ``find`` gives no more than the span holds."""
        return not self._rows.has_unordered

    def follow(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        if self._taken is not None and entry not in self._taken:
            self._take(entry)
            return
        for key in self._keys_of(entry, removed):
            self._rows.remove(key, entry.id)
        for key in self._keys_of(entry, added):
            self._rows.add(key, entry.id)

    def _take(self, entry: Entry) -> None:
        if self._taken is not None and entry not in self._taken:
            self._taken.add(entry)
            for key in self._held_keys(entry):
                self._rows.add(key, entry.id)

    @abstractmethod
    def _keys_of(self, entry: Entry, atoms: Sequence[Atom]) -> Iterable[str]: ...

    @abstractmethod
    def _held_keys(self, entry: Entry) -> Iterable[str]:
        """``_keys_of`` all its atoms, but quicker."""


class SortedValues(SortedIndex):
    """One attribute's values by their rule's order, which for text is that of their keys."""

    def __init__(self, store: Store, attribute: str, rule: MatchingRule) -> None:
        super().__init__(store)
        assert rule.rank is not None
        self.rank, self._attribute = rule.rank, attribute

    def _keys_of(self, entry: Entry, atoms: Sequence[Atom]) -> Iterable[str]:
        return self._keys([atom.value for atom in atoms if atom.attribute == self._attribute])

    def _held_keys(self, entry: Entry) -> Iterable[str]:
        return self._keys(entry.values(self._attribute))

    def _keys(self, values: Iterable[str | None]) -> list[str]:
        keys = []
        for value in values:
            try:
                if value is not None:
                    keys.append(sort_key(self.rank(value)))
            except SyntaxViolation:
                continue  # it has no place in the order, so no range holds it
        return keys


class SortedNames(SortedIndex):
    """Stored names, and the values of the RDNs that LDAP may show in their place."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._exact_id = store.ids[EXACT_RDN]

    def _keys_of(self, entry: Entry, atoms: Sequence[Atom]) -> Iterable[str]:
        for atom in atoms:
            if atom.value is not None and atom.attribute == PLACEMENT:
                yield CASELESS.key(split_placement(atom)[1] or entry.id)
            elif atom.value is not None and atom.attribute == self._exact_id:
                with suppress(InvalidName, IndexError):
                    yield CASELESS.key(parse_dn(atom.value)[0].value)

    def _held_keys(self, entry: Entry) -> Iterable[str]:
        if entry.stage is Stage.INCOMPLETE or entry.values(self._exact_id):
            return self._keys_of(entry, entry.atoms())
        return (CASELESS.key(entry.name or entry.id),)
