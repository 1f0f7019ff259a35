"""Publishing a folder as a collection's next version."""

import mimetypes
import os
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from attrs import define

from ud_client.errors import TransportError
from ud_client.records.client import RecordsClient
from ud_client.records.folder import FILES, FolderError, State, read_state, write_state
from ud_client.records.local import Line, LocalFolder, Progress
from ud_client.records.payloads import Collection, Committed, Counts, PushSession, Version
from ud_proto.records import RecordsError

_BATCH_BYTES = 4 * 1024 * 1024
_BATCH_LINES = 5000
# A commit that touches more records than this is polled for.
_QUICK_COMMIT_RECORDS = 200_000


@define
class Pushed:
    """``changes`` is None if the collection already had exactly this, and no version was made."""

    collection: str
    created: bool
    semver: str
    hash: str
    changes: Counts | None
    records_sent: int
    files_sent: int


def push_folder(
    client: RecordsClient,
    folder: Path | str,
    collection: str | None = None,
    *,
    message: str | None = None,
    public: bool = False,
    force: bool = False,
    delete: Iterable[tuple[str, str]] = (),
    progress: Progress = lambda *_: None,
) -> Pushed:
    """Make the collection hold what the folder holds, sending only what differs.

    An absent collection is created, and is private unless ``public``. Without ``force``, a folder
    that is behind the collection is refused. ``delete`` names more types and ids to remove: a
    blocked record is not listed, so its absence from the folder cannot be noticed.
    """
    folder, delete = Path(folder), list(delete)
    state = read_state(folder)
    name = collection or _present_name(client, folder, state)
    with closing(LocalFolder(folder)) as local:
        local.read(progress)
        local.refuse_held(delete)
        target, created = _find_or_create(client, name, public)
        head = client.version(name, target.head.semver) if target.head else None
        if head and state and state.collection_id == target.id and not force:
            _require_current(state, head, name)
        push = _Push(client, local, name, head, progress)
        committed = push.run(message, delete)
    latest = committed or head
    assert latest
    if os.access(folder, os.W_OK):
        write_state(folder, State(target.id, name, latest.semver, latest.hash, True, local.digests))
    changes = committed.changes if committed else None
    return Pushed(
        name, created, latest.semver, latest.hash, changes, push.records_sent, push.files_sent
    )


def _present_name(client: RecordsClient, folder: Path, state: State | None) -> str:
    """Found by id, since a rename or a change of handle may have given the old name to another."""
    if state is None:
        raise FolderError(f"{folder} has not been pushed before: name a collection, OWNER/SLUG")
    try:
        found = client.collection(f"_/{state.collection_id}")
    except RecordsError as refusal:
        if refusal.status != 404:
            raise
        raise FolderError(
            f"{folder} came from {state.collection}, which is deleted, hidden from you or on "
            "another server: name a collection, OWNER/SLUG"
        ) from None
    return f"{found.owner.handle}/{found.slug}"


def _find_or_create(client: RecordsClient, name: str, public: bool) -> tuple[Collection, bool]:
    try:
        found = client.collection(name)
    except RecordsError as refusal:
        if refusal.status != 404:
            raise
        client.create_collection(name, public=public)
        return client.collection(name), True
    if public and found.visibility != "public":
        raise FolderError(
            f"{name} exists and is private, and a push never makes one public: "
            f"`ud records set {name} --public` does"
        )
    return found, False


def _require_current(state: State, head: Version, name: str) -> None:
    if state.version_hash != head.hash:
        raise FolderError(
            f"{name} is at {head.semver}, and this folder is from {state.semver}: "
            "pull first, or force the push to replace what has changed since"
        )
    if not state.complete:
        raise FolderError(
            f"this folder was pulled without the private records of {name}, which a push would "
            "remove: pull again as a member, or force the push"
        )


