"""``ud records`` and the typed clients, against a real daemon."""

import json
from pathlib import Path

import pytest

from tests.records.harness import ndjson, record, record_hash, reference, write
from ud_client.records import AsyncRecordsClient, RecordsClient, VerificationError, pull_folder
from ud_proto.records import sha256_hex


def test_push_sends_only_what_changed(ud, name):
    write("in/a.ndjson", [record("a"), record("b"), record("f", reference(b"used"), "Scan")])
    write("in/more/b.JSONL", [record("c"), record("a")])
    write("in/files/used.txt", b"used")
    write("in/files/spare.txt", b"spare")
    write("in/metadata.json", b'\xef\xbb\xbf{"licence": "CC0"}')
    assert "v1.0.0: 4 added, 0 removed, 0 updated (sent 4 records and 2 files)" in ud(
        "push", "in", name
    )
    assert "Nothing to push" in ud("push", "in")
    write("in/more/b.JSONL", [record("c", {"n": "changed"}), record("d", {})])
    assert "v1.1.0: 1 added, 0 removed, 1 updated (sent 2 records and 0" in ud(
        "push", "in", "-m", "\x1b[2J"
    )
    Path("in/files/spare.txt").unlink()
    assert "v1.1.1" in ud("push", "in")
    write("in/a.ndjson", [record("a", {"n": "a", "new": 1})])
    assert "v2.0.0: 0 added, 2 removed, 1 updated" in ud("push", "in")
    assert ud("diff", name, "v1.0.0", "v1.1.0") == "~ Note/c\n+ Note/d\n"
    assert [line.split()[0] for line in ud("log", name, "-n", "2").splitlines()[1:]] == [
        "v2.0.0",
        "v1.1.1",
    ]
    assert "\\x1b[2J" in ud("log", name)
    assert ud("provenance", record_hash(record("d", {}))).count(name) == 3


def test_a_pulled_folder_pushes_back_as_no_change(ud, name, client):
    lines = [record("big", {"n": 1e20, "text": "x" * 20_000}), record("f", reference(b"file"))]
    write(
        "in/a.ndjson",
        [*lines, record("p", {}, private=True), record("s", 1, "Secret", private=True)],
    )
    write("in/files/a.bin", b"file")
    ud("push", "in", name, "--public")
    assert "4 records and 1 file, verified" in ud("pull", name, "out")
    assert Path("out/files/a.bin").read_bytes() == b"file"
    assert "Nothing to push" in ud("push", "out")
    assert "2 records" in ud("pull", name, "outside", token="")
    assert "without the private records" in ud("push", "outside", status=1)
    assert [each.id for each in client.records(name)] == ["big", "f", "p", "s"]


def test_an_inferred_schema_says_nothing_of_private_records(ud, name, client):
    hidden = [record("b", {"salary": 1}, private=True), record("s", {}, "Layoff", private=True)]
    write("in/a.ndjson", [record("a"), *hidden])
    ud("push", "in", name, "--public")
    with RecordsClient(client.url) as anyone:
        assert anyone.version(name).schemas == {
            "Note": {"$comment": f"Inferred from the records ({sha256_hex(b'{}')[:8]})"}
        }


def test_a_written_schema_is_kept_and_faults_name_their_lines(ud, name):
    write("in/a.ndjson", [record("a")])
    write("in/schemas/Note.json", b'{"required": ["n"], "title": "kept"}')
    ud("push", "in", name)
    Path("in/schemas/Note.json").unlink()
    write("in/a.ndjson", ndjson([record("a")]) + b"\n" + ndjson([record("b", {})]))
    assert 'in/a.ndjson, line 3: /: "n" is a required' in ud("push", "in", status=1)
    write("in/a.ndjson", [record("a"), record("a", {"n": 2})])
    assert "line 2: the Note 'a' is also at in/a.ndjson, line 1" in ud("push", "in", status=1)
    write("in/a.ndjson", b'{"id": 1, "type": "Note", "data": {}}')
    assert "in/a.ndjson, line 1: bad_id" in ud("push", "in", status=1)
    write("in/a.ndjson", [record("a", {"n": reference(b"absent")})])
    assert "is not in in/files" in ud("push", "in", status=1)
    write("in/a.ndjson", ndjson([record("a"), record("b")]).replace(b"\n", b"\r"))
    assert "1 added" in ud("push", "in")
    write("in/schemas/note.schema.json", b'{"private": true}')
    assert "should be named Note.json" in ud("push", "in", status=1)
    Path("in/schemas/note.schema.json").unlink()
    write("in/a.ndjson", b"")
    assert "has no records" in ud("push", "in", status=1)


def test_neither_push_nor_pull_overwrites_unseen_work(ud, name):
    write("one/a.ndjson", [record("a")])
    ud("push", "one", name)
    ud("pull", name, "two")
    write("two/Note.ndjson", [record("b")])
    ud("push", "two")
    write("one/a.ndjson", [record("c")])
    assert "pull first" in ud("push", "one", status=1)
    assert "a.ndjson has changes that were not pushed" in ud("pull", name, "one", status=1)
    assert Path("one/a.ndjson").read_bytes() == ndjson([record("c")])
    ud("pull", name, "one", "--force")
    assert [path.name for path in Path("one").glob("*.ndjson")] == ["Note.ndjson"]
    state = json.loads(Path("one/.ud-records.json").read_text())
    Path("one/.ud-records.json").write_text(json.dumps(state | {"version_hash": "ulv2:other"}))
    assert "history was rewritten" in ud("pull", name, "one", status=1)


