"""The ``RecordsStore`` of a daemon: the queries, the files and the checker, put together."""

import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from typing import IO, Any, Concatenate, ParamSpec, TypeVar

from ud_proto.records import RecordsError
from ud_proto.records.collections import StoredCollection
from ud_proto.records.file_uploads import FileUpload
from ud_proto.records.plans import PushPlan, plan_push
from ud_proto.records.sessions import StoredSession
from ud_server.records import worker
from ud_server.records.store import (
    collections,
    commit,
    denylist,
    file_uploads,
    files,
    lookups,
    nodes,
    reads,
    schemas,
    sessions,
    staging,
    versions,
)
from ud_server.records.store.database import Database
from ud_server.records.store.resources import StoreResources
from ud_server.records.uploading import check_batch

log = logging.getLogger(__name__)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _method(
    query: Callable[Concatenate[Database, Arguments], Result],
) -> Callable[Concatenate[StoreResources, Arguments], Result]:
    """``query`` as a method, which runs it on the store's database."""

    def method(
        store: StoreResources, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return query(store.database, *args, **kwargs)

    return method


class SqlRecordsStore(StoreResources):
    collection_by_id = _method(collections.by_id)
    collection_by_slug = _method(collections.by_slug)
    collections_of = _method(collections.of_owner)
    count_by_owner = _method(collections.count_by_owner)
    search_collections = _method(collections.search)
    create_collection = _method(collections.create)
    change_collection = _method(collections.change)

    version_at = _method(versions.at)
    version_named = _method(versions.named)
    versions_between = _method(versions.between)
    version_dates = _method(versions.dates)
    document = _method(versions.document)
    tree_spans = _method(nodes.spans)

    text_of = _method(reads.text_of)
    record = _method(reads.record)
    scan = _method(reads.scan)
    count_after = _method(reads.count_after)
    record_runs = _method(reads.runs)
    list_files = _method(reads.list_files)
    count_files_only_in = _method(reads.count_files_only_in)
    published_file = _method(files.published)

    records_by_hash = _method(lookups.records)
    first_addition = _method(lookups.first_addition)
    containing_versions = _method(lookups.containing_versions)
    collection_with_file = _method(lookups.collection_with_file)

    find_schema = _method(schemas.find)
    search_schemas = _method(schemas.search)
    schema_uses = _method(schemas.usage)
    labels_of = _method(schemas.labels_of)
    add_label = _method(schemas.add_label)
    remove_label = _method(schemas.remove_label)

    blocked_hashes = _method(denylist.everything)
    withheld_records = _method(denylist.withheld_entries)
    is_blocked = _method(denylist.is_blocked)
    block = _method(denylist.block)
    unblock = _method(denylist.unblock)

    find_session = _method(sessions.find)
    abandon_session = _method(sessions.abandon)
    needed_files = _method(sessions.needed_files)
    stage_names = _method(sessions.stage_names)

    find_upload = _method(file_uploads.find)
    reject_upload = _method(file_uploads.reject)
    complete_upload = _method(file_uploads.complete)

    def now_us(self) -> int:
        return self.clock()

    def log_key(self) -> Mapping[str, str]:
        return self.secrets.log_signer.public_key

    def link_key(self) -> bytes:
        return self.secrets.url_key

    def delete_collection(self, collection: StoredCollection, if_unused: bool) -> None:
        collections.remove(self.database, collection, if_unused)
        self.blobs.delete_collection(collection.id)

    def put_file(
        self,
        collection: StoredCollection,
        hash_: str,
        content: IO[bytes],
        size: int,
        media_type: str,
    ) -> None:
        file_uploads.put_off_sweep(self.database, collection, hash_, self.clock())
        self.blobs.put(collection.id, hash_, content, media_type)
        with self._unless_deleted(collection):
            files.note_upload(self.database, collection, hash_, size, media_type)

    def begin_upload(
        self, collection: StoredCollection, hash_: str, size: int, media_type: str, now_us: int
    ) -> str:
        self._sweep_uploads(now_us)
        return file_uploads.begin(self.database, collection, hash_, size, media_type, now_us)

    def _sweep_uploads(self, now_us: int) -> None:
        try:
            file_uploads.sweep(self.database, self.blobs.delete, now_us)
        except Exception as error:
            if self.database.is_outage(error):
                raise
            # Trouble with another's old bytes must not stop this push. The next one tries again.
            log.warning("lapsed uploads could not be deleted: %s", error)

    def receive_upload(
        self, collection: StoredCollection, upload: FileUpload, content: IO[bytes]
    ) -> None:
        self.blobs.put(collection.id, upload.hash, content, upload.media_type)
        with self._unless_deleted(collection):
            file_uploads.note_received(self.database, collection, upload)

    @contextmanager
    def _unless_deleted(self, collection: StoredCollection) -> Iterator[None]:
        """Bytes that were stored while their collection was being deleted must not stay."""
        try:
            yield
        except RecordsError:
            self.blobs.delete_collection(collection.id)
            raise

    def read_file(self, collection: StoredCollection, hash_: str) -> Iterator[bytes]:
        return self.blobs.read(collection.id, hash_)

    def presigned_url(self, collection: StoredCollection, hash_: str) -> str | None:
        return self.blobs.presign(collection.id, hash_)

    def plan_push(
        self, body: bytes, schemas: Mapping[str, bytes], metadata: bytes
    ) -> tuple[str | None, PushPlan, dict[str, bool]]:
        return self.checker.run(plan_push, body, schemas, metadata)

    def open_session(
        self,
        collection: StoredCollection,
        caller: str,
        plan: PushPlan,
        declarations: Mapping[str, bool],
        now_us: int,
    ) -> StoredSession:
        self._sweep_uploads(now_us)
        return sessions.begin(self.database, collection, caller, plan, declarations, now_us)

    def stage_records(
        self, collection: StoredCollection, session: StoredSession, body: bytes
    ) -> int:
        plan, uploads = session.plan(), staging.next_uploads(self.database)
        parts = check_batch(self.checker, body, plan, uploads)
        sessions.stage(self.database, collection, session, parts, self.clock())
        return sum(part.lines for part in parts)

    def stage_deletes(
        self, collection: StoredCollection, session: StoredSession, body: bytes
    ) -> int:
        plan, uploads = session.plan(), staging.next_uploads(self.database)
        packed = self.checker.run(worker.pack_deletes, body, plan.deletable_types(), uploads[0])
        sessions.stage(self.database, collection, session, [packed], self.clock())
        return packed.lines

    def commit(self, collection: StoredCollection, session: StoredSession) -> dict[str, Any]:
        sessions.start_commit(self.database, session, self.clock())
        return commit.commit(self, collection, session)

    def commit_in_background(self, collection: StoredCollection, session: StoredSession) -> None:
        sessions.start_commit(self.database, session, self.clock())
        running = self.background.submit(commit.commit, self, collection, session)
        running.add_done_callback(_log_failure)


def _log_failure(running: Future[Any]) -> None:
    error = running.exception()
    if error and not isinstance(error, RecordsError):
        log.error("a commit failed", exc_info=error)
