"""Managing collections, and reading their versions."""

from itertools import count
from typing import Any
from urllib.parse import urljoin

from attrs import define

from ud_client.calls import api_target
from ud_client.client_base import iteration, operation
from ud_client.records.calls import RecordsSession, collection_target, split_name
from ud_client.records.payloads import (
    Collection,
    File,
    ListedCollection,
    Log,
    ManifestEntry,
    Record,
    RecordChange,
    Version,
    VersionSummary,
)
from ud_client.steps import Call, Emit, Items, Read, Steps
from ud_proto.records import verify_log


@define
class _Pagination:
    next_cursor: str | None


@define
class _Collections:
    collections: list[ListedCollection]


@define
class _Records:
    records: list[Record]
    pagination: _Pagination


@define
class _Manifest:
    records: list[ManifestEntry]
    pagination: _Pagination


class CollectionOperations(RecordsSession):
    """A ``collection`` is ``owner/slug``; a ``version`` is a semver, a hash or ``latest``."""

    @operation
    def create_collection(
        self,
        collection: str,
        *,
        name: str | None = None,
        description: str | None = None,
        public: bool = False,
    ) -> Steps[str]:
        """Returns its id."""
        owner, slug = split_name(collection)
        asked = {"slug": slug, "name": name, "description": description, "public": public}
        answer = yield from self._json("POST", api_target("accounts", owner, "collections"), asked)
        return str(answer["id"])

    @operation
    def collection(self, collection: str) -> Steps[Collection]:
        return self._fetch(Collection, "GET", collection_target(collection))

    @iteration
    def collections(
        self, text: str | None = None, *, owner: str | None = None, mine: bool = False
    ) -> Items[ListedCollection]:
        """The public ones, or with ``mine`` all of the caller's organisations'."""
        query = {"q": text, "owner": owner, "mine": "true" if mine else None}
        for offset in count(0, 100):
            target = api_target("collections", **query, limit=100, offset=offset)
            page = yield from self._fetch(_Collections, "GET", target)
            yield from _emitted(page.collections)
            if len(page.collections) < 100:
                return

    @operation
    def change_collection(
        self,
        collection: str,
        *,
        name: str | None = None,
        slug: str | None = None,
        description: str | None = None,
        public: bool | None = None,
    ) -> Steps[None]:
        changes = {"name": name, "slug": slug, "description": description, "public": public}
        given = {member: value for member, value in changes.items() if value is not None}
        yield from self._json("PATCH", collection_target(collection), given)

    @operation
    def delete_collection(self, collection: str, *, if_unused: bool = False) -> Steps[None]:
        """With ``if_unused``, one that has a version or an open push is refused with 409."""
        target = collection_target(collection, unused="true" if if_unused else None)
        yield from self._json("DELETE", target)

    @operation
    def versions(
        self, collection: str, *, limit: int = 50, offset: int = 0
    ) -> Steps[list[VersionSummary]]:
        """Newest first, and at most 100."""
        target = collection_target(collection, "versions", limit=limit, offset=offset)
        return self._fetch(list[VersionSummary], "GET", target)

    @operation
    def version(self, collection: str, version: str = "latest") -> Steps[Version]:
        return self._fetch(Version, "GET", collection_target(collection, "versions", version))

    @operation
    def log(self, collection: str) -> Steps[Log]:
        """The whole log, oldest first. Raises ``VerificationError`` unless it is sound."""
        log = yield from self._fetch(Log, "GET", collection_target(collection, "log"))
        while log.head and len(log.entries) < log.head["seq"]:
            target = collection_target(collection, "log", after=len(log.entries))
            more = yield from self._fetch(Log, "GET", target)
            if not more.entries:
                break
            log = Log(more.collection, more.head, log.entries + more.entries)
        if log.head or log.entries:
            verify_log(log.collection, log.entries, log.head)
        return log

    @operation
    def record(
        self, collection: str, type_: str, id_: str, version: str = "latest"
    ) -> Steps[Record]:
        target = collection_target(collection, "versions", version, "records", type_, id_)
        return self._fetch(Record, "GET", target)

    @iteration
    def records(
        self, collection: str, version: str = "latest", *, type_: str | None = None
    ) -> Items[Record]:
        return self._paged(_Records, collection, version, "records", type=type_, limit=2000)

    @iteration
    def manifest(self, collection: str, version: str = "latest") -> Items[ManifestEntry]:
        return self._paged(_Manifest, collection, version, "manifest", limit=25_000)

    @iteration
    def diff(
        self, collection: str, version: str = "latest", *, since: str | None = None
    ) -> Items[RecordChange]:
        """The changes since another version, by default the one before."""
        version = yield from self._pinned(collection, version)
        query: dict[str, Any] = {"from": since and (yield from self._pinned(collection, since))}
        while True:
            target = collection_target(collection, "versions", version, "diff", **query, limit=5000)
            page = yield from self._json("GET", target)
            changes = [
                RecordChange(kind, each["id"], each["type"], each.get("data"), each.get("private"))
                for kind in ("added", "updated", "removed")
                for each in page[kind]
            ]
            yield from _emitted(sorted(changes, key=lambda change: (change.type, change.id)))
            query["cursor"] = page["pagination"]["nextCursor"]
            if query["cursor"] is None:
                return

    @iteration
    def files(self, collection: str, version: str = "latest") -> Items[File]:
        version = yield from self._pinned(collection, version)
        for offset in count(0, 10_000):
            target = collection_target(collection, "versions", version, "files", offset=offset)
            page = yield from self._fetch(list[File], "GET", target)
            yield from _emitted(page)
            if len(page) < 10_000:
                return

    @operation
    def file_url(self, collection: str, hash_: str) -> Steps[str]:
        """A signed URL that lasts five minutes and needs no token."""
        reply = yield from self._exchange(
            Call("GET", collection_target(collection, "files", hash_))
        )
        return urljoin(self.url, reply.headers["location"])

    @iteration
    def pack(
        self, collection: str, version: str, *, base: str | None = None, private: bool = False
    ) -> Items[bytes]:
        """The pieces of a tar, which ``ud_proto.records.Pack`` can verify."""
        sets = "all" if private else "public"
        target = collection_target(collection, "versions", version, "pack", base=base, sets=sets)
        return CollectionOperations.download.steps(self, target)

    @iteration
    def download(self, target: str) -> Items[bytes]:
        """The pieces of any GET's body, such as a signed URL's or an export's."""
        yield from self._exchange(Call("GET", target, stream=True))
        while (piece := (yield Read())) is not None:
            yield Emit(piece)

    def _pinned(self, collection: str, version: str) -> Steps[str]:
        """A commit between two pages must not change which version is being read."""
        if version != "latest":
            return version
        return (yield from CollectionOperations.version.steps(self, collection)).semver

    def _paged(
        self,
        cls: type[_Records | _Manifest],
        collection: str,
        version: str,
        route: str,
        **query: str | int | None,
    ) -> Items[Any]:
        version = yield from self._pinned(collection, version)
        while True:
            target = collection_target(collection, "versions", version, route, **query)
            page = yield from self._fetch(cls, "GET", target)
            yield from _emitted(page.records)
            query["cursor"] = page.pagination.next_cursor
            if query["cursor"] is None:
                return


def _emitted(items: list[Any]) -> Items[Any]:
    for item in items:
        yield Emit(item)
