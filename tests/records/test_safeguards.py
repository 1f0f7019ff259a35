"""A push removes and publishes nothing by surprise, and a pull stays in its folder."""

import io
import json
import os
import shutil
import sys
import tracemalloc
from pathlib import Path

import pytest
from attrs import evolve

from tests.records.harness import acme_client, record, reference, write
from ud_client.records import FolderError, RecordsClient, pull_folder, push_folder
from ud_proto.records import LIMITS, sha256_hex

MANY = [record(f"r{n}") for n in range(200)]
PAY = b"id,who,salary\na,Ann,1.50\nb,Bo,\n"
PAY_FIELDS = b'{"id": {}, "who": {}, "salary": {"type": "number"}}'


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_a_renamed_file_is_still_read_or_else_named_and_asked_about(ud, name, client):
    write("in/d.ndjson", MANY)
    write("in/files/a.txt", b"a")
    ud("push", "in", name)
    os.rename("in/d.ndjson", "in/d.json")
    assert "Nothing to push" in ud("push", "in")
    os.rename("in/d.json", "in/d.txt")
    write("in/.secret/e.ndjson", MANY)
    said = ud("push", "in", "--force", status=1)
    assert "Passed over in/d.txt" in said and "Passed over in/.secret" in said
    assert "would remove 200 of 200 records" in said and "--yes" in said
    with pytest.raises(FolderError, match="would remove 200"):
        push_folder(client, "in")
    assert client.collection(name).version_count == 1
    assert "200 removed" in ud("push", "in", "--yes")


@pytest.mark.parametrize(
    ("held", "removed", "asks"), [(200, 19, False), (200, 20, True), (3, 2, True), (4, 2, False)]
)
def test_what_counts_as_a_large_removal(ud, name, held, removed, asks):
    write("in/d.ndjson", MANY[:held])
    ud("push", "in", name)
    write("in/d.ndjson", MANY[removed:held])
    ud("push", "in", status=int(asks))


@pytest.mark.parametrize(("answer", "status"), [("n\n", 1), ("y\n", 0)])
def test_a_terminal_is_asked_before_files_go(ud, name, monkeypatch, answer, status):
    write("in/d.ndjson", MANY[:1])
    for letter in "abc":
        write(f"in/files/{letter}", letter.encode())
    ud("push", "in", name)
    os.rename("in/files", "in/Files")
    monkeypatch.setattr(
        sys, "stdin", type("Tty", (io.StringIO,), {"isatty": lambda _: True})(answer)
    )
    assert "would remove 3 of 3 files. [y/N]" in ud("push", "in", status=status)


def test_an_unrelated_folder_is_refused_and_a_fresh_copy_is_not(ud, name):
    write("in/d.ndjson", MANY[:4])
    ud("push", "in", name)
    write("same-ids/d.ndjson", [record(f"r{n}", {"n": "other"}) for n in range(4)])
    assert "did not come from" in ud("push", "same-ids", name, "--yes", status=1)
    write("elsewhere/d.ndjson", MANY[:3])
    ud("push", "elsewhere", f"{name}x")
    assert f"came from {name}x" in ud("push", "elsewhere", name, status=1)
    write("fresh/d.ndjson", MANY[1:5])
    assert "1 added, 1 removed" in ud("push", "fresh", name, "--yes")
    assert "3 updated" in ud("push", "same-ids", name, "--force")


@pytest.mark.parametrize(
    ("path", "later"),
    [
        ("d.ndjson", [record("r0", {"n": "corrected"}), *MANY[1:9]]),
        ("d.ndjson", MANY[:10]),
        ("d.ndjson", MANY[:8]),
        ("schemas/Note.json", b'{"title": "A note"}'),
        ("metadata.json", b'{"licence": "CC0"}'),
        ("files/a", b"new"),
    ],
)
def test_an_old_copy_undoes_no_later_push_unasked(ud, name, client, path, later):
    write("in/d.ndjson", MANY[:9])
    write("in/schemas/Note.json", b"{}")
    write("in/metadata.json", b"{}")
    shutil.copytree("in", "old")
    shutil.copytree("in", "same")
    ud("push", "in", name)
    assert "Nothing to push" in ud("push", "same", name)
    write(f"in/{path}", later)
    ud("push", "in")
    assert "may be older" in ud("push", "old", name, status=1)
    assert client.collection(name).version_count == 2


