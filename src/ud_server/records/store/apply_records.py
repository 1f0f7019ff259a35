"""Applies a session's records to the entries and trees, a page at a time."""

from collections import Counter
from operator import itemgetter
from typing import Any

from sqlalchemy import Select, bindparam, select, update

from ud_proto.records import trees
from ud_proto.records.plans import PlannedType
from ud_server.records import packing
from ud_server.records.packing import Row
from ud_server.records.store import staging
from ud_server.records.store.database import AnyRow, Transaction
from ud_server.records.store.nodes import TreeEditor
from ud_server.records.store.tables import LIVE, entries, staged_files
from ud_server.records.store.versions import Version

_ROW_COLUMNS = ("id", "block", "start", "flagged", "hash", "size", "files")
UPDATE_ENTRY = update(entries).where(entries.c.key == bindparam("entry"))

_tree_entry = itemgetter(0, 4, 5)


def in_head(base: Version, type_: str, *columns: str) -> Select[*tuple[Any, ...]]:
    return select(*entries.c[columns]).where(
        entries.c.collection == base.collection, entries.c.type == type_, entries.c.removed == LIVE
    )


class RecordApplier:
    """``counts`` gathers the records added, removed and updated over every type."""

    def __init__(self, transaction: Transaction, session: int, base: Version) -> None:
        self.counts = {"added": 0, "removed": 0, "updated": 0}
        self.used_blocks = staging.UsedBlocks()
        self._transaction = transaction
        self._session = session
        self._base = base

    def apply(self, slug: str, planned: PlannedType | None) -> dict[bool, trees.Summary]:
        """The type's new tree in each set. Without a plan, the type loses its records."""
        private_type = planned is not None and planned.private
        was_private_type = slug not in self._base.sets[False].schemas
        if slug in self._base.schemas and (planned is None or private_type != was_private_type):
            self._stage_retained(slug, keep=planned is not None)
        editors = {
            private: TreeEditor(self._transaction, self._base, private, slug)
            for private in (False, True)
        }
        for page in staging.pages(self._transaction, self._session, slug):
            for private, changes in self._apply_page(slug, page, private_type).items():
                editors[private].update(changes)
        return {private: editor.finish() for private, editor in editors.items()}

    def _stage_retained(self, slug: str, *, keep: bool) -> None:
        """Treat the head's records as sent again, or as deleted, before the session's batches."""
        query = in_head(self._base, slug, *_ROW_COLUMNS).where(entries.c.id > bindparam("after"))
        query, after = query.order_by(entries.c.id).limit(staging.PAGE_ROWS), ""
        while page := self._transaction.rows(query, after=after):
            rows = [
                (id_, block, start, +flagged, hash_, size, files)
                if keep
                else packing.deletion(id_, 0)
                for id_, block, start, flagged, hash_, size, files in page
            ]
            staging.add_chunks(self._transaction, self._session, packing.chunks(slug, rows))
            after = page[-1].id

    def _apply_page(
        self, slug: str, page: list[Row], private_type: bool
    ) -> dict[bool, list[trees.TreeEdit]]:
        """Returns how each set's tree changes."""
        held = self._held(slug, page)
        opened: dict[bool, list[Row]] = {False: [], True: []}
        changes: dict[bool, list[trees.TreeEdit]] = {False: [], True: []}
        references: Counter[tuple[str, bool]] = Counter()
        closed, reflagged = [], []
        added = 0
        for row in page:
            id_, _, _, flagged, hash_, _, files = row
            private = private_type or flagged == 1
            if id_ in held:
                _, key, was_private, was_flagged, old_hash, old_files = held[id_]
                if (hash_, private) == (old_hash, was_private):
                    if flagged != was_flagged:
                        reflagged.append({"entry": key, "flagged": bool(flagged)})
                    continue
                self.counts["updated" if hash_ else "removed"] += 1
                closed.append({"entry": key, "removed": self._base.seq + 1})
                references.subtract((file, was_private) for file in old_files.split())
                if hash_ is None or private != was_private:
                    changes[was_private].append((id_, None))
            elif hash_:
                added += 1
            if hash_:
                opened[private].append(row)
                changes[private].append((id_, _tree_entry(row)))
                if files:
                    references.update((file, private) for file in files.split())
        self.counts["added"] += added
        self._transaction.run_many(UPDATE_ENTRY, closed)
        self._transaction.run_many(UPDATE_ENTRY, reflagged)
        for private, rows in opened.items():
            self._open(slug, private, rows)
        self._stage_references(references)
        return changes

    def _held(self, slug: str, page: list[Row]) -> dict[str, AnyRow]:
        if not any(access_set.tree(slug).count for access_set in self._base.sets.values()):
            return {}
        query = in_head(self._base, slug, "id", "key", "private", "flagged", "hash", "files")
        found = self._transaction.rows_among(query, entries.c.id, [row[0] for row in page])
        return {entry[0]: entry for entry in found}

    def _open(self, slug: str, private: bool, rows: list[Row]) -> None:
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
