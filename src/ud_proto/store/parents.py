"""The way up the effective tree."""

from collections.abc import Container, Iterator, Mapping

from ud_proto.store.entry import ALIVE, Entry


class Parents:
    """Apart from the ``Tree``, so that its ``Lineages`` need not refer back to it.

    In such a cycle, a dropped tree would keep every entry until the next full collection.
    """

    def __init__(
        self, entries: Mapping[str, Entry], displaced: Container[str], lost_and_found: str
    ) -> None:
        self._entries, self._displaced, self._lost_and_found = entries, displaced, lost_and_found

    def parent_id(self, entry: Entry) -> str | None:
        return self._lost_and_found if entry.id in self._displaced else entry.parent

    def lineage(self, entry: Entry) -> Iterator[Entry]:
        """The entry, then its ancestors, ending with the root if all have arrived.

        For a tombstone these are the stored parents, which a merge may have left in a loop.
        """
        seen = set()
        current: Entry | None = entry
        while current is not None:
            if current.stage is not ALIVE:
                if current.id in seen:
                    return
                seen.add(current.id)
            yield current
            current = self._entries.get(self.parent_id(current) or "")
