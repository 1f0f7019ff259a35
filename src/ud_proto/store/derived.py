"""The indexes and caches of one store. Every request asks for several, so that takes no call."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, TypeVar
from weakref import ref

if TYPE_CHECKING:
    from ud_proto.store.store import Store

T = TypeVar("T")


class Deriver(Protocol):
    def __call__(self, kind: Callable[["Store"], T], /) -> T: ...


class Derived(dict[Callable[["Store"], Any], Any]):
    def __init__(self, store: "Store") -> None:
        self._store = ref(store)  # so that a store with nothing derived is in no cycle

    def __missing__(self, kind: Callable[["Store"], T]) -> T:
        store = self._store()
        assert store is not None
        made = self[kind] = kind(store)
        return made
