"""One request as a route sees it: who is asking, and about what."""

import re
from collections.abc import Mapping
from io import BytesIO
from typing import IO, Protocol, TypeVar

import msgspec
from attrs import Factory, define

from ud_proto.naming import parse_guid
from ud_proto.records import Access, Caller, Organisation, RecordsError
from ud_proto.records.log import timestamp
from ud_proto.records.visibility import is_slug
from ud_server.records.store import collections, versions
from ud_server.records.store.collections import Collection
from ud_server.records.store.database import Database
from ud_server.records.store.store import Store
from ud_server.records.store.views import View

Shape = TypeVar("Shape")

_INTEGER = re.compile(r"-?[0-9]{1,18}")


class Organisations(Protocol):
    """The directory's groups that have a handle. Routes call these from their threads."""

    def by_handle(self, handle: str) -> Organisation | None: ...
    def by_id(self, id_: str) -> Organisation | None: ...
    def of(self, caller: Caller) -> list[Organisation]: ...


@define
class Call:
    """``origin`` goes before the path of a URL on this server, and may be empty."""

    store: Store
    organisations: Organisations
    caller: Caller
    path: Mapping[str, str]
    query: Mapping[str, str]
    body: IO[bytes] = Factory(BytesIO)
    content_type: str = ""
    origin: str = ""
    head_only: bool = False
    collection_id: str | None = None  # set once the caller is known to be able to read it
    _owners: dict[str, Organisation] = Factory(dict)

    @property
    def sql(self) -> Database:
        return self.store.database

    def now(self) -> str:
        return timestamp(self.store.clock())

    def json(self, shape: type[Shape]) -> Shape:
        try:
            return msgspec.json.decode(self.body.read(), type=shape)
        except (ValueError, RecursionError) as error:
            raise RecordsError(400, f"Invalid body: {error}") from None

    def number(self, name: str) -> int:
        text = self.query.get(name, "")
        return int(text) if _INTEGER.fullmatch(text) else 0

    def limit(self, default: int, maximum: int) -> int:
        return min(max(self.number("limit") or default, 1), maximum)

    def offset(self) -> int:
        return max(self.number("offset"), 0)

    def owner(self, id_: str) -> Organisation:
        """A collection outlives its group's handle, and is then addressed by the group's GUID."""
        if id_ not in self._owners:
            self._owners[id_] = self.organisations.by_id(id_) or Organisation(id_, id_, id_)
        return self._owners[id_]

    def owner_id(self, name: str) -> str | None:
        if parse_guid(name) == name:
            return name
        organisation = self.organisations.by_handle(name)
        if organisation is None:
            return None
        self._owners[organisation.id] = organisation
        return organisation.id

    def access(self, collection: Collection) -> Access:
        return self.caller.access_to_collection(collection.id, collection.owner, collection.public)

    def sets(self, collection: Collection) -> tuple[bool, ...]:
        return (False, True) if self.access(collection) >= Access.READ else (False,)

    def collection(self, needed: Access = Access.PUBLIC) -> Collection:
        """The collection in the path. An unreadable one is an absent one."""
        owner, slug = self.path["owner"], self.path["slug"]
        found = None
        if owner == "_" and parse_guid(slug) == slug:
            found = collections.by_id(self.sql, slug)
        elif is_slug(slug) and (owner_id := self.owner_id(owner)):
            found = collections.by_slug(self.sql, owner_id, slug)
        if found is None or self.access(found) == Access.NONE:
            raise collections.not_found()
        self.collection_id = found.id
        if self.access(found) < needed:
            raise RecordsError(403, "Not authorized")
        return found

    def view(self, collection: Collection, name: str | None = None) -> View:
        """The version with this name, or else the one in the path."""
        version = versions.named(self.sql, collection, name or self.path["version"])
        if version is None:
            raise RecordsError(404, "Version not found")
        return View(self.sql, version, self.sets(collection))

    def view_at(self, collection: Collection, seq: int) -> View:
        return View(self.sql, versions.at(self.sql, collection.key, seq), self.sets(collection))