class _Push:
    def __init__(
        self,
        client: RecordsClient,
        local: LocalFolder,
        name: str,
        head: Version | None,
        progress: Progress,
    ) -> None:
        self.records_sent = self.files_sent = 0
        self._client = client
        self._local = local
        self._name = name
        self._head = head
        self._progress = progress

    def run(self, message: str | None, delete: Iterable[tuple[str, str]]) -> Committed | None:
        schemas = self._local.choose_schemas(self._head.schemas if self._head else {})
        session = self._open(schemas, message)
        try:
            if self._head:
                self._compare(self._head, schemas)
            deletes = chain((key for key in self._local.deletes() if key[0] in schemas), delete)
            while some := list(islice(deletes, _BATCH_LINES // 5)):
                self._client.send_deletes(session, some)
            self._send_records(session)
            self._upload(session, session.needed_files)
            return self._commit(session)
        except BaseException:
            with suppress(RecordsError, TransportError):
                self._client.abandon(session)
            raise

    def _open(self, schemas: dict[str, dict[str, Any]], message: str | None) -> PushSession:
        # A file that no record refers to is kept by declaring it.
        declared = self._local.files.keys() - self._local.referenced
        base = self._head.semver if self._head else None
        held = self._client.files(self._name, base) if base else ()
        were_declared = {file.hash for file in held if not file.reference_count}
        session = self._client.open_push(
            self._name,
            base=base,
            schemas=schemas,
            metadata=self._local.metadata,
            declare_files=sorted(declared - were_declared),
            undeclare_files=sorted(were_declared - declared),
            message=message,
        )
        if session.base != base:  # no way exists to say "expect no version"
            self._client.abandon(session)
            raise RecordsError(409, "Version conflict", {"currentVersion": session.base})
        return session

    def _compare(self, head: Version, schemas: dict[str, dict[str, Any]]) -> None:
        def private(types: dict[str, dict[str, Any]]) -> set[str]:
            return {slug for slug, schema in types.items() if schema.get("private")}

        def manifest() -> Iterator[Any]:
            for number, entry in enumerate(self._client.manifest(self._name, head.semver), 1):
                if number % _BATCH_LINES == 0:
                    self._progress(f"Comparing with {head.semver}", number, head.record_count)
                yield entry

        # Within a private type, a manifest cannot show which records are flagged themselves.
        self._local.compare(manifest(), private(schemas), private(head.schemas) - private(schemas))

    def _send_records(self, session: PushSession) -> None:
        total = self._local.changed_count()
        for batch in _batches(self._local.changed()):
            try:
                self._client.send_records(session, (line.text for line in batch))
            except RecordsError as refusal:
                for fault in refusal.details.get("validationErrors", ()):
                    fault["path"], fault["line"], _ = batch[fault["line"] - 1]
                raise
            self.records_sent += len(batch)
            self._progress("Sending records", self.records_sent, total)

    def _upload(self, session: PushSession, hashes: list[str]) -> None:
        for number, hash_ in enumerate(hashes, 1):
            path = self._local.files.get(hash_)
            if path is None:
                folder = self._local.path / FILES
                raise FolderError(f"a record refers to sha256:{hash_}, which is not in {folder}")
            if path.stat().st_size > (limit := session.limits["file_bytes"]):
                raise FolderError(f"{path} is over the limit of {limit:,} bytes for a file")
            media_type = mimetypes.guess_type(path)[0] or "application/octet-stream"
            if self._client.upload_file(self._name, path.read_bytes(), media_type) != hash_:
                raise FolderError(f"{path} changed during the push")
            self.files_sent += 1
            self._progress("Sending files", number, len(hashes))

    def _commit(self, session: PushSession) -> Committed | None:
        size = self.records_sent + (self._head.record_count if self._head else 0)
        while True:
            self._progress("Committing", 0, None)
            try:
                return self._client.commit(session, in_background=size > _QUICK_COMMIT_RECORDS)
            except RecordsError as refusal:
                if refusal.status == 409 and "hash" in refusal.details:
                    return None
                if not refusal.details.get("filesNeeded"):
                    raise
                needed = refusal.details["filesNeeded"]
            self._upload(session, needed)


def _batches(lines: Iterable[Line]) -> Iterator[list[Line]]:
    batch: list[Line] = []
    size = 0
    for line in lines:
        if batch and (size + len(line.text) > _BATCH_BYTES or len(batch) == _BATCH_LINES):
            yield batch
            batch, size = [], 0
        batch.append(line)
        size += len(line.text)
    if batch:
        yield batch
