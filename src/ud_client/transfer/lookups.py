"""The directory as an import asks about it: object by object for a small file, or else all at once.

An answer is kept, so one object is always the same ``SearchHit``.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue

from msgspec import Raw

from ud_client.calls import api_target, fetch
from ud_client.client import Client
from ud_client.operations.search import EVERYTHING
from ud_client.steps import Steps
from ud_client.targets import glance
from ud_client.transfer.search_pages import fetch_pages, hits_of, search_all
from ud_client.transfer.snapshot import Snapshot, parent_path
from ud_proto.api.payloads import AttributePayload, MorgueEntry, SchemaSummary, SearchHit
from ud_proto.errors import InvalidName, NoSuchObject, UnknownAttribute
from ud_proto.naming import fold
from ud_proto.schema.standard import EXACT_RDN
from ud_proto.search import build_filter

# They take about as long as reading 30,000 objects in one go.
_MAX_QUESTIONS = 1000
# A longer one might not fit in a request's head.
_MAX_ASKED_CHARS = 2000

_Index = dict[str, list[SearchHit]]
# No attribute has these names.
_NAME, _PARENT = "/name", "/parent"


class Lookups(Snapshot):
    """``objects`` has only what has been read so far, which always includes the schema."""

    def __init__(self, client: Client) -> None:
        super().__init__(client.run(fetch(SchemaSummary, "GET", "/api/schema")), [], set())
        self.client = client
        self._asked: set[tuple[str, str]] = set()
        self._indexes: dict[str, _Index] = {}
        self._reading: Future[set[str]] | None = None  # which gives the tombstones
        self._pages: SimpleQueue[Raw | None] = SimpleQueue()
        self._held_attributes: set[str] = set()
        self._is_whole = False
        self._search(EVERYTHING, "/Configuration")
        self.has_exact_rdns = True  # for all we know

    def start_reading_everything(self) -> None:
        """The server renders it while the caller reads its file."""
        if self._reading is None:
            pool = ThreadPoolExecutor(1)
            self._reading = pool.submit(self.client.run, _everything(self._pages.put))
            self._reading.add_done_callback(lambda _: self._pages.put(None))
            pool.shutdown(wait=False)

    def everything(self) -> Iterable[SearchHit]:
        if not self._is_whole:
            self.start_reading_everything()
            assert self._reading
            for page in iter(self._pages.get, None):
                self._add(hits_of(page))
            self._pages.put(None)  # for a caller who asks again after a failure
            self.tombstones = self._reading.result()
            self._is_whole = True
            self.has_exact_rdns = EXACT_RDN in self._held_attributes
        return self.objects.values()

    def get(self, guid: str) -> SearchHit | None:
        if not self._is_whole and guid not in self.objects:
            self._ask("entryUUID", guid)
        return self.objects.get(guid)

    def at(self, path: str) -> SearchHit | None:
        key = fold(path)
        if not self._is_whole and key not in self._by_path and self._is_new("/path", key):
            self._search(EVERYTHING, path, "base")
        return self._by_path.get(key)

    def holders(self, attribute: str, value: str) -> Sequence[SearchHit]:
        """Those that have the value, in any case. The attribute goes by its wire name."""
        if not self._is_whole:
            self._ask(attribute, value)
        return self._index(attribute).get(fold(value), ())

    def may_hold(self, attributes: Iterable[str]) -> bool:
        """False if it is known that nothing has any of them."""
        if self._reading:
            self.everything()
        return any(not self._is_whole or name in self._held_attributes for name in attributes)

    def named(self, name: str) -> Sequence[SearchHit]:
        if not self._is_whole:
            self._ask("name", name)
        return self._index(_NAME).get(fold(name), ())

    def children(self, parent: SearchHit) -> Sequence[SearchHit]:
        if not self._is_whole and self._is_new(_PARENT, parent.id):
            self._search(EVERYTHING, parent.id, "one")
        return self._index(_PARENT).get(fold(parent.path), ())

    def is_tombstone(self, guid: str) -> bool:
        if self.get(guid) is None and not self._is_whole:
            with suppress(NoSuchObject):
                self.tombstones.add(self.client.run(glance(guid)).id)
        return guid in self.tombstones

    def read_attribute(self, guid: str, attribute: str) -> AttributePayload:
        """With what a search leaves out: metadata, expired values and absences."""
        target = api_target("objects", guid, "attributes", attribute)
        return self.client.run(fetch(AttributePayload, "GET", target))

    def _is_new(self, kind: str, text: str) -> bool:
        """Whether to put this question to the server. After too many, reads everything instead."""
        if (kind, text) in self._asked:
            return False
        if self._reading or len(self._asked) == _MAX_QUESTIONS or len(text) > _MAX_ASKED_CHARS:
            self.everything()
            return False
        self._asked.add((kind, text))
        return True

    def _ask(self, attribute: str, value: str) -> None:
        if self._is_new(attribute, value):
            self._search(build_filter(f"({attribute}={{}})", value))

    def _search(self, filter_: str, base: str = "/", scope: str = "sub") -> None:
        with suppress(NoSuchObject, InvalidName, UnknownAttribute):
            self._add(self.client.run(search_all(filter_, base, scope)))

    def _add(self, found: list[SearchHit]) -> None:
        objects, by_path = self.objects, self._by_path
        new = [one for one in found if objects.setdefault(one.id, one) is one]
        for one in new:
            by_path[fold(one.path)] = one
            self._held_attributes.update(one.attributes)
        for attribute, index in self._indexes.items():
            _extend(index, attribute, new)

    def _index(self, attribute: str) -> _Index:
        if attribute not in self._indexes:
            _extend(self._indexes.setdefault(attribute, {}), attribute, self.objects.values())
        return self._indexes[attribute]


_DERIVED: dict[str, Callable[[SearchHit], Sequence[str]]] = {
    _NAME: lambda found: (found.path.rpartition("/")[2],),
    _PARENT: lambda found: () if found.path == "/" else (parent_path(found.path),),
}


def _extend(index: _Index, attribute: str, objects: Iterable[SearchHit]) -> None:
    derive = _DERIVED.get(attribute)
    for found in objects:
        for value in derive(found) if derive else found.attributes.get(attribute, ()):
            index.setdefault(fold(value), []).append(found)


def _everything(take: Callable[[Raw], None]) -> Steps[set[str]]:
    morgue = yield from fetch(list[MorgueEntry], "GET", "/api/morgue")
    yield from fetch_pages(take, EVERYTHING)
    return {entry.id for entry in morgue}
