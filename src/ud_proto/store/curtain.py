"""What lets others read between the slices of one large delete, restore or shred.

Between slices the curtain is down, and the whole subtree looks gone, however much of it has been
written. So readers see a delete or a shred happen at once as it begins, and a restore as it ends.
The curtain is up during each slice, so the write and the store's observers see the truth.

Only stages and the tops' places are covered. Whoever reads tombstones, USNs or the atoms of the
subtree must wait for the write to end.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Self

from ud_proto.merge import PLACEMENT
from ud_proto.schema.standard import MEMBER_URL
from ud_proto.store.entry import ALIVE, Entry, Stage
from ud_proto.store.store import Store


class Curtain:
    """Derived from a store."""

    def __init__(self, store: Store) -> None:
        self.in_use = False  # from the first slice of a large write to its last
        # By the top of its subtree, when each large write ended. Its atoms tell when it began.
        self.ended_us: dict[str, int] = {}
        self._store = store
        self._tops: Sequence[Entry] = ()
        self._entries: Sequence[Entry] = ()
        self._tombstones: Sequence[Entry] = ()  # those of them that a shred found deleted
        self._shown_as = Stage.DELETED
        self._announced: list[Entry] = []

    def over(self, tops: Sequence[Entry], entries: Sequence[Entry], shown_as: Stage) -> Self | None:
        """Say which subtrees are about to be written. None if they cannot be covered."""
        store, guids = self._store, {entry.id for entry in entries}
        # An orphan would come home from /LostAndFound, and a peer would hear of its retirement.
        orphans = (store.entries[guid] for guid in store.tree.displaced if guid not in guids)
        if (
            any(map(store.is_schema_object, tops))
            or any(orphan.parent in guids for orphan in orphans)
            or self._holding("computer", "machineKey", guids)
        ):
            return None
        self._tops, self._entries, self._shown_as = tops, entries, shown_as
        if shown_as is Stage.SHREDDED:
            self._tombstones = [entry for entry in entries if entry.stage is Stage.DELETED]
        self._announced = [*tops, *self._holding("group", MEMBER_URL, guids)]
        return self

    def uncover(self, now_us: int) -> None:
        for top in self._tops:
            self.ended_us[top.id] = now_us
        self._announce()
        self._tops = self._entries = self._tombstones = ()
        self._announced, self.in_use = [], False

    @contextmanager
    def down(self) -> Iterator[None]:
        if not self._entries:
            yield
            return
        shown_as, tree = self._shown_as, self._store.tree
        living = [entry for entry in self._entries if entry.stage is ALIVE]
        restorable = Stage.DELETED
        deleted = [entry for entry in self._tombstones if entry.stage is restorable]
        seated = [top for top in self._tops if top.stage is ALIVE]
        for top in seated:
            tree.take_out(top)
        for entry in chain(living, deleted):
            entry.stage = shown_as
        self._announce()
        try:
            yield
        finally:
            for entries, stage in (living, ALIVE), (deleted, restorable):
                for entry in entries:
                    entry.stage = stage
            for top in seated:
                tree.put_back(top)
            self._announce()

    def _holding(self, class_: str, attribute: str, guids: set[str]) -> list[Entry]:
        ids = self._store.ids
        instances = self._store.instances.get(ids[class_], {})
        among = map(instances.__getitem__, instances.keys() & guids)
        return [entry for entry in among if entry.values(ids[attribute])]

    def _announce(self) -> None:
        """A placement that replaces itself makes observers forget rights, DNs and the like."""
        for entry in self._announced:
            same = [*filter(None, [entry.atom(PLACEMENT)])]
            for observer in self._store.observers:
                observer(entry, same, same)
