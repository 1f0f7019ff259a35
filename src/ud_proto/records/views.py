"""One version as one caller may see it. Every read of a collection's records goes through here."""

from collections.abc import Iterator
from functools import cached_property
from typing import Unpack

from attrs import frozen

from ud_proto.records.file_names import public_names
from ud_proto.records.rows import ListedFile, StoredRecord, WithheldRecord
from ud_proto.records.storage import RecordsStore, ScanOptions
from ud_proto.records.trees import Summary
from ud_proto.records.versions import StoredVersion
from ud_proto.records.visibility import BOTH_SETS, ReadableSets


@frozen(slots=False)
class VersionView:
    """The part of a version that is in ``sets``, less the records that stewards have blocked."""

    store: RecordsStore
    version: StoredVersion
    sets: ReadableSets

    @cached_property
    def schemas(self) -> dict[str, str]:
        """The hash of each readable type's schema, in order of type."""
        listed = (self.version.sets[private].schemas.items() for private in self.sets)
        return dict(sorted(pair for pairs in listed for pair in pairs))

    @cached_property
    def withheld(self) -> list[WithheldRecord]:
        return [
            record
            for record in self.store.withheld_records(self.version.collection)
            if record.added <= self.version.seq < record.removed and record.private in self.sets
        ]

    @property
    def file_totals(self) -> Summary:
        if True in self.sets:
            return Summary(count=self.version.all_files, bytes=self.version.all_file_bytes)
        return self.version.sets[False].files

    def totals(self, type_: str, among: ReadableSets = BOTH_SETS) -> Summary:
        """The count and size of a type's readable records."""
        sets = [private for private in self.sets if private in among]
        trees = [self.version.sets[private].tree(type_) for private in sets]
        withheld = [e.size for e in self.withheld if e.type == type_ and e.private in sets]
        return Summary(
            count=sum(tree.count for tree in trees) - len(withheld),
            bytes=sum(tree.bytes for tree in trees) - sum(withheld),
        )

    def document(self, hash_: str) -> bytes:
        return self.store.document(self.version.collection, hash_)

    def metadata(self) -> bytes:
        return self.document(hash_) if (hash_ := self.version.metadata_hash) else b"null"

    def record(self, type_: str, id_: str) -> StoredRecord | None:
        if type_ not in self.schemas:
            return None
        return self.store.record(self.version, self.sets, type_, id_)

    def scan(
        self, type_: str, after: str = "", last: str | None = None, **options: Unpack[ScanOptions]
    ) -> Iterator[StoredRecord]:
        """The records with ids above ``after`` and up to ``last``, in order of id."""
        return self.store.scan(self.version, self.sets, type_, after, last, **options)

    def count_after(self, type_: str, after: str) -> int:
        return self.store.count_after(self.version, self.sets, type_, after)

    def files(self, limit: int, offset: int = 0, after: str = "") -> list[ListedFile]:
        found = self.store.list_files(self.version, self.sets, limit, offset, after)
        if True in self.sets:
            return found
        return [file._replace(names=public_names(file.names)) for file in found]

    def count_files_not_in(self, other: StoredVersion) -> int:
        return self.store.count_files_only_in(self.version, other, self.sets)
