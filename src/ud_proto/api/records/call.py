"""One records request as its handler's thread sees it: who is asking, and about what."""

import hashlib
import re
from collections.abc import Mapping
from io import SEEK_END, BytesIO
from typing import IO, Protocol, TypeVar

import msgspec
from attrs import Factory, define

from ud_proto.naming import parse_guid
from ud_proto.records import Organisation, RecordsAccess, RecordsCaller, RecordsError
from ud_proto.records.collections import StoredCollection, visible_to
from ud_proto.records.log import timestamp
from ud_proto.records.storage import RecordsStore
from ud_proto.records.views import VersionView
from ud_proto.records.visibility import is_slug

Payload = TypeVar("Payload")

_INTEGER = re.compile(r"-?[0-9]{1,18}")


class Organisations(Protocol):
    """The directory's groups that have a handle. Routes call these from their threads."""

    def by_handle(self, handle: str) -> Organisation | None: ...
    def by_id(self, id_: str) -> Organisation | None: ...
    def of(self, caller: RecordsCaller) -> list[Organisation]: ...


@define
class RecordsCall:
    """The part of a ``Call`` that is safe off the event loop, with the store beside it.

    Upstream's contract reads a query leniently: a number that is out of range is clamped, and
    one that is malformed is ignored. ``origin`` goes before the path of a URL on this server,
    and is empty behind a proxy. ``likely_origin`` is then what the proxy's headers suggest.
    """

    store: RecordsStore
    organisations: Organisations
    caller: RecordsCaller
    path: Mapping[str, str]
    query: Mapping[str, str]
    body: IO[bytes] = Factory(BytesIO)
    content_type: str = ""
    origin: str = ""
    likely_origin: str = ""
    head_only: bool = False
    collection_id: str | None = None  # set once the caller is known to be able to read it
    _owners: dict[str, Organisation] = Factory(dict)

    def now(self) -> str:
        return timestamp(self.store.now_us())

    def json(self, payload: type[Payload]) -> Payload:
        try:
            return msgspec.json.decode(self.body.read(), type=payload)
        except (ValueError, RecursionError) as error:
            raise RecordsError(400, f"Invalid body: {error}") from None

    def body_digest(self) -> tuple[str, int]:
        """The body's SHA-256 and its size. It can then be read again."""
        hash_ = hashlib.file_digest(self.body, "sha256").hexdigest()  # type: ignore[call-overload]
        size = self.body.seek(0, SEEK_END)
        self.body.seek(0)
        return hash_, size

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

    def collection(self, needed: RecordsAccess = RecordsAccess.PUBLIC) -> StoredCollection:
        """The collection in the path. An unreadable one is an absent one."""
        owner, slug = self.path["owner"], self.path["slug"]
        found = None
        if owner == "_" and parse_guid(slug) == slug:
            found = self.store.collection_by_id(slug)
        elif is_slug(slug) and (owner_id := self.owner_id(owner)):
            found = self.store.collection_by_slug(owner_id, slug)
        collection = visible_to(self.caller, found)
        self.collection_id = collection.id
        collection.require(self.caller, needed)
        return collection

    def view(self, collection: StoredCollection, name: str | None = None) -> VersionView:
        """The version with this name, or else the one in the path."""
        version = self.store.version_named(collection, name or self.path["version"])
        if version is None:
            raise RecordsError(404, "Version not found")
        return VersionView(self.store, version, collection.readable_sets(self.caller))

    def view_at(self, collection: StoredCollection, seq: int) -> VersionView:
        return VersionView(
            self.store,
            self.store.version_at(collection.key, seq),
            collection.readable_sets(self.caller),
        )
