"""A data folder that an earlier commit wrote still opens, with nothing changed or missing."""

import json
import shutil
from pathlib import Path

import pytest

from tests.daemons import eventually, udd
from tests.stored.write_folder import FILE, PASSWORD, answers, client_of, serve
from ud_client import Client
from ud_client.records import pull_folder


def like(found, recorded):
    """``found``, less the members that the API has gained since."""
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {key: like(found[key], recorded[key]) for key in recorded if key in found}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return list(map(like, found, recorded))
    return found


@pytest.mark.parametrize("archive", ["version-1.zip"])
def test_it_opens_whole(archive, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(archive), tmp_path)
    data_dir, expected = tmp_path / "data", json.loads((tmp_path / "expected.json").read_text())
    udd("verify", "--data-dir", data_dir)
    with serve(data_dir) as daemon:
        with client_of(daemon) as client:
            assert like(answers(client), expected["answers"]) == expected["answers"]
            check_contents(client, tmp_path / "papers")
        eventually(lambda: not list(data_dir.glob("wal-*"))[1:] and is_erased(data_dir))
        daemon.stop()
        with client_of(daemon.start()) as client:
            assert like(answers(client), expected["answers"]) == expected["answers"]
            client.restore("/Log/Member 2")
        for unit, key in expected["keys"].items():
            with Client(daemon.url, key) as client:
                assert client.get(f"/{unit}/Team").name == "Team"
                assert client.login(unit.lower(), PASSWORD)


def is_erased(data_dir):
    try:
        return not any(b"erased@" in path.read_bytes() for path in data_dir.glob("*-[0-9]*"))
    except FileNotFoundError:
        return False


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
