"""What a folder has that a collection's head does not, and sending it as one push."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ud_client.errors import TransportError
from ud_client.records.client import RecordsClient
from ud_client.records.file_transfer import check_size, counting, send_file
from ud_client.records.folder import FILES, FolderError, Progress
from ud_client.records.index import Comparison, Line
from ud_client.records.local import LocalFolder
from ud_client.records.payloads import Committed, Counts, ManifestEntry, PushSession, Version
from ud_client.records.safeguards import Effect
from ud_proto.records import RecordsError, Schema, SchemaError
from ud_proto.records.batches import check_records

_BATCH_BYTES = 4 * 1024 * 1024
_BATCH_LINES = 5000
_BATCH_KEYS = 1000
# A commit that touches more records than this is polled for.
_QUICK_COMMIT_RECORDS = 200_000


class Delta:
    """Making one only reads the collection. ``effect`` then says what ``send`` would do to it."""

    def __init__(
        self,
        client: RecordsClient,
        local: LocalFolder,
        name: str,
        head: Version | None,
        delete: list[tuple[str, str]],
        progress: Progress,
    ) -> None:
        self.records_sent = self.files_sent = 0
        self._client = client
        self._local = local
        self._name = name
        self._head = head
        self._delete = delete
        self._progress = progress
        self._schemas = local.choose_schemas(head.schemas if head else {})
        self._held = {file.hash: file for file in (client.files(name, head.semver) if head else ())}
        self._wanted = local.files.keys() | local.referenced
        # A file that no record refers to is kept by declaring it.
        self._declared = local.files.keys() - local.referenced
        self._were_declared = {h for h, file in self._held.items() if not file.reference_count}
        self.effect = Effect(
            self._compare(),
            files_kept=len(self._held.keys() & self._wanted),
            files_removed=len(self._held.keys() - self._wanted),
            leaves_no_records=not local.records.count,
        )

    def rehearse(self) -> tuple[Counts | None, int, int]:
        """Check what the server would. Returns the changes, and how many records and files go."""
        compiled = {}
        for slug, document in self._schemas.items():
            try:
                compiled[slug] = Schema(document)
            except SchemaError as error:
                raise FolderError(f"Invalid schema for {slug!r}: {error}") from None
        for batch in _batches(self._local.records.lines()):
            with _faults_placed(batch):
                check_records(b"\n".join(line.text for line in batch), compiled, False)
        new_files = sorted(self._wanted - self._held.keys())
        for hash_ in new_files:
            self._path_of(hash_)
        changes = self.counts() if self.changes_the_head() else None
        return changes, self._local.records.changed_count(), len(new_files)

    def counts(self) -> Counts:
        found = self.effect.records
        added = self._local.records.count - found.kept - found.updated
        return Counts(added, found.removed + len(self._delete), found.updated)

    def changes_the_head(self) -> bool:
        has_the_files = self._wanted <= self._held.keys()
        return not (self.counts() == Counts() and has_the_files and self._has_the_rest())

    def send(self, message: str | None) -> Committed | None:
        """None if there was nothing to change."""
        session = self._open(message)
        try:
            gone = (key for key in self._local.records.deletes() if key[0] in self._schemas)
            deletes = chain(gone, self._delete)
            while some := list(islice(deletes, _BATCH_KEYS)):
                self._client.send_deletes(session, some)
            self._send_records(session)
            self._send_names(session)
            self._upload(session, session.needed_files)
            return self._commit(session)
        except BaseException:
            with suppress(RecordsError, TransportError):
                self._client.abandon(session)
            raise

    def _compare(self) -> Comparison:
        def private(types: dict[str, dict[str, Any]]) -> set[str]:
            return {slug for slug, schema in types.items() if schema.get("private")}

        def manifest(head: Version) -> Iterator[ManifestEntry]:
            for number, entry in enumerate(self._client.manifest(self._name, head.semver), 1):
                if number % _BATCH_LINES == 0:
                    self._progress(f"Comparing with {head.semver}", number, head.record_count)
                yield entry

        now, head = private(self._schemas), self._head
        # Within a private type, a manifest cannot show which records are flagged themselves.
        resent = private(head.schemas) - now if head else set()
        return self._local.records.compare(manifest(head) if head else (), now, resent)

    def _has_the_rest(self) -> bool:
        """Whether the head has these schemas, this metadata and these files, so named."""
        head, local = self._head, self._local
        return (
            head is not None
            and head.schemas == self._schemas
            and local.metadata in (None, head.metadata)
            and self._declared == self._were_declared
            and all(self._held[h].names == names for h, names in local.file_names.items())
        )

    def _open(self, message: str | None) -> PushSession:
        base = self._head.semver if self._head else None
        session = self._client.open_push(
            self._name,
            base=base,
            schemas=self._schemas,
            metadata=self._local.metadata,
            declare_files=sorted(self._declared - self._were_declared),
            undeclare_files=sorted(self._were_declared - self._declared),
            message=message,
        )
        if session.base != base:  # no way exists to say "expect no version"
            self._client.abandon(session)
            raise RecordsError(409, "Version conflict", {"currentVersion": session.base})
        return session

    def _send_records(self, session: PushSession) -> None:
        total = self._local.records.changed_count()
        for batch in _batches(self._local.records.lines(changed_only=True)):
            with _faults_placed(batch):
                self._client.send_records(session, (line.text for line in batch))
            self.records_sent += len(batch)
            self._progress("Sending records", self.records_sent, total)

    def _send_names(self, session: PushSession) -> None:
        """All of them, since a file that turns public does not take its names along."""
        names = iter(self._local.file_names.items())
        while "file_name_bytes" in session.limits and (some := dict(islice(names, _BATCH_KEYS))):
            self._client.name_files(session, some)

    def _path_of(self, hash_: str) -> Path:
        if hash_ not in self._local.files:
            folder = self._local.path / FILES
            raise FolderError(f"a record refers to sha256:{hash_}, which is not in {folder}")
        return self._local.files[hash_]

    def _upload(self, session: PushSession, hashes: list[str]) -> None:
        paths = {hash_: self._path_of(hash_) for hash_ in hashes}
        total = sum(check_size(path, session.limits) for path in paths.values())
        advance = counting(self._progress, "Sending bytes of files", total)
        for hash_, path in paths.items():
            send_file(self._client, self._name, path, hash_, session.limits, advance)
            self.files_sent += 1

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


@contextmanager
def _faults_placed(batch: list[Line]) -> Iterator[None]:
    """Gives each fault of a refused batch its file and its line there."""
    try:
        yield
    except RecordsError as refusal:
        for fault in refusal.details.get("validationErrors", ()):
            fault["path"], fault["line"], _ = batch[fault["line"] - 1]
        raise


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
