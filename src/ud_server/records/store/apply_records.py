"""Writes a session's records into the entries and trees, a page at a time."""

from collections import Counter
from operator import itemgetter
from typing import Any

from sqlalchemy import Select, bindparam, select, update

from ud_proto.records import packing, trees
from ud_proto.records.packing import StagedRow
from ud_proto.records.plans import PlannedType
from ud_proto.records.record_edits import (
    HeldRecord,
    RecordCounts,
    RecordEdits,
    changes_every_record,
    edit_records,
    implied_rows,
)
from ud_proto.records.versions import StoredVersion
from ud_server.records.store import staging
from ud_server.records.store.database import SqlTransaction
from ud_server.records.store.nodes import TreeEditor
from ud_server.records.store.tables import LIVE, entries, staged_files

_ROW_COLUMNS = ("id", "block", "start", "flagged", "hash", "size", "files")
UPDATE_ENTRY = update(entries).where(entries.c.key == bindparam("entry"))


def in_head(base: StoredVersion, type_: str, *columns: str) -> Select[*tuple[Any, ...]]:
    return select(*entries.c[columns]).where(
        entries.c.collection == base.collection, entries.c.type == type_, entries.c.removed == LIVE
    )


class RecordApplier:
    """``counts`` gathers the records added, removed and updated over every type."""

    def __init__(self, transaction: SqlTransaction, session: int, base: StoredVersion) -> None:
        self.counts = RecordCounts()
        self.used_blocks = staging.UsedBlocks()
        self._transaction = transaction
        self._session = session
        self._base = base

    def apply(self, slug: str, planned: PlannedType | None) -> dict[bool, trees.Summary]:
        """The type's new tree in each set. Without a plan, the type loses its records."""
        if changes_every_record(self._base, slug, planned):
            self._stage_implied(slug, planned)
        private_type = planned is not None and planned.private
        editors = {
            private: TreeEditor(self._transaction, self._base, private, slug)
            for private in (False, True)
        }
        for page in staging.pages(self._transaction, self._session, slug):
            edits = edit_records(page, self._held(slug, page), private_type, self.counts)
            self._write(slug, edits)
            for private, editor in editors.items():
                editor.update(edits.trees[private])
        return {private: editor.finish() for private, editor in editors.items()}

    def _stage_implied(self, slug: str, planned: PlannedType | None) -> None:
        query = in_head(self._base, slug, *_ROW_COLUMNS).where(entries.c.id > bindparam("after"))
        query, after = query.order_by(entries.c.id).limit(staging.PAGE_ROWS), ""
        while page := self._transaction.rows(query, after=after):
            rows = implied_rows(map(tuple, page), planned)
            staging.add_chunks(self._transaction, self._session, packing.chunks(slug, rows))
            after = page[-1].id

    def _write(self, slug: str, edits: RecordEdits) -> None:
        seq = self._base.seq + 1
        closed = [{"entry": key, "removed": seq} for key in edits.closed]
        reflagged = [{"entry": key, "flagged": flag} for key, flag in edits.reflagged.items()]
        self._transaction.run_many(UPDATE_ENTRY, closed)
        self._transaction.run_many(UPDATE_ENTRY, reflagged)
        for private, rows in edits.opened.items():
            self._open(slug, private, rows)
        self._stage_references(edits.references)

    def _held(self, slug: str, page: list[StagedRow]) -> dict[str, HeldRecord]:
        if not any(access_set.tree(slug).count for access_set in self._base.sets.values()):
            return {}
        query = in_head(self._base, slug, *HeldRecord._fields)
        found = self._transaction.rows_among(query, entries.c.id, [row[0] for row in page])
        return {entry[0]: HeldRecord._make(entry) for entry in found}

    def _open(self, slug: str, private: bool, rows: list[StagedRow]) -> None:
        self.used_blocks.add(map(itemgetter(1), rows))
        self._transaction.load(
            entries,
            _ROW_COLUMNS,
            rows,
            collection=self._base.collection,
            type=slug,
            private=private,
            added=self._base.seq + 1,
            removed=LIVE,
        )

    def _stage_references(self, references: Counter[tuple[str, bool]]) -> None:
        if not references:
            return
        insert = self._transaction.insert(staged_files)
        sums = {
            name: staged_files.c[name] + insert.excluded[name]
            for name in ("public_change", "private_change")
        }
        self._transaction.run_many(
            insert.on_conflict_do_update(index_elements=list(staged_files.primary_key), set_=sums),
            [
                {
                    "session": self._session,
                    "hash": file,
                    "public_change": references[file, False],
                    "private_change": references[file, True],
                }
                for file in sorted({file for file, _ in references})
            ],
        )
