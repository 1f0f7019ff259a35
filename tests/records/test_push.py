import json
from concurrent.futures import ThreadPoolExecutor

from tests.daemons import eventually
from tests.records.harness import ANY, ndjson, record, record_hash, reference
from ud_proto.records import LIMITS, sha256_hex
from ud_server.records.store import tables

NOTES = {"Note": ANY}
TITLED = {"Note": {"properties": {"title": {"type": "string"}}}}


def test_each_kind_of_change_moves_its_part_of_the_semver(api):
    c = api.create()
    first = api.push(c, [record("a"), record("b")], schemas=NOTES)
    assert first == {
        "semver": "v1.0.0",
        "hash": first["hash"],
        "recordCount": 2,
        "fileCount": 0,
        "changes": {"added": 2, "removed": 0, "updated": 0},
    }
    second = api.push(c, [record("a", {}), record("c")], [("Note", "b"), ("Note", "absent")])
    assert second["changes"] == {"added": 1, "removed": 1, "updated": 1}
    assert [
        second["semver"],
        api.push(c, metadata={"a": 1, "b": {"x": 1}})["semver"],
        api.push(c, metadata_patch={"b": {"y": 2}})["semver"],
        api.push(c, files={"add": [api.upload(c, b"x"), "sha256:ignored"]})["semver"],
        api.push(c, [record("c", private=True)])["semver"],
        api.push(c, schemas=NOTES | {"Empty": ANY})["semver"],
    ] == ["v1.1.0", "v1.1.1", "v1.1.2", "v1.1.3", "v1.2.0", "v2.0.0"]
    assert api.read(f"{c}/versions/latest")["metadata"] == {"a": 1, "b": {"y": 2}}
    dropped = api.push(c, schemas={"Empty": ANY})
    assert (dropped["semver"], dropped["changes"]["removed"]) == ("v3.0.0", 2)


def test_the_same_contents_make_no_version_and_later_the_same_hash(api):
    c = api.create()
    first = api.push(c, [record("a")], schemas=NOTES)
    again = api.commit(api.stage(c, [record("a")]))
    assert (again.refusal, again.json["hash"]) == ((409, "No changes detected"), first["hash"])
    api.push(c, [record("b")])
    assert api.push(c, deletes=[("Note", "b")])["hash"] == first["hash"]
    assert api.read(f"{c}/versions/{first['hash']}")["semver"] == "v1.2.0"


def test_the_last_upload_wins_and_a_bad_batch_leaves_nothing(api):
    c = api.create()
    session = api.stage(
        c, [record("a", {"v": 1}), record("a", {"v": 2}), record("b")], schemas=NOTES
    )
    assert api.ask("POST", f"{session}/deletes", b'{"type":"Note","id":"b"}', "admin").json == {
        "received": 1
    }
    body = ndjson([record("c"), record("d", 1), record("e", type_="Other")]) + b"\n\n{\n"
    refused = api.ask("POST", f"{session}/records", body, "admin")
    assert (refused.refusal, refused.json["totalErrors"]) == ((422, "Invalid records"), 3)
    faults = refused.json["validationErrors"]
    assert [(f["line"], f.get("recordId")) for f in faults] == [(2, "d"), (3, "e"), (4, None)]
    assert faults[2]["errors"][0].startswith("syntax: ")
    committed = api.commit(session)
    assert [r["data"] for r in api.read(f"{c}/versions/1.0.0/records")["records"]] == [{"v": 2}]
    assert (api.commit(session).status, api.commit(session).json) == (201, committed.json)
    late = api.ask("POST", f"{session}/records", ndjson([record("z")]), "admin")
    assert late.refusal == (409, "Session is not open")


def test_limits_and_malformed_requests(api):
    c = api.create()
    session = api.stage(c, schemas=NOTES)

    def refusal(path, body):
        return api.ask("POST", path, body, "admin").refusal

    assert refusal(f"{session}/records", b"\n") == (400, "Empty batch")
    assert refusal(f"{session}/records", b"{}\n" * (LIMITS.batch_lines + 1))[0] == 413
    assert refusal(f"{session}/records", b" " * (LIMITS.batch_bytes + 1))[0] == 413
    assert refusal(f"{session}/deletes", b'{"id":"a"}') == (422, "Invalid deletes")
    many = api.ask("POST", f"{session}/records", b"1\n" * 150, "admin").json
    assert (len(many["validationErrors"]), many["totalErrors"]) == (100, 150)
    assert refusal(f"{c}/push", b"{")[0] == refusal(f"{c}/push", {"schemas": []})[0] == 400
    assert refusal(f"{c}/push", {"schemas": {"T": {"type": "text"}}})[0] == 422
    assert refusal(f"{c}/push", b'{"schemas":{"T":{"a":1,"a":2}}}')[0] == 422
    assert refusal(f"{c}/push/nonsense%00/commit", None) == (404, "Session not found")
    assert api.ask("PUT", f"{c}/files/{'0' * 64}", b"x", "admin").refusal == (400, "Hash mismatch")


