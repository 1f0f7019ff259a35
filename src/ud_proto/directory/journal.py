"""The node's record of discarded input, refusals and repairs."""

from collections import deque
from collections.abc import Iterator
from typing import Final

from ud_proto.directory.effects import JournalEntry

# A few megabytes: enough for the conflicts of a long partition, and small in a snapshot.
MAX_JOURNAL_ENTRIES: Final = 10_000

ERASED: Final = "(erased with the object that it described)"


class Journal:
    def __init__(self) -> None:
        self._entries: deque[JournalEntry] = deque()
        self._about: dict[str, deque[JournalEntry]] = {}

    def __iter__(self) -> Iterator[JournalEntry]:
        return iter(self._entries)

    def append(self, entry: JournalEntry) -> None:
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
