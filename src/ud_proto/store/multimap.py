"""A map from a key to several items, for indexes in which most keys have just one."""

from collections.abc import Collection, Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V", bound=Hashable)


class MultiMap(Generic[K, V]):
    """A lone item is held bare, which saves the 200 bytes of a container for each key."""

    __slots__ = ("_many", "_one")

    def __init__(self) -> None:
        self._one: dict[K, V] = {}
        self._many: dict[K, dict[V, None]] = {}

    def get(self, key: K) -> Collection[V]:
        """A live view: copy it before writing."""
        if key in self._one:
            return (self._one[key],)
        return self._many.get(key, ())

    def shared_keys(self) -> Collection[K]:
        """Those with several items. A live view."""
        return self._many.keys()

    def add(self, key: K, item: V) -> None:
        if key in self._many:
            self._many[key][item] = None
        elif self._one.setdefault(key, item) != item:
            self._many[key] = {self._one.pop(key): None, item: None}

    def discard(self, key: K, item: V) -> None:
        if (items := self._many.get(key)) is not None:
            items.pop(item, None)
            if len(items) == 1:
                (self._one[key],) = self._many.pop(key)
        elif self._one.get(key) == item:
            del self._one[key]

    def as_sets(self) -> dict[K, set[V]]:
        return {key: set(self.get(key)) for key in (*self._one, *self._many)}