def test_a_column_named_private_may_mean_something_else(ud, name, client):
    write("in/College.csv", b"id,Private\nharvard,Yes\numass,No\n")
    write("in/Staff.csv", b"id,private\nann,yes\n")
    assert "hides 1 of its records" in ud("push", "in", name, "--public")
    write("in/College.csv", b"id,Private\nharvard,Yes\numass,Partly\n")
    assert "--private-is-data College" in ud("push", "in", status=1)
    option = "--private-is-data", "College"
    assert "College/harvard public" in ud("push", "in", *option, status=1)
    ud("push", "in", *option, "--yes")
    assert "Nothing to push" in ud("push", "in")
    assert [each.id for each in client.records(name) if each.private] == ["ann"]
    ud("pull", name, "in")
    write("in/College.csv", b"id,Private\nyale,Yes\n")
    assert "College.csv: the field" not in ud("push", "in", "--dry-run")
    assert "College.csv: the field" in ud("push", "in", "--private-is-data", "", "--dry-run")


def test_a_dry_run_refuses_a_name_that_the_push_would(ud):
    write("in/d.ndjson", MANY[:1])
    assert "A slug is" in ud("push", "in", "acme/My_Data", "--dry-run", status=1)


def test_a_private_record_turns_public_only_with_consent(ud, name):
    write("in/d.ndjson", [record("a"), record("b", private=True)])
    ud("push", "in", name, "--public")
    write("in/d.ndjson", [record("a", private=True), record("b")])
    assert "make the private record Note/b public" in ud("push", "in", status=1)
    assert "2 updated" in ud("push", "in", "--yes")
    assert ud("diff", name) == "~ Note/a (now private)\n~ Note/b (now public)\n"


def test_so_does_one_whose_schema_or_type_changes(ud, name):
    write("in/d.ndjson", MANY[:50])
    write("in/pay.csv", b"id,salary\na,1\nb,2\n")
    write("in/schemas/pay.json", b'{"private": true}')
    ud("push", "in", name, "--public")
    os.rename("in/pay.csv", "in/pay-2027.csv")
    assert "2 private records public, such as pay-2027/a" in ud("push", "in", status=1)
    os.rename("in/pay-2027.csv", "in/pay.csv")
    write("in/schemas/pay.json", b"{}")
    assert "2 private records public" in ud("push", "in", status=1)


def test_a_dry_run_checks_and_counts_and_changes_nothing(ud, name, client):
    write("in/d.ndjson", MANY[:4])
    write("in/files/a", b"a")
    assert "4 added, 0 removed, 0 updated (sending 4 records and 1 file)" in ud(
        "push", "in", name, "--dry-run"
    )
    assert name not in ud("list") and not Path("in/.ud-records.json").exists()
    ud("push", "in", name)
    assert "Nothing to push" in ud("push", "in", "--dry-run")
    os.rename("in/files/a", "in/files/b")
    assert "Would push" in ud("push", "in", "--dry-run")
    write("in/d.ndjson", [record("r0", {"n": "x"}), record("new")])
    before = files_in("in")
    said = ud("push", "in", "--dry-run")
    assert "1 added, 3 removed, 1 updated" in said and "would ask first" in said
    assert files_in("in") == before and client.collection(name).version_count == 1
    write("in/schemas/Note.json", b'{"required": ["m"]}')
    assert "in/d.ndjson, line 2" in ud("push", "in", "--dry-run", status=1)


def test_a_members_refused_first_push_leaves_no_collection(ud, name, client):
    member = client.create("/", name.replace("/", ""), "user")
    client.add("/Acme", "member", member)
    token = client.create_key(member, "write").key
    write("in/d.ndjson", MANY[:1])
    write("in/schemas/Note.json", b'{"required": ["m"]}')
    assert "required" in ud("push", "in", name, "--public", status=1, token=token)
    assert name not in ud("list")
    client.create_collection(name)
    ud("push", "in", name, status=1, token=token)
    assert name in ud("list")


def test_a_table_that_the_first_release_passed_over_is_asked_about(ud, name):
    write("in/d.ndjson", MANY[:1])
    ud("push", "in", name)
    state = json.loads(Path("in/.ud-records.json").read_text())
    Path("in/.ud-records.json").write_text(json.dumps(state | {"format": 1}))
    write("in/raw.csv", b"id,salary\na,1\n")
    ud("pull", name, "in")
    assert "publish in/raw.csv, which used to be passed over" in ud("push", "in", status=1)
    ud("push", "in", "--yes")
    assert "Nothing to push" in ud("push", "in")


