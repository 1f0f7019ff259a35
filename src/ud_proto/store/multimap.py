"""A map from a key to several items, for indexes in which most keys have just one."""

from collections.abc import Collection, Hashable, Iterator
from typing import Final, Generic, Protocol, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V", bound=Hashable)

_MAX_IN_TUPLE: Final = 16  # which each write copies


class Map(Protocol[K, V]):
    def get(self, key: K, /) -> V | None: ...

    def setdefault(self, key: K, value: V, /) -> V: ...

    def pop(self, key: K, /) -> V: ...

    def __iter__(self) -> Iterator[K]: ...


class MultiMap(Generic[K, V]):
    """A lone item is held bare and a few in a tuple, which saves the 200 bytes of a dictionary."""

    __slots__ = ("_many", "_one")

    def __init__(self, lone_items: Map[K, V] | None = None) -> None:
        self._one: Map[K, V] = {} if lone_items is None else lone_items
        self._many: dict[K, tuple[V, ...] | dict[V, None]] = {}

    def get(self, key: K) -> Collection[V]:
        """A live view: copy it before writing."""
        if (item := self._one.get(key)) is not None:
            return (item,)
        return self._many.get(key, ())

    def shared_keys(self) -> Collection[K]:
        """Those with several items. A live view."""
        return self._many.keys()

    def add(self, key: K, item: V) -> None:
        if (items := self._many.get(key)) is None:
            if self._one.setdefault(key, item) != item:
                self._many[key] = self._one.pop(key), item
        elif isinstance(items, dict):
            items[item] = None
        elif item not in items:
            items += (item,)
            self._many[key] = items if len(items) <= _MAX_IN_TUPLE else dict.fromkeys(items)

    def discard(self, key: K, item: V) -> None:
        if (items := self._many.get(key)) is not None:
            if isinstance(items, dict):
                items.pop(item, None)
            else:
                items = self._many[key] = tuple(held for held in items if held != item)
            if len(items) == 1:
                self._one.setdefault(key, *self._many.pop(key))
        elif self._one.get(key) == item:
            self._one.pop(key)

    def keys(self) -> list[K]:
        return [*self._one, *self._many]

    def as_sets(self) -> dict[K, set[V]]:
        return {key: set(self.get(key)) for key in self.keys()}