def test_unknown_fields_fail_or_are_stripped_before_hashing(api):
    c = api.create()
    line = record("a", {"title": "t", "extra": 1})
    refused = api.ask("POST", f"{api.stage(c, schemas=TITLED)}/records", ndjson([line]), "admin")
    assert "extra" in refused.json["validationErrors"][0]["errors"][0]
    api.push(c, [line], schemas=TITLED, strip_unknown_fields=True)
    stored = api.read(f"{c}/versions/latest/records/Note/a")
    assert stored["hash"] == record_hash(record("a", {"title": "t"}))


def test_a_new_schema_revalidates_only_the_records_that_stay(api):
    c = api.create()
    api.push(c, [record("a", {"title": 1}), record("b", {"title": 2})], schemas=NOTES)
    session = api.stage(c, deletes=[("Note", "a")], schemas=TITLED)
    refused = api.commit(session)
    assert refused.refusal == (422, "Schema validation failed")
    assert [fault["recordId"] for fault in refused.json["validationErrors"]] == ["b"]
    assert api.read(session, "admin")["status"] == "failed"
    mended = api.push(c, [record("b", {"title": "2"})], [("Note", "a")], schemas=TITLED)
    assert mended["semver"] == "v2.0.0"


def test_a_flagged_record_stays_private_when_its_type_turns_public(api):
    c = api.create()
    api.push(c, [record("a"), record("b", private=True)], schemas=NOTES)
    api.push(c, schemas={"Note": ANY | {"private": True}})
    assert api.read(f"{c}/versions/latest")["typeCounts"] == {}
    api.push(c, schemas=NOTES)
    assert [r["id"] for r in api.read(f"{c}/versions/latest/records")["records"]] == ["a"]


def test_a_large_batch_keeps_nothing_of_the_larger_one_before(api, monkeypatch):
    monkeypatch.setattr("ud_server.records.store.staging._RECENT_BLOCKS", 10)
    c, padding = api.create(), {"text": "x" * 4000}
    session = api.stage(c, schemas={"Note": ANY})
    for name, count in ("a", 600), ("b", 400):
        body = ndjson(record(f"{name}{n}", padding) for n in range(count))
        assert api.ask("POST", f"{session}/records", body, api.writer).json == {"received": count}
    assert api.commit(session).status == 201
    assert [line["data"] for line in api.get(f"{c}/versions/latest/records.ndjson").lines] == [
        padding
    ] * 1000


def test_missing_files_keep_the_session_open_and_other_copies_never_count(api):
    c, other = api.create(), api.create("acme/other")
    hash_ = api.upload(other, b"picture")
    api.push(other, [record("a", reference(b"picture"))], schemas=NOTES)
    opened = api.ask("POST", f"{c}/push", {"files": {"add": [hash_]}}, "admin").json
    assert opened["needed_files"] == [hash_]
    session = api.stage(c, [record("a", reference(b"picture"))], schemas=NOTES)
    refused = api.commit(session)
    assert (refused.refusal, refused.json["filesNeeded"]) == ((422, "Missing files"), [hash_])
    assert api.read(session, "admin")["status"] == "open"
    api.upload(c, b"picture")
    assert api.commit(session).json["fileCount"] == 1
    assert api.read(f"{c}/versions/latest/files") == [
        {
            "hash": sha256_hex(b"picture"),
            "size": 7,
            "mediaType": "text/plain",
            "referenceCount": 1,
            "names": [],
        }
    ]


