"""An index that lives in memory only, and is built in slices when it is first needed."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Final

from ud_proto.steps import PAUSE, Steps
from ud_proto.store.entry import Entry

if TYPE_CHECKING:
    from ud_proto.store.store import Store

_ENTRIES_PER_SLICE: Final = 1000


class NotBuilt(Exception):
    """Run ``index.build()``, then ask again."""

    def __init__(self, index: "LazyIndex") -> None:
        self.index = index


class LazyIndex(ABC):
    """It follows changes from the moment it exists, while ``build`` takes in the older entries.

    Taking in an entry twice does no harm, so the two need no other coordination, and several
    requests can share one build.
    """

    def __init__(self, store: "Store") -> None:
        self._waiting = list(store.entries.values())

    def build(self) -> Steps[None]:
        while self._waiting:
            for entry in self._waiting[-_ENTRIES_PER_SLICE:]:
                self._take(entry)
            del self._waiting[-_ENTRIES_PER_SLICE:]
            if self._waiting:
                yield PAUSE

    @abstractmethod
    def _take(self, entry: Entry) -> None: ...
