"""What the records API asks of a store. A driver supplies one, and every method may block.

Where a method takes a caller or ``sets``, the store must leave out whatever those cannot read, and
every blocked record. An ``int`` collection is a collection's key.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any, Protocol, TypedDict, Unpack

from ud_proto.records.collections import CollectionSearch, StoredCollection
from ud_proto.records.file_uploads import FileUpload
from ud_proto.records.plans import PushPlan
from ud_proto.records.rows import (
    Addition,
    BlockedHash,
    ListedFile,
    RecordRun,
    SchemaInHead,
    StoredRecord,
    VersionDate,
    VisibleSchema,
    WithheldRecord,
)
from ud_proto.records.sessions import StoredSession
from ud_proto.records.trees import Span
from ud_proto.records.versions import StoredVersion
from ud_proto.records.visibility import ReadableSets, RecordsCaller


class ScanOptions(TypedDict, total=False):
    texts: bool  # False if the texts will not be read
    skip: int
    expected: int | None  # how many records will be taken, if that is known
    absent_at: int | None  # only the records that this other version does not share


class CollectionStore(Protocol):
    def collection_by_id(self, id_: str, /) -> StoredCollection | None: ...
    def collection_by_slug(self, owner: str, slug: str, /) -> StoredCollection | None: ...
    def collections_of(self, caller: RecordsCaller, owner: str, /) -> list[StoredCollection]: ...
    def count_by_owner(self, matching: CollectionSearch, /) -> list[tuple[str, int]]: ...
    def search_collections(
        self,
        matching: CollectionSearch,
        owner: str | None,
        sort: str | None,
        limit: int,
        offset: int,
        /,
    ) -> list[StoredCollection]: ...
    def create_collection(
        self, owner: str, slug: str, name: str, about: str | None, public: bool, now: str, /
    ) -> str:
        """Returns its id. Raises a 409 if the slug is taken, as a change does."""

    def change_collection(
        self, collection: StoredCollection, changes: dict[str, Any], now: str, /
    ) -> None: ...
    def delete_collection(self, collection: StoredCollection, if_unused: bool, /) -> None: ...


class VersionStore(Protocol):
    def version_at(self, collection: int, seq: int, /) -> StoredVersion: ...
    def version_named(self, collection: StoredCollection, name: str, /) -> StoredVersion | None: ...
    def versions_between(
        self, collection: StoredCollection, after: int, last: int, /
    ) -> list[StoredVersion]: ...
    def version_dates(self, collection: int, seqs: list[int], /) -> list[VersionDate]: ...
    def document(self, collection: int, hash_: str, /) -> bytes:
        """A schema's text, or metadata."""

    def tree_spans(
        self, version: StoredVersion, private: bool, type_: str, /
    ) -> Iterator[Span]: ...
    def log_key(self) -> Mapping[str, str]:
        """The public half of the key that signs the log."""


class ContentStore(Protocol):
    """Read it through a ``VersionView``."""

    def text_of(self, record: StoredRecord, /) -> bytes: ...
    def withheld_records(self, collection: int, /) -> list[WithheldRecord]: ...
    def record(
        self, version: StoredVersion, sets: ReadableSets, type_: str, id_: str, /
    ) -> StoredRecord | None: ...
    def scan(
        self,
        version: StoredVersion,
        sets: ReadableSets,
        type_: str,
        after: str,
        last: str | None,
        /,
        **options: Unpack[ScanOptions],
    ) -> Iterator[StoredRecord]: ...
    def count_after(
        self, version: StoredVersion, sets: ReadableSets, type_: str, after: str, /
    ) -> int: ...
    def record_runs(
        self, head: StoredVersion, sets: ReadableSets, type_: str, id_: str, since: int, /
    ) -> list[RecordRun] | None:
        """Those that lasted until version ``since``, or None if there never was one."""

    def list_files(
        self, version: StoredVersion, sets: ReadableSets, limit: int, offset: int, after: str, /
    ) -> list[ListedFile]: ...
    def count_files_only_in(
        self, version: StoredVersion, other: StoredVersion, sets: ReadableSets, /
    ) -> int: ...


class LookupStore(Protocol):
    """By hash, across collections."""

    def records_by_hash(
        self, caller: RecordsCaller, hashes: Sequence[str], /
    ) -> dict[str, StoredRecord]: ...
    def first_addition(self, caller: RecordsCaller, hash_: str, /) -> Addition | None: ...
    def containing_versions(
        self, caller: RecordsCaller, hash_: str, /
    ) -> tuple[list[tuple[Addition, str, str]], bool]:
        """The collection, time and semver of each, oldest first, and whether there are more."""

    def collection_with_file(self, caller: RecordsCaller, hash_: str, /) -> str | None: ...