def test_tables_keep_their_options_and_survive_a_pull(ud, name, client):
    write("in/2027.csv", b"Staff list\nNo,Name\n007,Bond\n")
    write("in/notes.csv", b"a,b\n1,2\n")
    assert "no column 'id'" in ud("push", "in", name, status=1)
    said = ud("push", "in", name, "--type", "Person", "--id-field", "No")
    assert "Passed over in/notes.csv" in said and "line 1 is above the headings" in said
    assert client.record(name, "Person", "007").data == {"No": "007", "Name": "Bond"}
    assert "Nothing to push" in ud("push", "in")
    assert "2027.csv has changes that were not pushed" in ud("pull", name, "in", status=1)
    write("in/2027.csv", b"Number,Name\n007,Bond\n")
    assert "held records, but now it has no column 'No'" in ud("push", "in", status=1)


def test_files_come_back_under_their_names(ud, name):
    write("in/d.ndjson", [record("a", reference(b"open"))])
    pushed = {"a/é b.txt": b"open", "copy": b"twice", "z/copy": b"twice", "layoffs": b"shut"}
    for path, content in pushed.items():
        write(f"in/files/{path}", content)
    ud("push", "in", name, "--public")
    ud("pull", name, "out")
    ud("pull", name, "outside", token="")
    assert (files_in("out/files"), files_in("outside/files")) == (pushed, {"a/é b.txt": b"open"})
    os.renames("in/files/a/é b.txt", "in/files/b")
    os.rename("in/files/b", "in/files/a")
    os.rename("in/files/copy", "in/files/c")
    os.renames("in/files/layoffs", "in/files/copy/layoffs")
    assert "v1.0.1" in ud("push", "in")
    assert "pull first" in ud("push", "out", status=1)
    ud("pull", name, "out")
    assert files_in("out/files") == files_in("in/files")
    assert "Nothing to push" in ud("push", "out")
    ud("pull", name, "out", "--version", "v1.0.0")
    assert files_in("out/files") == pushed


@pytest.mark.parametrize("given", ["../../up", "{}/absolute", "a/../../../up", ".git/x", "same"])
def test_no_name_from_a_server_leaves_the_folder_or_loses_a_file(ud, name, client, tmp_path, given):
    write("in/files/a", b"a")
    write("in/files/b", b"b")
    ud("push", "in", name)

    class Misled(RecordsClient):
        def files(self, *arguments):
            return [evolve(f, names=[given.format(tmp_path)]) for f in client.files(*arguments)]

    before = files_in(tmp_path)
    with Misled(client.url, client.token) as misled:
        pull_folder(misled, name, "out")
    assert {k: v for k, v in files_in(tmp_path).items() if not k.startswith("out/")} == before
    found = files_in("out/files")
    assert sorted(found.values()) == [b"a", b"b"]
    assert found.keys() <= {"same", sha256_hex(b"a"), sha256_hex(b"b")}


def test_a_pull_follows_no_link_out_and_moves_nothing_if_it_is_blocked(ud, name):
    write("in/d.ndjson", MANY[:1])
    write("in/files/sub/a", b"a")
    ud("push", "in", name)
    write("out/files/sub", b"mine")
    assert "out/files/sub is in the way" in ud("pull", name, "out", "--force", status=1)
    assert files_in("out") == {"files/sub": b"mine"}
    os.remove("out/files/sub")
    os.mkdir("elsewhere")
    os.symlink("../../elsewhere", "out/files/sub")
    assert "leads out of out" in ud("pull", name, "out", "--force", status=1)
    assert files_in("elsewhere") == {}


