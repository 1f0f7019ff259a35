"""Applies a session's records to the entries and trees, a page at a time."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import and_, bindparam, exists, literal, select, update

from ud_proto.records import trees
from ud_proto.records.plans import PlannedType
from ud_server.records.store.database import AnyRow, Transaction
from ud_server.records.store.nodes import TreeEditor
from ud_server.records.store.tables import LIVE, entries, staged, staged_files
from ud_server.records.store.versions import Version

PAGE_ROWS = 10_000

_STAGED_HERE = and_(staged.c.session == bindparam("in_session"), staged.c.type == bindparam("slug"))
_IN_HEAD = and_(
    entries.c.collection == bindparam("in_collection"),
    entries.c.type == bindparam("slug"),
    entries.c.removed == LIVE,
)
_SAME_RECORD = and_(_IN_HEAD, entries.c.id == staged.c.id)
_PAGE = (
    select(
        *staged.c["id", "flagged", "hash", "size", "files"],
        *entries.c["key", "private", "flagged", "hash", "files"],
    )
    .join_from(staged, entries, _SAME_RECORD, isouter=True)
    .where(_STAGED_HERE, staged.c.id > bindparam("after"))
    .order_by(staged.c.id)
    .limit(PAGE_ROWS)
)
_CONTENT = ("type", "id", "flagged", "hash", "size", "files", "text")
_ADD = entries.insert().from_select(
    ["collection", "added", "removed", "private", *_CONTENT],
    select(
        bindparam("in_collection", type_=entries.c.collection.type),
        bindparam("seq", type_=entries.c.added.type),
        literal(LIVE),
        staged.c.flagged | bindparam("private_type", type_=entries.c.private.type),
        *staged.c[_CONTENT],
    ).where(
        _STAGED_HERE,
        staged.c.id > bindparam("after"),
        staged.c.id <= bindparam("last"),
        staged.c.hash.is_not(None),
        ~exists().where(_SAME_RECORD),
    ),
)
UPDATE_ENTRY = update(entries).where(entries.c.key == bindparam("entry"))


class RecordApplier:
    """``counts`` gathers the records added, removed and updated over every type."""

    def __init__(self, transaction: Transaction, session: int, base: Version) -> None:
        self.counts = {"added": 0, "removed": 0, "updated": 0}
        self._transaction = transaction
        self._session = session
        self._base = base

    def apply(self, slug: str, planned: PlannedType | None) -> dict[bool, trees.Summary]:
        """The type's new tree in each set. Without a plan, the type loses its records."""
        scope = {"in_session": self._session, "in_collection": self._base.collection, "slug": slug}
        private_type = planned is not None and planned.private
        was_private_type = slug not in self._base.sets[False].schemas
        if slug in self._base.schemas and (planned is None or private_type != was_private_type):
            self._stage_retained(scope, keep=planned is not None)
        editors = {
            private: TreeEditor(self._transaction, self._base, private, slug)
            for private in (False, True)
        }
        after = ""
        while page := self._transaction.rows(_PAGE, **scope, after=after):
            for private, changes in self._close_changed(page, private_type).items():
                editors[private].update(changes)
            bounds = {"after": after, "last": page[-1][0]}
            values = {"seq": self._base.seq + 1, "private_type": private_type}
            self._transaction.run_many(_ADD, [scope | bounds | values])
            after = page[-1][0]
        return {private: editor.finish() for private, editor in editors.items()}

    def _stage_retained(self, scope: dict[str, object], *, keep: bool) -> None:
        """Treat the records that the push leaves alone as sent again, or as deleted."""
        columns = _CONTENT if keep else _CONTENT[:2]
        retained = select(literal(self._session), *entries.c[columns]).where(_IN_HEAD)
        insert = self._transaction.insert(staged).from_select(["session", *columns], retained)
        self._transaction.run_many(insert.on_conflict_do_nothing(), [scope])

    def _close_changed(
        self, page: Sequence[AnyRow], private_type: bool
    ) -> dict[bool, list[trees.Change]]:
        """End the entries that this page replaces, and say how each set's tree changes."""
        changes: dict[bool, list[trees.Change]] = {False: [], True: []}
        references: Counter[tuple[str, bool]] = Counter()
        closed, reflagged = [], []
        for id_, flagged, hash_, size, files, key, *old in page:
            was_private, was_flagged, old_hash, old_files = old
            private = private_type or bool(flagged)
            if hash_ == old_hash and (hash_ is None or private == was_private):
                if flagged != was_flagged:
                    reflagged.append({"entry": key, "flagged": flagged})
                continue
            self.counts["added" if key is None else "updated" if hash_ else "removed"] += 1
            if key is not None:
                closed.append({"entry": key, "removed": self._base.seq + 1})
                references.subtract((file, was_private) for file in old_files.split())
                if hash_ is None or private != was_private:
                    changes[was_private].append((id_, None))
            if hash_ is not None:
                changes[private].append((id_, (id_, hash_, size)))
                if files:
                    references.update((file, private) for file in files.split())
        self._transaction.run_many(UPDATE_ENTRY, closed)
        self._transaction.run_many(UPDATE_ENTRY, reflagged)
        self._stage_references(references)
        return changes

    def _stage_references(self, references: Counter[tuple[str, bool]]) -> None:
        insert = self._transaction.insert(staged_files)
        sums = {
            name: staged_files.c[name] + insert.excluded[name]
            for name in ("public_change", "private_change")
        }
        self._transaction.run_many(
            insert.on_conflict_do_update(index_elements=list(staged_files.primary_key), set_=sums),
            [
                {"session": self._session, "hash": file, "id": file}
                | {
                    "public_change": references[file, False],
                    "private_change": references[file, True],
                }
                for file in sorted({file for file, _ in references})
            ],
        )
