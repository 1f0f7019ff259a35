"""The rules of sessions, commits and collections, with no store."""

from collections import Counter

import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

from ud_proto.records import RecordsAccess, RecordsCaller, RecordsError, commits, packing, sessions
from ud_proto.records.collections import StoredCollection, visible_to
from ud_proto.records.file_edits import HeldFile, StagedFile, edit_files
from ud_proto.records.record_edits import HeldRecord, RecordCounts, edit_records
from ud_proto.records.visibility import ANONYMOUS, BOTH_SETS, PUBLIC_SET

IDS = st.sampled_from("abcde")
# A hash, a flag, and the files that go with the hash.
CONTENTS = st.tuples(st.sampled_from(["", "f", "f g"]), st.booleans()).map(
    lambda drawn: (f"hash of {drawn[0]}", drawn[1], drawn[0])
)


@given(
    st.dictionaries(IDS, CONTENTS),
    st.dictionaries(IDS, st.none() | CONTENTS),
    st.booleans(),
)
def test_edits_take_the_head_to_what_was_sent(head, sent, private_type):
    def placed(records):
        return {(id_, private_type or flag): hash_ for id_, (hash_, flag, _) in records.items()}

    def references(records):
        return Counter(
            (file, private_type or flag)
            for _, flag, files in records.values()
            for file in files.split()
        )

    held = {
        id_: HeldRecord(id_, ord(id_), private_type or flag, flag, hash_, files)
        for id_, (hash_, flag, files) in head.items()
    }
    page = [
        (id_, 0, 0, +line[1], line[0], 1, line[2]) if line else packing.deletion(id_, 0)
        for id_, line in sorted(sent.items())
    ]
    wanted = {id_: line for id_, line in (head | sent).items() if line}
    counts = RecordCounts()
    edits = edit_records(page, held, private_type, counts)

    trees = placed(head)
    for private, changes in edits.trees.items():
        for id_, entry in changes:
            if entry:
                trees[id_, private] = entry[1]
            else:
                del trees[id_, private]
    assert trees == placed(wanted)
    flags = {
        id_: edits.reflagged.get(old.key, old.flagged)
        for id_, old in held.items()
        if old.key not in edits.closed
    }
    flags |= {row[0]: row[3] for rows in edits.opened.values() for row in rows}
    assert flags == {id_: flag for id_, (_, flag, _) in wanted.items()}
    counted = references(head)
    counted.update(edits.references)
    assert counted == references(wanted)
    changed = {id_ for (id_, _), _ in placed(head).items() ^ placed(wanted).items()}
    assert counts == RecordCounts(
        added=len(wanted.keys() - head.keys()),
        removed=len(head.keys() - wanted.keys()),
        updated=len(changed & head.keys() & wanted.keys()),
    )


@given(st.lists(st.lists(IDS, min_size=1), min_size=1), st.integers(1, 4))
def test_the_last_line_for_an_id_wins_whatever_the_page_size(batches, page_rows):
    packed = [
        packing.pack_deletes([("T", id_) for id_ in ids], upload)
        for upload, ids in enumerate(batches)
    ]
    chunks = sorted((first, rows) for each in packed for _, first, rows in each.chunks)
    pages = packing.latest_rows((([rows], first) for first, rows in chunks), page_rows)
    last = {id_: upload for upload, ids in enumerate(batches) for id_ in ids}
    assert [row for page in pages for row in page] == [
        packing.deletion(*pair) for pair in sorted(last.items())
    ]


def test_a_declared_file_is_private_and_counts_once_when_a_public_record_refers_to_it():
    edits = edit_files([StagedFile("f", 7, True, 1, 0, None)], {})
    assert [(file.private, file.declared) for file in edits.opened] == [
        (False, False),
        (True, True),
    ]
    assert (edits.files, edits.bytes) == (1, 7)
    held = {("f", False): HeldFile(1, 1, False, None), ("f", True): HeldFile(2, 0, True, None)}
    unreferenced = edit_files([StagedFile("f", 7, None, -1, 0, None)], held)
    assert (unreferenced.trees, unreferenced.files) == ({False: [("f", None)], True: []}, 0)
    gone = edit_files([StagedFile("f", 7, False, -1, 0, None)], held)
    assert (gone.closed, gone.opened, gone.files, gone.bytes) == ([1, 2], [], -1, -7)


def test_only_an_unfinished_session_moves_or_expires():
    moves = [m for m in vars(sessions).values() if isinstance(m, sessions.SessionMove)]
    assert {source for move in moves for source in move.sources} == {"open", "committing"}
    expiry, due_us = sessions.expiry(0), 12 * 3600 * 1_000_000
    assert sessions.status_at("open", expiry, due_us - 1000) == "open"
    assert sessions.status_at("committing", expiry, due_us) == "expired"
    assert sessions.status_at("committed", expiry, due_us) == "committed"


@pytest.mark.parametrize(
    ("error", "status", "code"),
    [
        (RecordsError(409, "Version conflict"), "failed", 409),
        (commits.MissingFiles(422, "Missing files"), "open", 422),
        (OSError("/a/secret/path"), "open", 500),
    ],
)
def test_a_failed_commit_keeps_its_uploads_unless_they_were_at_fault(error, status, code):
    move, outcome = commits.after_failure(error)
    assert (move.target, outcome["statusCode"]) == (status, code)
    assert "secret" not in outcome["error"]


def test_a_member_sees_and_renames_a_collection_but_cannot_publish_it():
    hidden = StoredCollection(1, "id", "acme", "notes", "Notes", None, "", False, "", "", "", 0)
    member = RecordsCaller("member", RecordsAccess.ADMIN, frozenset(["acme"]))
    assert visible_to(member, hidden).readable_sets(member) == BOTH_SETS
    assert evolve(hidden, public=True).readable_sets(ANONYMOUS) == PUBLIC_SET
    for found in hidden, None:
        with pytest.raises(RecordsError, match="Collection not found"):
            visible_to(ANONYMOUS, found)
    assert hidden.checked_changes(member, {"slug": "new", "public": False}) == {"slug": "new"}
    with pytest.raises(RecordsError, match="Not authorized"):
        hidden.checked_changes(member, {"public": True})
