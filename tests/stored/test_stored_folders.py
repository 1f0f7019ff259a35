"""A data folder that an earlier commit wrote still opens, with nothing changed or missing."""

import json
import os
import re
import shutil
import sqlite3
from contextlib import closing
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.daemons import udd
from tests.stored.contents import like
from tests.stored.write_folder import FILE, PASSWORD, answers, client_of, serve
from ud_client import Client
from ud_client.records import pull_folder
from ud_proto import Api, Node, Request
from ud_server.backup.reading import verified_backup
from ud_server.errors import StartupError
from ud_server.records.backup import check_embedded_store
from ud_server.runtime.clock import now
from ud_server.storage.folder import DiskFolder
from ud_server.storage.generations import load, newest_extent


@pytest.fixture
def expected(tmp_path):
    """What the release answered. Its folder is then in ``tmp_path / "data"``."""
    shutil.unpack_archive(Path(__file__).with_name("version-1.zip"), tmp_path)
    return json.loads((tmp_path / "expected.json").read_text())


def test_a_folder_opens_whole(expected, tmp_path):
    data_dir = tmp_path / "data"
    before = files_in(data_dir)
    assert "the next boot upgrades" in udd("verify", "--data-dir", data_dir).stdout
    assert files_in(data_dir) == before
    with serve(data_dir) as daemon:
        assert is_erased(data_dir) and "to format version 2" in daemon.output
        with client_of(daemon) as client:
            check_answers(client, expected["answers"])
            check_contents(client, tmp_path / "papers")
        daemon.stop()
        with client_of(daemon.start()) as client:
            check_answers(client, expected["answers"])
            client.restore("/Log/Member 2")
        for unit, key in expected["keys"].items():
            with Client(daemon.url, key) as client:
                assert client.get(f"/{unit}/Team").name == "Team"
                assert client.login(unit.lower(), PASSWORD)
        assert daemon.output.count("to format version 2") == 1


def test_a_folder_answers_exactly_as_it_did_until_built_ins_are_added(expected, tmp_path):
    folder = DiskFolder(tmp_path / "data")
    node = Node(load(folder, newest_extent(folder)).store, now(), os.urandom)
    api = Api(node, admin_token=None)
    for target, answer in expected["answers"].items():
        if target.startswith(("objects/", "schema", "digest")):
            found = json.loads(api.answer(Request("GET", f"/api/{target}", {}), now()).body)
            assert like(found, answer) == answer, target


def test_verify_leaves_the_records_log_of_a_killed_node_alone(expected, tmp_path):
    with closing(sqlite3.connect(tmp_path / "data/records/records.sqlite")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE logged_only (x)")
        killed = shutil.copytree(tmp_path / "data", tmp_path / "killed")
    before = files_in(killed)
    assert before[killed / "records/records.sqlite-wal"]
    assert check_embedded_store(killed) == 2
    assert files_in(killed) == before


def test_a_backup_restores_whole(expected, tmp_path):
    with ZipFile(Path(__file__).with_name("version-1-states.zip")) as archive:
        backup = archive.extract("backup.zip", tmp_path)
    udd("restore", backup, "--data-dir", tmp_path / "restored")
    with serve(tmp_path / "restored") as daemon, client_of(daemon) as client:
        check_answers(client, expected["answers"])
        check_contents(client, tmp_path / "papers")
        client.backup(new := BytesIO())
    # This is what makes the earlier release refuse it.
    assert json.loads(ZipFile(new).read("manifest.json"))["version"] == 2


def test_a_later_backup_is_refused_by_name(tmp_path):
    with ZipFile(tmp_path / "later.zip", "w") as archive:
        archive.writestr("manifest.json", '{"version": 7}')
    with (
        pytest.raises(StartupError, match=r"later\.zip: it has format version 7.*upgrade"),
        verified_backup(tmp_path / "later.zip"),
    ):
        pass


def files_in(folder):
    """Less the two that hold no data: the lock, and SQLite's shared memory."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not path.name.endswith(("lock", "-shm"))}


def check_answers(client, recorded):
    """The built-ins of later releases change the digest and the schema, and nothing else."""
    found = answers(client)
    for kind, definitions in recorded["schema"].items():
        assert guids_in(definitions) <= guids_in(found["schema"][kind])
    for target, answer in recorded.items():
        if target not in ("digest", "schema") and not is_built_in(answer):
            assert like(without_new_built_ins(found[target], recorded), answer) == answer, target


def guids_in(document):
    return set(re.findall(r"[0-9a-f]{8}-[0-9a-f-]{27}", json.dumps(document)))


def is_built_in(answer):
    return isinstance(answer, dict) and answer.get("system") and "/Schema/" in answer["path"]


def without_new_built_ins(answer, recorded):
    if not isinstance(answer, dict) or "facets" not in answer:
        return answer
    known = {facet["name"] for facet in recorded["schema"]["facets"]}
    return answer | {"facets": [f for f in answer["facets"] if f in known or f[:4] != "Std-"]}


def is_erased(data_dir):
    return not any(b"erased@" in path.read_bytes() for path in data_dir.glob("*-[0-9]*"))


def check_contents(client, papers):
    """What the writer meant to store, whatever it read back."""
    for unit in "/Snapshot", "/Log":
        user = client.attributes(f"{unit}/Zoë")
        assert (user["displayName"], user["Acme-badge"]) == (["Zoë 李"], [7])
        members = {hit.path for hit in client.members(f"{unit}/Team")}
        assert members == {f"{unit}/Zoë", f"{unit}/Member 0"}
    assert {entry.effective_stage for entry in client.morgue()} == {"deleted", "shredded"}
    assert len(client.conflicts()) >= 2 and client.journal()
    assert {"create", "move", "delete", "restore", "shred"} <= {e.action for e in client.audit()}
    pull_folder(client, "library/papers", papers)
    assert {record.id for record in client.records("library/papers")} == {"open", "draft", "später"}
    assert [path.read_bytes() for path in (papers / "files").iterdir()] == [FILE]
