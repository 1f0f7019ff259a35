"""The effective tree: stored placements, and the repairs that make a tree of any merge of them.

A repair is a view, never a write. It depends only on the atoms held, not on their order of
arrival, so nodes with equal atoms show equal trees.
"""

import re
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from enum import StrEnum
from itertools import count
from typing import Final

from ud_proto.merge import PLACEMENT
from ud_proto.naming import fold
from ud_proto.steps import PAUSE, Steps
from ud_proto.store.entry import ALIVE, Entry, Stage
from ud_proto.store.lineages import Lineages
from ud_proto.store.parents import Parents

_CONFLICT_SUFFIX: Final = re.compile(r" cnf:([0-9a-f-]{36})(?: \(\d+\))?\Z")
# About 5 ms of filing. A larger family is filed during the load, so that no request waits for it.
_FILED_AT_ONCE: Final = 20_000

Claim = tuple[int, str, str]
"""A placement's time, its origin and the object's GUID. The least is the earliest."""


class Repair(StrEnum):
    CONFLICTED = "name-conflict"
    ORPHANED = "orphaned"
    CYCLE_BROKEN = "cycle-broken"


def _claim(entry: Entry) -> Claim:
    placement = entry.structural(PLACEMENT)
    return placement.at_us, placement.origin, entry.id