def test_a_pull_keeps_members_that_the_push_dropped(ud, name):
    lines = [record("a") | {"note": "only here"}]
    write("one/a.ndjson", lines)
    ud("push", "one", name)
    assert "a.ndjson has changes that were not pushed" in ud("pull", name, "one", status=1)
    assert Path("one/a.ndjson").read_bytes() == ndjson(lines)


def test_a_tampered_pack_leaves_the_folder_alone(ud, name, client):
    write("in/a.ndjson", [record("a")])
    ud("push", "in", name)

    class Tampering(RecordsClient):
        def pack(self, *arguments, **options):
            yield b"".join(client.pack(*arguments, **options)).replace(b'"string"', b'"number"')

    with Tampering(client.url, client.token) as misled, pytest.raises(VerificationError):
        pull_folder(misled, name, "out")
    assert list(Path("out").iterdir()) == []


def test_a_blocked_record_stops_a_pull_until_it_is_deleted(ud, name):
    bad = record(name)
    write("in/a.ndjson", [record("a"), bad])
    ud("push", "in", name)
    ud("block", "record", record_hash(bad))
    assert "unavailable" in ud("pull", name, "out", status=1)
    write("in/a.ndjson", [record("a")])
    assert "1 removed" in ud("push", "in", "--delete", f"Note/{name}")
    assert "1 record and" in ud("pull", name, "out")


def test_finding_and_managing(ud, name):
    write("in/a.ndjson", [record("a", {"isbn": "1"}, "Findable")])
    ud("push", "in", name)
    assert name not in ud("list", token="")
    ud("set", name, "--public")
    assert name in ud("list", token="")
    (found,) = json.loads(ud("schemas", "findab", "--json", token=""))
    ud("label", found["id"], "books")
    assert "books   isbn" in ud("schemas", "--label", "book")
    assert name in ud("schemas", found["id"])
    assert "--yes" in ud("delete", name, status=1)
    ud("delete", name, "--yes")
    assert "Collection not found" in ud("log", name, status=1)


@pytest.mark.anyio
async def test_the_async_client(client, name):
    async with AsyncRecordsClient(client.url, client.token) as records:
        await records.create_collection(name)
        session = await records.open_push(name, schemas={"Note": {}})
        await records.send_records(session, ndjson([record(name)]).splitlines())
        assert (await records.commit(session, in_background=True)).changes.added == 1
        (listed,) = [each async for each in records.manifest(name)]
        assert (await records.records_by_hash([listed.hash]))[0].data == {"n": name}
        assert (await records.first_appearance(listed.hash)).semver == "v1.0.0"
        assert [each.record_count for each in await records.versions(name)] == [1]


def test_an_inferred_schema_that_was_made_private_by_hand_is_kept(ud, name, client):
    write("in/a.ndjson", [record("a")])
    ud("push", "in", name, "--public")
    ud("pull", name, "copy")
    schema = Path("copy/schemas/Note.json")
    schema.write_text(json.dumps(json.loads(schema.read_text()) | {"private": True}))
    ud("push", "copy")
    write("next/a.ndjson", [record("a"), record("b")])
    ud("push", "next", name, "--yes")
    assert [each.id for each in client.records(name)] == ["a", "b"]
    with RecordsClient(client.url) as anyone:
        assert list(anyone.records(name)) == []


@pytest.mark.parametrize("place", ["Note.json", "schema/Note.json", "Schemas/note.schema.json"])
def test_a_private_schema_in_the_wrong_place_stops_the_push(ud, name, place):
    write("in/a.ndjson", [record("a")])
    write(f"in/{place}", b'{"private": true}')
    assert "move it to in/schemas/Note.json" in ud("push", "in", name, "--public", status=1)
    write(f"in/{place}", b"[]")
    assert "1 added" in ud("push", "in", name, "--public")


def test_a_folder_follows_its_collection_through_a_rename(ud, name, client):
    write("in/a.ndjson", [record("a")])
    ud("push", "in", name)
    ud("set", name, "--slug", name.removeprefix("acme/") + "x")
    write("in/b.ndjson", [record("b")])
    assert f"Pushed {name}x v1.1.0" in ud("push", "in")
    client.delete_collection(f"{name}x")
    assert "which is deleted" in ud("push", "in", status=1)


def test_deleting_a_blocked_record_that_the_folder_still_has_is_refused(ud, name, client):
    blocked = record(name)
    write("in/a.ndjson", [record("a"), blocked])
    ud("push", "in", name)
    client.block(record_hash(blocked), "record")
    assert "in/a.ndjson, line 2" in ud("push", "in", "--delete", f"Note/{name}", status=1)
    write("in/a.ndjson", [record("a")])
    assert "1 removed" in ud("push", "in", "--delete", f"Note/{name}")


def test_a_file_in_place_of_the_folder(ud, name):
    write("a.ndjson", [record("a")])
    assert "1 added" in ud("push", "a.ndjson", name)
    assert "a.ndjson is a file" in ud("pull", name, "a.ndjson", status=1)
    write("a.txt", b"")
    assert "neither a folder nor a file of records" in ud("push", "a.txt", name, status=1)


@pytest.mark.parametrize("flag", [{"Private": True}, {"private": "true"}])
def test_a_mistyped_private_flag_publishes_nothing(ud, name, flag):
    write("in/a.ndjson", [record("a", {"Private": True}), record("b") | flag])
    assert "line 2" in ud("push", "in", name, "--public", status=1)
