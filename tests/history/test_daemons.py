"""The history on real daemons: crashes, peers, backups and the commands."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from datetime import UTC, datetime

import pytest

from tests.daemons import Udd, eventually, new_domain, udd
from tests.fabric.fleet import Fleet, converged, has, linked
from ud_proto.errors import BadRequest, HistoryIncomplete, StorageFailed
from ud_proto.history.keys import changes_to
from ud_server.history.database import HISTORY_FILE


def ud(daemon, *arguments, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "ud_client", *map(str, arguments)],
        env={**os.environ, "UD_URL": daemon.url, "UD_TOKEN": daemon.token},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def names_set(daemon, guid):
    with daemon.client() as client:
        changes = [change for entry in client.audit(object=guid) for change in entry.changes]
    return [
        value.new
        for change in reversed(changes)
        for value in change.values
        if value.attribute == "displayName"
    ]


def deleted_by_undo(daemon, unit):
    changes = daemon.client().undo(unit, dry_run=True).changes
    assert [change.attributes for change in changes if change.kind != "deleted"] == [
        ["Std-importSource"]
    ]
    return len(changes) - 1


def holds(folder, text):
    return [path.name for path in folder.iterdir() if path.is_file() and text in path.read_bytes()]


def test_a_kill_between_the_log_and_the_file_loses_and_repeats_nothing(tmp_path):
    written = []
    with Udd(new_domain(tmp_path / "d")) as node:
        guid = node.client().create("/", "kit", "user").id
        for rotates, count in (False, 3), (True, 300), (False, 3):
            with node.client() as client:
                for _ in range(count):
                    written.append(f"name {len(written)}.")
                    client.set(guid, "displayName", written[-1])
                if rotates:
                    client.request("POST", "/api/storage/rotate")
                    eventually(lambda: not (node.data_dir / "wal-1").exists())
            node.kill()
            # No log is dropped before the file has what it held.
            assert not rotates or holds(node.data_dir, b"name 7.") == [HISTORY_FILE]
            node.start()
        assert names_set(node, guid) == written
        node.client().shred(guid)
        eventually(lambda: not node.client().node().erasure_debt)
        assert not holds(node.data_dir, b"name 7.")


def test_a_stream_outlives_a_reverted_disk_a_rejoin_and_a_retirement(tmp_path):
    with Fleet(tmp_path) as fleet:
        dc1 = fleet.found()
        dc2 = fleet.join(dc1, "dc2")
        guid = dc2.client().create("/", "kit", "user", {"displayName": "first"}).id
        shutil.copytree(dc2.data_dir, tmp_path / "image")
        dc2.client().set(guid, "displayName", "second")
        eventually(lambda: names_set(dc1, guid) == ["first", "second"])
        converged(dc1, dc2)
        dc2.kill()
        shutil.rmtree(dc2.data_dir)
        (tmp_path / "image").rename(dc2.data_dir)
        linked(dc1, dc2.start())
        converged(dc1, dc2)
        (alarm,) = eventually(lambda: [a for a in dc1.client().alarms() if a.kind == "rollback"])
        assert alarm.node.path.endswith("/dc2")
        dc1.client().clear_alarms()
        eventually(lambda: not dc2.client().alarms())
        dc2.client().set(guid, "displayName", "third")
        converged(dc1, dc2)
        dc1.kill()
        dc2.client().set(guid, "surname", "never sent")
        dc2.kill()
        dc1.start()
        udd("rejoin", "--data-dir", dc2.data_dir)
        dc2.start()
        for node in dc1, dc2:
            eventually(lambda node=node: names_set(node, guid) == ["first", "second", "third"])
        linked(dc1, dc2)
        (tmp_path / "many.csv").write_text("name\n" + "".join(f"u{n}\n" for n in range(2_500)))
        (unit,) = re.findall(r"`ud undo (\S+)`", ud(dc2, "import", tmp_path / "many.csv"))
        converged(dc1, dc2)
        # At once, though its events fill several messages.
        assert deleted_by_undo(dc1, unit) == 2_500
        dc2.client().unit(unit).create("/", "last", "user")
        eventually(lambda: has(dc1, "/last"))
        dc2.stop()
        with suppress(HistoryIncomplete):  # unless the last entry got out before the stop
            assert deleted_by_undo(dc1, unit) == 2_501
        dc1.client().retire(alarm.node)
        dc3 = fleet.join(dc1, "dc3")
        eventually(lambda: names_set(dc3, guid) == ["first", "second", "third"])
        assert dc3.client().journal() == dc1.client().journal()
        (unsent,) = dc3.client().journal(kind="write-unsent")
        assert "'never sent'" in unsent.detail and unsent.objects[0] == guid


def test_a_backup_carries_it_and_a_broken_file_raises_an_alarm(tmp_path):
    with Udd(new_domain(tmp_path / "d")) as node:
        guid = node.client().create("/", "kit", "user", {"displayName": "old"}).id
        node.client().set(guid, "displayName", "new")
        ud(node, "backup", tmp_path / "backup.zip")
    udd("restore", tmp_path / "backup.zip", "--data-dir", tmp_path / "r")
    assert "history is sound" in udd("verify", "--data-dir", tmp_path / "r").stdout
    with Udd(tmp_path / "r") as node:
        assert names_set(node, guid) == ["old", "new"]
        node.kill()
        (node.data_dir / HISTORY_FILE).write_bytes(b"not a database" * 100)
        assert "Move it away" in udd("verify", "--data-dir", node.data_dir, check=False).stderr
        client = node.start().client()
        client.set(guid, "displayName", "still writable")
        assert [alarm.kind for alarm in client.alarms()] == ["history-at-risk"]
        with pytest.raises(StorageFailed, match=HISTORY_FILE):
            list(client.audit())


def test_the_three_questions_at_the_command_line(tmp_path):
    (tmp_path / "good.csv").write_text("name,uid,surname\nkit,kit,Marlowe\nann,ann,Lee\n")
    (tmp_path / "bad.csv").write_text("name,uid,surname\nkit,kit,Wrong\nzed,zed,Zed\n")
    with Udd() as node, node.client() as client:
        ud(node, "import", tmp_path / "good.csv")
        client.create("/", "Finance", "group", {"member": ["/kit", "/ann"]})
        client.grant("reader", "/Finance", "/")
        at = ["--at", datetime.now(UTC).isoformat()]
        client.remove("/Finance", "member", "/kit")
        client.delete("/ann")
        (unit,) = re.findall(
            r"`ud undo (\S+)`", ud(node, "import", tmp_path / "bad.csv", "--update")
        )
        assert {"/ann", "/kit"} <= {*ud(node, "group", "members", "Finance", *at).split()}
        assert ud(node, "user", "groups", "ann", *at) == "/Finance\n"
        assert "/kit" in ud(node, "search", "(sn=Marlowe)", *at)
        assert "/kit is reader on /" in ud(node, "why", "kit", "/", *at)
        assert ud(node, "get", "/kit", "surname", *at) == "Marlowe\n"
        exported = ud(node, "export", *at)
        assert "sn: Lee" in exported and "zed" not in exported
        assert "the history begins at" in ud(node, "get", "/kit", "--at", "2d", status=1)
        assert "surname 'Marlowe' -> 'Wrong'" in ud(node, "audit", "/kit")
        assert "deleted as a member of /Finance" in ud(node, "audit", "/ann")
        node.client().create(node.client().create("/", "HR", "organizationalUnit"), "bo", "user")
        assert "/HR/bo  created" in ud(node, "audit", "bo", "--actor", "(admin)")
        with pytest.raises(BadRequest, match="no name for a unit"):
            node.client().unit("caf\xe9")
        refused = ud(node, "undo", unit, status=1)
        assert "/kit: surname 'Wrong' -> 'Marlowe'" in refused and "/zed: delete" in refused
        undone = json.loads(ud(node, "undo", unit, "--yes", "--json"))["changes"]
        # The root is where the import noted its source.
        assert len(undone) == 3 and {"/", "/zed"} < {one["object"]["path"] for one in undone}
        assert client.get("/kit").values("surname") == ["Marlowe"]
        with pytest.raises(ValueError, match="only reads"):
            client.at(datetime.now(UTC)).delete("/kit")


def test_a_lost_write_whose_report_is_gone_is_found_again(tmp_path):
    with Fleet(tmp_path) as fleet:
        dc1 = fleet.found()
        dc2 = fleet.join(dc1, "dc2")
        guid = dc1.client().create("/", "kit", "user").id
        converged(dc1, dc2)
        dc2.kill()
        dc1.client().set(guid, "displayName", "lost")
        dc1.kill()
        dc2.start().client().set(guid, "displayName", "won")
        linked(dc1.start(), dc2)
        eventually(lambda: dc1.client().journal(kind="write-discarded"))
        eventually(lambda: names_set(dc1, guid) == ["lost", "won"])
        dc1.kill(), dc2.kill()
        with closing(sqlite3.connect(dc1.data_dir / HISTORY_FILE)) as db, db:
            db.execute("DELETE FROM topics")
            db.execute("UPDATE contests SET rounds = 3")  # the wait for the merge's report is over
        client = dc1.start().client()
        (entry,) = eventually(lambda: client.journal(kind="write-discarded"))
        assert entry.lost.loser.value == "lost" and "winner by (admin) on dc2" in ud(dc1, "journal")


def test_audit_logs_that_differ_at_one_position_show_a_reverted_memory(tmp_path):
    with Fleet(tmp_path) as fleet:
        dc1 = fleet.found()
        dc2 = fleet.join(dc1, "dc2")
        guid = dc1.client().create("/", "kit", "user", {"displayName": "first"}).id
        eventually(lambda: names_set(dc2, guid) == ["first"])
        assert not dc2.client().alarms()
        dc2.kill()
        with closing(sqlite3.connect(dc2.data_dir / HISTORY_FILE)) as db, db:
            last = "SELECT event FROM keys WHERE key = ?"
            db.execute(
                f"UPDATE events SET at_us = at_us + 1 WHERE id IN ({last})", [changes_to(guid)]
            )
        client = dc2.start().client()
        eventually(lambda: any("audit log" in alarm.detail for alarm in client.alarms()))
        eventually(lambda: not dc1.client().node().rollback_latched)
        dc1.client().set(guid, "displayName", "second")
        eventually(lambda: names_set(dc2, guid)[-1] == "second")
        converged(dc1, dc2)
