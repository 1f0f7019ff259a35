"""The node's record of discarded input, refusals and repairs."""

from collections import deque
from collections.abc import Iterator
from typing import Final

from ud_proto.store.effects import JournalEntry

# A few megabytes: enough for the conflicts of a long partition, and small in a snapshot.
MAX_JOURNAL_ENTRIES: Final = 10_000

UNSENT: Final = "write-unsent"
SALVAGED: Final = "log-salvaged"
SALVAGE_SETTLED: Final = "salvage-settled"
ERASED: Final = "(erased with the object that it described)"


class Journal:
    def __init__(self) -> None:
        self._entries: deque[JournalEntry] = deque()
        self._about: dict[str, deque[JournalEntry]] = {}

    def __iter__(self) -> Iterator[JournalEntry]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def about(self, guid: str) -> Iterator[JournalEntry]:
        return iter(self._about.get(guid, ()))

    def append(self, entry: JournalEntry) -> None:
        entry.lost = None  # the history's to keep, and to erase
        self._entries.append(entry)
        for guid in entry.objects:
            self._about.setdefault(guid, deque()).append(entry)
        if len(self._entries) > MAX_JOURNAL_ENTRIES:
            for guid in self._entries.popleft().objects:
                self._about[guid].popleft()
                if not self._about[guid]:
                    del self._about[guid]

    def erase(self, guid: str) -> None:
        """Keep that something happened to the object, and lose the words."""
        for entry in self._about.get(guid, ()):
            entry.detail = ERASED
            # Even the list of objects would tell which groups it had been in.
            for other in entry.objects:
                if other != guid:
                    self._unlist(entry, other)
            entry.objects = (guid,)

    def _unlist(self, entry: JournalEntry, guid: str) -> None:
        listed = self._about[guid]
        del listed[next(index for index, other in enumerate(listed) if other is entry)]
        if not listed:
            del self._about[guid]