def test_of_racing_commits_one_wins(api):
    c = api.create()
    api.push(c, schemas=NOTES)
    sessions = [api.stage(c, [record(f"r{n}")], base="v1.0.0") for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        answers = sorted(pool.map(api.commit, sessions), key=lambda answer: answer.status)
    assert [answer.status for answer in answers] == [201, 409, 409, 409]
    assert (answers[1].json["error"], answers[1].json["currentVersion"]) == (
        "Version conflict",
        "v1.1.0",
    )
    assert api.read(f"{c}/versions/latest")["recordCount"] == 1
    stale = api.ask("POST", f"{c}/push", {"base": "v1.0.0"}, "admin")
    assert (stale.status, stale.json["currentVersion"]) == (409, "v1.1.0")


def test_one_session_committed_twice_at_once_makes_one_version(api):
    c = api.create()
    session = api.stage(c, [record("a")], schemas=NOTES)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(api.commit, [session] * 4))
    assert {(answer.status, answer.json["semver"]) for answer in answers} == {(201, "v1.0.0")}


def test_a_commit_in_the_background(api):
    session = api.stage(api.create(), [record("a")], schemas=NOTES)
    accepted = api.ask("POST", f"{session}/commit?async=true", None, "admin")
    assert (accepted.status, accepted.json["status"]) == (202, "committing")
    assert eventually(lambda: api.read(session, "admin")["result"])["semver"] == "v1.0.0"


def test_sessions_are_personal_counted_and_expire(api):
    c = api.create()
    sessions = [api.stage(c, schemas=NOTES) for _ in range(LIMITS.open_sessions)]
    assert api.get(sessions[0], "owner").refusal == (403, "Not your session")
    assert api.ask("POST", f"{c}/push", {}, "admin").status == 429
    assert api.ask("DELETE", sessions[0], None, "admin").json == {"ok": True}
    assert api.commit(sessions[0]).refusal == (409, "Session is not open")
    api.now_us += LIMITS.session_idle_seconds * 900_000
    api.ask("POST", f"{sessions[1]}/records", ndjson([record("a")]), "admin")
    api.now_us += LIMITS.session_idle_seconds * 900_000
    api.stage(c)
    assert [api.read(session, "admin")["status"] for session in sessions[1:3]] == [
        "open",
        "expired",
    ]
    assert api.commit(sessions[1]).status == 201


def test_the_largest_record_and_odd_ids_come_back_whole(api):
    c = api.create()
    ids = ["\0", "a/b", "a\0b", "é", "\uffff", "😀", "%2F?#"]
    largest = record("big", "x" * (8 * 1024 * 1024 - len('{"id":"big","type":"Note","data":""}')))
    api.push(c, [*map(record, ids), largest], schemas={"Note": {}}, message="a\0b")
    lines = api.get(f"{c}/versions/latest/records.ndjson").lines
    assert [line["id"] for line in lines] == sorted([*ids, "big"], key=str.encode)
    assert (
        json.loads(api.get(f"{c}/versions/latest/records/Note/big").body)["data"] == largest["data"]
    )
    for id_, spelled in (
        ("a/b", "a%2Fb"),
        ("a/b", "a/b"),
        ("a\0b", "a%00b"),
        ("%2F?#", "%252F%3F%23"),
    ):
        assert api.read(f"{c}/versions/latest/records/Note/{spelled}")["id"] == id_


def test_a_batch_checked_in_parts_behaves_as_a_whole(api):
    c = api.create()
    path = f"{(session := api.stage(c, schemas=NOTES))}/records"
    lines = [record(f"r{n % 9000}", {"n": n, "text": "x" * 150}) for n in range(10_000)]
    refused = api.ask("POST", path, ndjson([1, *lines[2:], 2]), "admin").json
    assert [fault["line"] for fault in refused["validationErrors"]] == [1, 10_000]
    assert api.ask("POST", path, ndjson([*lines, lines[0]]), "admin").status == 413
    assert api.ask("POST", path, ndjson(lines), "admin").json == {"received": 10_000}
    assert api.commit(session).json["recordCount"] == 9000
    assert api.read(f"{c}/versions/latest/records/Note/r0")["data"]["n"] == 9000


def test_texts_that_no_version_needs_are_freed(api):
    def stored_blocks():
        return len(api.store.database.rows(tables.blocks.select()))

    c = api.create()
    lines = [record(f"r{n}", {"text": "x" * 5000}) for n in range(20)]
    api.push(c, lines, schemas=NOTES)
    api.ask("DELETE", api.stage(c, lines), None, "admin")
    api.push(c, [*lines, record("new", {"text": "y" * 5000})])
    assert stored_blocks() == 21
    assert len(api.get(f"{c}/versions/latest/records.ndjson").lines) == 21
    api.ask("DELETE", c, None, "admin")
    assert stored_blocks() == 0