class Tree:
    def __init__(self, entries: Mapping[str, Entry], lost_and_found: str) -> None:
        self._entries = entries
        self.lost_and_found = lost_and_found
        self.displaced: dict[str, Repair] = {}  # live entries that show under /LostAndFound
        self.conflicted: set[str] = set()
        parents = Parents(entries, self.displaced, lost_and_found)
        self.parent_id, self.lineage = parents.parent_id, parents.lineage
        self.lineages = Lineages(entries, self.lineage)  # forgotten when anything leaves its place
        # Those that have gained or lost a conflict suffix, until a reader takes them.
        self.renamed_by_conflicts: set[str] = set()
        self.noticed: list[tuple[Repair, Entry]] | None = None  # filled while someone listens
        # Told of each parent and folded name that may have been taken or given up.
        self.on_name_change: Callable[[str, str], None] | None = None
        self._stored: dict[str, dict[str, Entry]] = {}  # by stored parent, in every stage
        # Loaded families that are still empty in ``_stored``. ``_family`` files one.
        self._unfiled: dict[str, list[Entry]] = {}
        self._named: dict[str, dict[str, Entry]] = {}  # by effective parent and folded name
        self._rivals: dict[str, dict[str, list[Claim]]] = {}  # the same, where several claim it
        self._loops: dict[str, list[Entry]] = {}  # each member's loop, the broken one first

    def name(self, entry: Entry) -> str:
        if entry.id not in self.conflicted:
            return entry.name
        taken = self._named[self.parent_id(entry) or ""]
        first = f"{entry.name} CNF:{entry.id}"
        ladder = (first if rung == 1 else f"{first} ({rung})" for rung in count(1))
        return next(name for name in ladder if fold(name) not in taken)

    def child(self, parent_id: str, name: str) -> Entry | None:
        """The live entry that shows under this name, compared caselessly."""
        folded = fold(name)
        named = self._named.get(parent_id)
        if named is None:
            return None
        found = named.get(folded)
        if found is None and self.conflicted and (match := _CONFLICT_SUFFIX.search(folded)):
            loser = self._entries.get(match[1])
            if loser and loser.id in self.conflicted and self.parent_id(loser) == parent_id:
                return loser if fold(self.name(loser)) == folded else None
        return found

    def has_children(self, entry: Entry) -> bool:
        return entry.id in self._named

    def children_by_name(self, parent_id: str) -> Mapping[str, Entry]:
        """Live children by folded effective name, unordered. May be a live view."""
        named = self._named.get(parent_id, {})
        if parent_id not in self._rivals:
            return named
        return named | {fold(self.name(loser)): loser for loser in self.conflict_losers(parent_id)}

    def claimed_names(self, parent_id: str) -> Collection[str]:
        """The folded names of the live children, without conflict suffixes. A live view."""
        return self._named.get(parent_id, ())

    def conflict_losers(self, parent_id: str) -> list[Entry]:
        """The live children that show with a conflict suffix."""
        rivals = self._rivals.get(parent_id, {}).values()
        return [self._entries[claim[2]] for claims in rivals for claim in claims[1:]]

    def stored_children(self, parent_id: str) -> Collection[Entry]:
        """Entries in any stage whose placement names this parent. A live view."""
        return self._family(parent_id).values()

    def subtree(self, top: Entry) -> list[Entry]:
        """A live entry and all that shows beneath it, parents first."""
        found = [top]
        for entry in found:
            if entry.id in self._named:
                found += self.children_by_name(entry.id).values()
        return found

    def height(self, top: Entry) -> int:
        """How many levels show beneath a live entry. It visits no leaves."""
        return sum(1 for _ in self._parents_by_level(top))

    def size(self, top: Entry) -> int:
        """About how long its ``subtree`` is. It visits no leaves."""
        levels = self._parents_by_level(top)
        return 1 + sum(len(self._named[guid]) for parents in levels for guid in parents)

    def _parents_by_level(self, top: Entry) -> Iterator[set[str]]:
        named = self._named.keys()
        parents = {top.id} & named
        while parents:
            yield parents
            below = (self._family(guid).keys() & named for guid in parents)
            parents = {guid for guids in below for guid in guids if guid not in self.displaced}

    def depth(self, entry: Entry) -> int:
        """How many levels a live entry shows beneath the root."""
        return len(self.lineages[self.parent_id(entry)])

    def is_within(self, entry: Entry, guid: str) -> bool:
        """Whether the GUID is in the entry's ``lineage``."""
        if entry.stage is ALIVE:
            return entry.id == guid or guid in self.lineages[self.parent_id(entry)]
        return guid in [above.id for above in self.lineage(entry)]

    def path(self, entry: Entry) -> str:
        """A tombstone's is its last path, with a GUID in place of each erased name."""
        names = [self.name(step) or step.id for step in self.lineage(entry) if step.parent]
        return "/" + "/".join(reversed(names))

    def load(self) -> None:
        """Give every entry its place, in a tree that has met none. It ends as after ``add``."""
        families: defaultdict[str | None, list[Entry]] = defaultdict(list)
        for entry in self._entries.values():
            families[entry.parent].append(entry)
        for parent_id, children in families.items():
            if parent_id:
                self._stored[parent_id], self._unfiled[parent_id] = {}, children
                if len(children) > _FILED_AT_ONCE:
                    self._family(parent_id)
                self._seat_all(parent_id, [child for child in children if child.stage is ALIVE])
        reached_from: dict[str, str] = {}
        for start in self._stored:
            above = self._entries.get(start)
            while above and above.stage is ALIVE and above.id not in reached_from:
                reached_from[above.id] = start
                above = self._entries.get(above.parent or "")
            if above and reached_from.get(above.id) == start:
                self._break_loop(above)

    def finish_loading(self) -> Steps[None]:
        filed = 0
        for parent_id in [*self._unfiled]:
            if (filed := filed + len(self._family(parent_id))) >= _FILED_AT_ONCE:
                filed = 0
                yield PAUSE

    def _family(self, parent_id: str) -> dict[str, Entry]:
        if children := self._unfiled.pop(parent_id, None):
            self._stored[parent_id] = {child.id: child for child in children}
        return self._stored.get(parent_id, {})

    def _seat_all(self, parent_id: str, children: list[Entry]) -> None:
        """``_seat`` for all the live children of one parent, before any loop is broken."""
        parent = self._entries.get(parent_id)
        if children and parent and parent.stage is ALIVE and parent_id not in self._named:
            names = [child.name for child in children]
            joined = "".join(names)
            if not joined.isascii() or fold(joined) != joined:
                names = [name if (folded := fold(name)) == name else folded for name in names]
            named = dict(zip(names, children, strict=True))
            if len(named) == len(children):
                self._named[parent_id] = named
                return
        for child in children:
            self._seat(child)

    def add(self, entry: Entry) -> None:
        """Take an entry that had no place. Nearly always it is a leaf that needs no repair."""
        parent_id = entry.parent or ""
        named, parent = self._named.get(parent_id), self._entries.get(parent_id)
        if named and parent and entry.stage is parent.stage is ALIVE:
            name = entry.name
            folded, siblings = fold(name), self._stored.get(parent_id)
            if siblings and folded not in named and entry.id not in self._stored:
                siblings[entry.id] = named[name if folded == name else folded] = entry
                if self.on_name_change:
                    self.on_name_change(parent_id, folded)
                return
        self._move(entry, False, None, "")

    def update(self, entry: Entry, stage: Stage, parent: str | None, name: str) -> None:
        """Follow a change to a structural atom, given what the entry said before it."""
        if parent is None and stage is not ALIVE:
            self.add(entry)
        else:
            self._move(entry, stage is ALIVE, parent, name)

    def take_out(self, entry: Entry) -> None:
        """Make a live entry show nowhere until ``put_back``. Nothing may be written meanwhile."""
        self._unseat(entry, entry.parent or "", entry.name)

    def put_back(self, entry: Entry) -> None:
        self._seat(entry)

    def _move(self, entry: Entry, was_alive: bool, parent: str | None, name: str) -> None:
        alive = entry.stage is ALIVE
        if was_alive:
            self.lineages.clear()  # the root has no seat to leave
        if was_alive and parent:
            self._unseat(entry, parent, name)
            if entry.id in self._loops:
                self._mend_loop(entry)
        if parent != entry.parent:
            self._refile(entry, parent)
        if alive and entry.parent:
            self._seat(entry)
        if entry.id in self._stored:
            if alive != was_alive:
                for child in self._family(entry.id).values():
                    if child.stage is ALIVE and child is not entry:
                        self._reseat(child)
            if alive:
                self._break_loop(entry)

    def _refile(self, entry: Entry, old_parent: str | None) -> None:
        if old_parent:
            del self._family(old_parent)[entry.id]
            if not self._stored[old_parent]:
                del self._stored[old_parent]
        if entry.parent:
            siblings = self._stored[entry.parent] = self._family(entry.parent)
            siblings[entry.id] = entry

    def _seat(self, entry: Entry) -> None:
        parent_id = entry.parent or ""
        parent = self._entries.get(parent_id)
        # A system object's parent cannot die, so one that is missing is on its way.
        if (parent is None or parent.stage is not ALIVE) and not entry.system:
            parent_id = self._displace(entry, Repair.ORPHANED)
        elif entry.id in self._loops and self._loops[entry.id][0] is entry:
            parent_id = self._displace(entry, Repair.CYCLE_BROKEN)
        folded = fold(entry.name)
        if folded == entry.name:
            folded = entry.name  # one string instead of two
        named = self._named.setdefault(parent_id, {})
        holder = named.setdefault(folded, entry)
        if self.on_name_change:
            self.on_name_change(parent_id, folded)
        if holder is not entry:
            claims = self._rivals.setdefault(parent_id, {}).setdefault(folded, [_claim(holder)])
            insort(claims, _claim(entry))
            winner, loser = (entry, holder) if claims[0][2] == entry.id else (holder, entry)
            named[folded] = winner
            self.conflicted.add(loser.id)
            self.renamed_by_conflicts.add(loser.id)
            self._notice(Repair.CONFLICTED, loser)

    def _unseat(self, entry: Entry, parent_id: str, name: str) -> None:
        self.lineages.clear()
        if self.displaced.pop(entry.id, None):
            parent_id = self.lost_and_found
        folded, named = fold(name), self._named[parent_id]
        if self.on_name_change:
            self.on_name_change(parent_id, folded)
        rivals = self._rivals.get(parent_id)
        if not rivals or folded not in rivals:
            del named[folded]
            if not named:
                del self._named[parent_id]
            return
        claims = rivals[folded] = [claim for claim in rivals[folded] if claim[2] != entry.id]
        named[folded] = self._entries[claims[0][2]]
        self.renamed_by_conflicts |= self.conflicted & {claims[0][2]}
        self.conflicted -= {entry.id, claims[0][2]}
        if len(claims) == 1:
            del rivals[folded]
            if not rivals:
                del self._rivals[parent_id]

    def _reseat(self, entry: Entry) -> None:
        self._unseat(entry, entry.parent or "", entry.name)
        self._seat(entry)

    def _displace(self, entry: Entry, repair: Repair) -> str:
        self.displaced[entry.id] = repair
        self._notice(repair, entry)
        return self.lost_and_found

    def _notice(self, repair: Repair, entry: Entry) -> None:
        if self.noticed is not None:
            self.noticed.append((repair, entry))

    def _break_loop(self, entry: Entry) -> None:
        """If the entry's placement closes a loop, displace the loop's newest placement."""
        loop = [entry]
        while (parent := self._entries.get(loop[-1].parent or "")) is not entry:
            if parent is None or parent.stage is not ALIVE or parent.id in self._loops:
                return
            loop.append(parent)
        loop.sort(key=_claim, reverse=True)
        self._loops.update((member.id, loop) for member in loop)
        self._reseat(loop[0])

    def _mend_loop(self, changed: Entry) -> None:
        loop = self._loops[changed.id]
        for member in loop:
            del self._loops[member.id]
        if loop[0] is not changed:
            self._reseat(loop[0])