class SchemaStore(Protocol):
    def find_schema(self, caller: RecordsCaller, hash_: str, /) -> VisibleSchema | None: ...
    def search_schemas(
        self, caller: RecordsCaller, filters: Mapping[str, str], limit: int, offset: int, /
    ) -> list[VisibleSchema]: ...
    def schema_uses(self, caller: RecordsCaller, hash_: str, /) -> list[SchemaInHead]: ...
    def labels_of(self, organisations: frozenset[str] | None, hash_: str, /) -> dict[str, str]:
        """Each label that these organisations see, with the time it was first added."""

    def add_label(self, caller: RecordsCaller, hash_: str, label: str, now: str, /) -> bool:
        """Returns whether the label is new to the caller."""

    def remove_label(self, hash_: str, label: str, /) -> None: ...


class DenylistStore(Protocol):
    def blocked_hashes(self) -> list[BlockedHash]: ...
    def is_blocked(self, hash_: str, /) -> bool: ...
    def block(self, hash_: str, kind: str, reason: str | None, now: str, /) -> None: ...
    def unblock(self, hash_: str, /) -> None: ...


class FileStore(Protocol):
    def put_file(
        self,
        collection: StoredCollection,
        hash_: str,
        content: IO[bytes],
        size: int,
        media_type: str,
        /,
    ) -> None: ...
    def published_file(
        self, collection: StoredCollection, hash_: str, sets: ReadableSets, /
    ) -> tuple[int, str] | None:
        """The size and media type of a file that any version has held in one of ``sets``."""

    def read_file(self, collection: StoredCollection, hash_: str, /) -> Iterator[bytes]: ...
    def presigned_url(self, collection: StoredCollection, hash_: str, /) -> str | None:
        """A URL at the store itself, or None if this server has to serve the bytes."""

    def link_key(self) -> bytes:
        """The secret that signs this server's own links."""


class UploadStore(Protocol):
    """Large files. ``FileUpload`` has the steps."""

    def begin_upload(
        self, collection: StoredCollection, hash_: str, size: int, media_type: str, now_us: int, /
    ) -> str: ...
    def find_upload(self, collection: StoredCollection, id_: str, /) -> FileUpload | None: ...
    def receive_upload(
        self, collection: StoredCollection, upload: FileUpload, content: IO[bytes], /
    ) -> None: ...
    def reject_upload(
        self, collection: StoredCollection, upload: FileUpload, why: str, /
    ) -> None: ...
    def complete_upload(self, collection: StoredCollection, upload: FileUpload, /) -> None: ...


class PushStore(Protocol):
    """It checks a publisher's input apart from the server, since a schema can take for ever."""

    def plan_push(
        self, body: bytes, schemas: Mapping[str, bytes], metadata: bytes, /
    ) -> tuple[str | None, PushPlan, dict[str, bool]]: ...
    def open_session(
        self,
        collection: StoredCollection,
        caller: str,
        plan: PushPlan,
        declarations: Mapping[str, bool],
        now_us: int,
        /,
    ) -> StoredSession: ...
    def find_session(
        self, collection: StoredCollection, id_: str, now_us: int, /
    ) -> StoredSession: ...
    def abandon_session(self, collection: StoredCollection, id_: str, now_us: int, /) -> None: ...
    def needed_files(
        self, collection: StoredCollection, session: StoredSession, /
    ) -> list[str]: ...
    def stage_records(
        self, collection: StoredCollection, session: StoredSession, body: bytes, /
    ) -> int:
        """Returns the number of lines, as ``stage_deletes`` does."""

    def stage_deletes(
        self, collection: StoredCollection, session: StoredSession, body: bytes, /
    ) -> int: ...
    def stage_names(
        self, session: StoredSession, names: Mapping[str, str], now_us: int, /
    ) -> None: ...
    def commit(self, collection: StoredCollection, session: StoredSession, /) -> dict[str, Any]: ...
    def commit_in_background(
        self, collection: StoredCollection, session: StoredSession, /
    ) -> None: ...


class RecordsStore(
    CollectionStore,
    VersionStore,
    ContentStore,
    LookupStore,
    SchemaStore,
    DenylistStore,
    FileStore,
    UploadStore,
    PushStore,
    Protocol,
):
    """The whole of a store."""

    def now_us(self) -> int: ...
