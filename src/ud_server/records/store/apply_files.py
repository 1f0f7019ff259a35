"""Applies a session's declarations and reference counts to the two sets of files."""

from typing import Any

from attrs import frozen
from sqlalchemy import bindparam, func, select

from ud_proto.records import trees
from ud_server.records.store.apply_records import UPDATE_ENTRY, in_head
from ud_server.records.store.database import Transaction
from ud_server.records.store.nodes import TreeEditor
from ud_server.records.store.staging import PAGE_ROWS
from ud_server.records.store.tables import FILES, LIVE, entries, files, staged_files
from ud_server.records.store.versions import Version

_SIZE = select(files.c.size).where(
    files.c.collection == bindparam("collection"), files.c.hash == staged_files.c.hash
)
# A file that was never uploaded has no size. It can only be one that is being undeclared.
_PAGE = (
    select(staged_files, func.coalesce(_SIZE.scalar_subquery(), 0).label("size"))
    .where(staged_files.c.session == bindparam("session"), staged_files.c.hash > bindparam("after"))
    .order_by(staged_files.c.hash)
    .limit(PAGE_ROWS)
)


@frozen
class AppliedFiles:
    """``count`` and ``bytes`` take a file in both sets once."""

    trees: dict[bool, trees.Summary]
    count: int
    bytes: int


def apply_files(transaction: Transaction, session: int, base: Version) -> AppliedFiles:
    editors = {private: TreeEditor(transaction, base, private, FILES) for private in (False, True)}
    count, total_bytes, seq, after = base.all_files, base.all_file_bytes, base.seq + 1, ""
    in_sets = in_head(base, FILES, "id", "private", "key", "reference_count", "flagged")
    while page := transaction.rows(_PAGE, collection=base.collection, session=session, after=after):
        found = transaction.rows_among(in_sets, entries.c.id, [file.hash for file in page])
        held = {(row.id, row.private): row for row in found}
        changes: dict[bool, list[trees.TreeEdit]] = {False: [], True: []}
        closed: list[dict[str, Any]] = []
        opened: list[dict[str, Any]] = []
        for file in page:
            was_held = is_held = False
            for private, change in (False, file.public_change), (True, file.private_change):
                old = held.get((file.hash, private))
                before = (old.reference_count, old.flagged) if old else (0, False)
                declared = private and (before[1] if file.declared is None else file.declared)
                now = (before[0] + change, declared)
                was_held, is_held = was_held or any(before), is_held or any(now)
                if now == before:
                    continue
                if old:
                    closed.append({"entry": old.key, "removed": seq})
                if any(now):
                    opened.append(
                        {"id": file.hash, "hash": file.hash, "size": file.size, "private": private}
                        | {"reference_count": now[0], "flagged": declared}
                    )
                if any(now) != any(before):
                    changes[private].append(
                        (file.hash, (file.hash, file.size) if any(now) else None)
                    )
            count += is_held - was_held
            total_bytes += (is_held - was_held) * file.size
        transaction.run_many(UPDATE_ENTRY, closed)
        transaction.run_many(
            entries.insert().values(
                collection=base.collection, type=FILES, added=seq, removed=LIVE
            ),
            opened,
        )
        for private, editor in editors.items():
            editor.update(changes[private])
        after = page[-1].hash
    summaries = {private: editor.finish() for private, editor in editors.items()}
    return AppliedFiles(summaries, count, total_bytes)
