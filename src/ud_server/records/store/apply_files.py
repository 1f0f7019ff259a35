"""Writes a session's declarations and reference counts into the two sets of files."""

from sqlalchemy import bindparam, delete, func, select

from ud_proto.records.file_edits import FileSets, HeldFile, StagedFile, edit_files
from ud_proto.records.versions import FILES, StoredVersion
from ud_server.records.store.apply_records import UPDATE_ENTRY, in_head
from ud_server.records.store.database import SqlTransaction
from ud_server.records.store.nodes import TreeEditor
from ud_server.records.store.staging import PAGE_ROWS
from ud_server.records.store.tables import LIVE, entries, files, staged_files, unchecked_file_trees

_SIZE = select(files.c.size).where(
    files.c.collection == bindparam("collection"), files.c.hash == staged_files.c.hash
)
# A file that was never uploaded has no size. It can only be one that is being undeclared.
_PAGE = (
    select(
        staged_files.c.hash,
        func.coalesce(_SIZE.scalar_subquery(), 0),
        *staged_files.c["declared", "public_change", "private_change", "names"],
    )
    .where(staged_files.c.session == bindparam("session"), staged_files.c.hash > bindparam("after"))
    .order_by(staged_files.c.hash)
    .limit(PAGE_ROWS)
)


def apply_files(transaction: SqlTransaction, session: int, base: StoredVersion) -> FileSets:
    unchecked = unchecked_file_trees.c.collection == base.collection
    rebuilding = transaction.run(delete(unchecked_file_trees).where(unchecked)) > 0
    start = StoredVersion.before_the_first(base.collection) if rebuilding else base
    editors = {private: TreeEditor(transaction, start, private, FILES) for private in (False, True)}
    if rebuilding:
        _add_held_files(transaction, base, editors)
    count, total_bytes, seq, after = base.all_files, base.all_file_bytes, base.seq + 1, ""
    in_sets = in_head(base, FILES, "id", "private", "key", "reference_count", "flagged", "names")
    renamed = False
    while page := transaction.rows(_PAGE, collection=base.collection, session=session, after=after):
        found = transaction.rows_among(in_sets, entries.c.id, [file.hash for file in page])
        held = {(hash_, private): HeldFile._make(rest) for hash_, private, *rest in found}
        edits = edit_files(map(StagedFile._make, page), held)
        count, total_bytes = count + edits.files, total_bytes + edits.bytes
        renamed |= edits.renamed
        closed = [{"entry": key, "removed": seq} for key in edits.closed]
        opened = [
            {"id": file.hash, "hash": file.hash, "size": file.size, "private": file.private}
            | {"reference_count": file.references, "flagged": file.declared, "names": file.names}
            for file in edits.opened
        ]
        transaction.run_many(UPDATE_ENTRY, closed)
        transaction.run_many(
            entries.insert().values(
                collection=base.collection, type=FILES, added=seq, removed=LIVE
            ),
            opened,
        )
        for private, editor in editors.items():
            editor.update(edits.trees[private])
        after = page[-1].hash
    summaries = {private: editor.finish() for private, editor in editors.items()}
    return FileSets(summaries, count, total_bytes, renamed)


def _add_held_files(
    transaction: SqlTransaction, base: StoredVersion, editors: dict[bool, TreeEditor]
) -> None:
    for private, editor in editors.items():
        query = in_head(base, FILES, "id", "size").where(entries.c.private == private)
        query = query.where(entries.c.id > bindparam("after")).order_by(entries.c.id)
        after = ""
        while page := transaction.rows(query.limit(PAGE_ROWS), after=after):
            editor.update([(hash_, (hash_, size)) for hash_, size in page])
            after = page[-1].id