def test_a_large_file_goes_both_ways_in_little_memory(ud, name, client, monkeypatch):
    monkeypatch.setattr("ud_proto.records.packs._MAX_NODE_BYTES", 1000)  # reserved, never touched
    write("in/files/large.bin", content := os.urandom(1 << 20) * 48)
    told = []
    tracemalloc.start()
    try:
        push_folder(client, "in", name, progress=lambda *said: told.append(said))
        pull_folder(client, name, "out")
        _, peak = tracemalloc.get_traced_memory()  # the server's too
    finally:
        tracemalloc.stop()
    assert Path("out/files/large.bin").read_bytes() == content and peak < len(content) / 2
    assert ("Sending bytes of files", len(content) // 2, len(content)) in told


def test_a_file_over_the_limit_is_refused_unread(ud, name):
    write("in/files/huge", b"")
    os.truncate("in/files/huge", LIMITS.upload_bytes + 1)
    assert "over the limit of 5,368,709,120 bytes" in ud("push", "in", name, status=1)


def test_a_copy_of_a_private_table_is_asked_about_once(ud, name):
    write("in/schemas/pay.json", b'{"private": true, "properties": %b}' % PAY_FIELDS)
    write("in/pay.csv", PAY)
    write("in/rooms.csv", b"id,who,salary\na,Room,1\n")
    write("in/pay copy.csv", PAY)
    assert "2 private records public, such as pay copy/a" in ud("push", "in", name, status=1)
    ud("push", "in", name, "--yes")
    assert "Nothing to push" in ud("push", "in")


def test_one_file_is_not_pushed_past_its_private_schema(ud, name):
    write("in/pay.csv", PAY)
    write("in/schemas/pay.json", b'{"private": true}')
    said = ud("push", "in/pay.csv", name, "--public", status=1)
    assert "in/schemas/pay.json" in said and name not in ud("list")
    ud("push", "in", name, "--public")
    assert "Nothing to push" in ud("push", "in/pay.csv", name)


class TestOutsiders:
    @pytest.fixture
    def client(self):
        """A server for each case, or they would wait a minute for the anonymous rate limit."""
        with acme_client() as client:
            yield client

    @pytest.mark.parametrize("public_name", ["blank.pdf", sha256_hex(b"same"), "a\\b"])
    def test_outsiders_get_no_name_of_a_spare_copy(self, ud, name, public_name):
        write("in/d.ndjson", [record("a", reference(b"same"))])
        write(f"in/files/{public_name}", b"same")
        write("in/files/layoffs.pdf", b"same")
        said = ud("push", "in", name, "--public")
        ud("pull", name, "outside", token="")
        assert files_in("outside/files") == {sha256_hex(b"same"): b"same"}
        assert "Outsiders get no name" in said
        ud("pull", name, "out")
        assert "layoffs.pdf" in files_in("out/files") and "Nothing to push" in ud("push", "out")


def test_a_pull_does_not_mix_two_collections(ud, name):
    write("pay/pay.csv", PAY)
    ud("push", "pay", f"{name}x")
    write("in/d.ndjson", MANY[:1])
    ud("push", "in", name, "--public")
    before = files_in("pay")
    assert f"pay/pay.csv belongs to {name}x" in ud("pull", name, "pay", status=1)
    assert files_in("pay") == before
    os.remove("pay/pay.csv")
    ud("pull", name, "pay")


def test_the_note_of_the_version_is_not_written_through_a_link(ud, name):
    write("in/d.ndjson", MANY[:1])
    ud("push", "in", name)
    write("mine", b"mine")
    os.mkdir("out")
    os.symlink("../mine", "out/.ud-records.json.tmp")
    ud("pull", name, "out")
    assert Path("mine").read_bytes() == b"mine"


def test_a_row_that_is_saved_during_a_push_is_not_pulled_over(ud, name, client):
    write("in/d.ndjson", [record("a", by="me")])

    def save(_):  # the note about "by" comes when the file has been read
        write("in/d.ndjson", MANY[:2])

    push_folder(client, "in", name, note=save)
    assert "changes that were not pushed" in ud("pull", name, "in", status=1)


def test_a_compressed_file_is_not_served_as_what_it_holds(ud, name, client):
    write("in/files/a.csv", b"a")
    write("in/files/b.csv.gz", b"b")
    ud("push", "in", name)
    types = {file.names[0]: file.media_type for file in client.files(name)}
    assert types == {"a.csv": "text/csv", "b.csv.gz": "application/octet-stream"}


def test_a_full_disk_is_the_reason_given_for_a_large_file(ud, name, monkeypatch):
    write("in/files/large", b"")
    os.truncate("in/files/large", LIMITS.file_bytes + 1)
    usage = shutil.disk_usage("/")._replace(free=LIMITS.file_bytes)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "no room" in ud("push", "in", name, status=1)
