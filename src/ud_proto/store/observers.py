"""Telling indexes and caches of the changes to a store."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from ud_proto.merge import Atom
from ud_proto.store.entry import Entry

Observer = Callable[[Entry, Sequence[Atom], Sequence[Atom]], None]
"""Told of an entry whose atoms changed, with those removed and those added.

It also hears of erasures and of the undoing of a failed transaction. It must not write.
"""


class Observers:
    """Most writes concern few of them. They are told in the order in which they were added."""

    def __init__(self) -> None:
        self._all: list[Observer] = []
        self._of_everything: list[Observer] = []
        self._watched_attributes: set[str] = set()
        self._watched_classes: set[str] = set()

    def __iter__(self) -> Iterator[Observer]:
        return iter(self._all)

    def append(self, observer: Observer) -> None:
        """It hears of every change."""
        self._all.append(observer)
        self._of_everything.append(observer)

    def remove(self, observer: Observer) -> None:
        """Undo ``append``."""
        self._all.remove(observer)
        self._of_everything.remove(observer)

    def watch(
        self, observer: Observer, attributes: Iterable[str] = (), classes: Iterable[str] = ()
    ) -> None:
        """It hears of each change to these attributes or to objects of these classes, and of some
        others. A second call adds to what it watches."""
        if observer not in self._all:
            self._all.append(observer)
        self._watched_attributes.update(attributes)
        self._watched_classes.update(classes)

    def may_concern(self, entry: Entry) -> bool:
        """False if none hears of any change to it, as in a node that is only joining."""
        watched = self._watched_attributes or entry.class_id in self._watched_classes
        return bool(watched or self._of_everything)

    def concerned(self, entry: Entry, touched: Iterable[Atom]) -> list[Observer]:
        """Those to tell of a change to the slots of these atoms."""
        for atom in touched:
            if atom.attribute in self._watched_attributes:
                return self._all
        return self._all if entry.class_id in self._watched_classes else self._of_everything
