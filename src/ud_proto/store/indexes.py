"""Indexes that are built when a search first needs them, and then follow every change.

They live in memory only, so a restart pays for none of them.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Final

from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, split_placement
from ud_proto.schema.matching import CASELESS, MatchingRule, rule_of
from ud_proto.schema.model import AttributeDef
from ud_proto.schema.standard import EXACT_RDN
from ud_proto.steps import finish
from ud_proto.store.entry import Entry, Stage, read_ahead
from ud_proto.store.lazy_index import LazyIndex, NotBuilt
from ud_proto.store.multimap import MultiMap
from ud_proto.store.packed_map import PackedMap
from ud_proto.store.sorted_index import SortedNames, SortedValues
from ud_proto.store.store import Store

_ATTRIBUTE: Final = attrgetter("attribute")
_ID: Final = attrgetter("id")


class EqualityIndex(LazyIndex):
    """The GUIDs of the entries, in any stage, that hold a value with each key."""

    def __init__(self, store: Store, definition: AttributeDef) -> None:
        super().__init__(store)
        self.definition = definition
        self._needle = definition.id.encode()
        self._key = rule_of(definition).key
        self._holders = MultiMap(PackedMap())
        # "a b" and "a  b" are two values with one key. Each is kept apart here, by its set key,
        # so that removing one leaves the other to be found.
        self._irregular: MultiMap[str, tuple[str, str]] = MultiMap()
        self._had_irregular = False

    def get(self, key: str) -> Collection[str]:
        if self._waiting:
            raise NotBuilt(self)
        if self._had_irregular and (irregular := self._irregular.get(key)):
            return {*self._holders.get(key), *(guid for guid, _ in irregular)}
        return self._holders.get(key)

    def keys(self) -> Collection[str]:
        """Build it first."""
        return set(self._holders.keys())

    def shared_keys(self) -> Collection[str]:
        """The keys of a single-valued attribute that several entries hold. Build it first."""
        return self._holders.shared_keys()

    def follow(self, entry: Entry, set_key: str | None, value: str, added: bool) -> None:
        key = self._key(value)
        if set_key is None or set_key == key:
            (self._holders.add if added else self._holders.discard)(key, entry.id)
        else:
            self._had_irregular = True
            (self._irregular.add if added else self._irregular.discard)(key, (entry.id, set_key))

    def _take(self, entry: Entry) -> None:
        if entry.may_mention(self._needle):
            for value in entry.values(self.definition.id):
                self.follow(entry, self.definition.set_key(value), value, True)


class NameIndex(LazyIndex):
    """The GUIDs of the entries, in any stage, with each stored name."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._named = MultiMap(PackedMap())

    def get(self, key: str) -> Collection[str]:
        if self._waiting:
            raise NotBuilt(self)
        return self._named.get(key)

    def follow(self, entry: Entry, removed: Sequence[Atom]) -> None:
        for atom in removed:
            if atom.attribute == PLACEMENT:
                self._named.discard(CASELESS.key(split_placement(atom)[1]), entry.id)
        self._take(entry)

    def _take(self, entry: Entry) -> None:
        if entry.name:
            self._named.add(CASELESS.key(entry.name), entry.id)


class GuidOrder(LazyIndex):
    """Live entries by GUID: the one order that no rename, move or restart changes."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._dead = store.dead  # which, unlike a stage, no curtain covers
        self._buckets: dict[str, list[Entry]] = {f"{prefix:02x}": [] for prefix in range(256)}

    def after(self, cursor: str) -> Iterator[Entry]:
        """Safe to keep across writes."""
        buckets = map(self._buckets.__getitem__, self.prefixes(cursor))
        past = (bucket[bisect_right(bucket, cursor, key=_ID) :] for bucket in buckets)
        return read_ahead(chain.from_iterable(past))

    def prefixes(self, cursor: str) -> list[str]:
        """Each pair of digits that a GUID past the cursor can start with, in order."""
        if self._waiting:
            raise NotBuilt(self)
        return [prefix for prefix in self._buckets if prefix >= cursor[:2]]

    def starting_with(self, prefix: str) -> list[str]:
        return [*map(_ID, self._buckets[prefix])]

    def follow(self, entry: Entry) -> None:
        bucket = self._buckets[entry.id[:2]]
        position = bisect_left(bucket, entry.id, key=_ID)
        listed = position < len(bucket) and bucket[position] is entry
        if entry.stage is not Stage.INCOMPLETE and entry.id not in self._dead:
            if not listed:
                bucket.insert(position, entry)
        elif listed:
            del bucket[position]

    _take = follow


class Indexes:
    """The lazy indexes of one store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # By attribute, one for each way in which it has been compared. A schema change can bring
        # a new way while a search that began before it still needs the old one.
        self._equality: dict[str, list[EqualityIndex]] = {}
        self._sorted: dict[str, list[SortedValues]] = {}
        self._names: NameIndex | None = None
        self._order: GuidOrder | None = None
        self._sorted_names: SortedNames | None = None
        self._in_names = {PLACEMENT, store.ids[EXACT_RDN]}
        store.observers.watch(self._observe, (EXISTENCE, *self._in_names))

    def equality(self, definition: AttributeDef) -> EqualityIndex:
        for index in self._equality.get(definition.id, ()):
            if index.definition is definition:
                return index
            if _comparison(index.definition) == _comparison(definition):
                index.definition = definition  # the schema has been compiled again
                return index
        index = EqualityIndex(self._store, definition)
        self._store.observers.watch(self._observe, [definition.id])
        self._equality.setdefault(definition.id, []).append(index)
        return index

    def sorted_values(self, attribute: str, rule: MatchingRule) -> SortedValues:
        for index in self._sorted.get(attribute, ()):
            if index.rank is rule.rank:
                return index
        index = SortedValues(self._store, attribute, rule)
        self._store.observers.watch(self._observe, [attribute])
        self._sorted.setdefault(attribute, []).append(index)
        return index

    def sorted_names(self) -> SortedNames:
        self._sorted_names = self._sorted_names or SortedNames(self._store)
        return self._sorted_names

    def holders(self, definition: AttributeDef, value: str) -> list[Entry]:
        """The live entries with a value that matches this stored form.

        The first call builds the index in one go, unless ``equality(...).build()`` ran before.
        """
        index = self.equality(definition)
        finish(index.build())
        entries = map(self._store.alive, index.get(rule_of(definition).key(value)))
        return [entry for entry in entries if entry is not None]

    def names(self) -> NameIndex:
        self._names = self._names or NameIndex(self._store)
        return self._names

    def order(self) -> GuidOrder:
        self._order = self._order or GuidOrder(self._store)
        return self._order

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        equality = self._equality
        for atoms in (removed, added):
            for atom in atoms:
                if atom.attribute in equality and atom.value is not None:
                    for index in equality[atom.attribute]:
                        index.follow(entry, atom.key, atom.value, atoms is added)
        if not (self._names or self._order or self._sorted or self._sorted_names):
            return
        touched = set(map(_ATTRIBUTE, (*removed, *added)))
        if EXISTENCE in touched or PLACEMENT in touched:
            if self._names:
                self._names.follow(entry, removed)
            if self._order:
                self._order.follow(entry)
        if self._sorted or self._sorted_names:
            for attribute in touched.intersection(self._sorted):
                for values in self._sorted[attribute]:
                    values.follow(entry, removed, added)
            if self._sorted_names and not touched.isdisjoint(self._in_names):
                self._sorted_names.follow(entry, removed, added)


def _comparison(definition: AttributeDef) -> tuple[MatchingRule, bool, bool]:
    return rule_of(definition), definition.single_valued, definition.caseless
