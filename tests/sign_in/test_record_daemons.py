"""``ud signins``, ``ud user list --inactive`` and ``udd --event-log``."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.client.conftest import client, connect, server, ud  # noqa: F401
from tests.daemons import eventually, udd
from tests.fabric.fleet import Fleet, converged, linked
from tests.sign_in.people import PASSWORD
from ud_client import Client
from ud_proto.errors import Unauthorized


def lines(path):
    return [*map(json.loads, path.read_text().splitlines())] if path.exists() else []


def test_each_node_lists_the_domains_sign_ins_and_logs_its_own_once(tmp_path):
    log, rotated = tmp_path / "events.jsonl", tmp_path / "events.1"
    with Fleet(tmp_path) as fleet:
        dc1 = fleet.found()
        dc2 = fleet.join(dc1, "dc2")
        with dc1.client() as admin:
            kit = admin.create("/", "Kit", "user", {"Std-uid": "kit"})
            admin.set_password(kit, PASSWORD)
        linked(dc1, dc2), converged(dc1, dc2)
        with Client(dc1.url) as one, Client(dc2.url) as two, dc1.client() as admin:
            one.login("kit", PASSWORD)
            for _ in range(12):
                two.login("kit", PASSWORD)
            assert sum(entry.count for entry in admin.sign_ins(kit)) == 13
            two.login("kit", PASSWORD)
        dc2.stop()  # with a count still in memory
        dc2.arguments += ["--event-log", log]
        dc2.start()
        eventually(lambda: sum(line.get("count", 0) for line in lines(log)) == 13)
        log.rename(rotated)
        with dc2.client() as admin, Client(dc2.url) as stranger:
            admin.set(kit, "surname", "Marsh")
            with pytest.raises(Unauthorized):
                stranger.login(PASSWORD, "kit")
        dc2.stop()
        assert [line["type"] for line in lines(log)] == ["audit", "sign-in"]
        assert lines(log)[0]["changes"][0]["object"]["path"] == "/Kit"
        assert PASSWORD not in log.read_text() and log.stat().st_mode & 0o077 == 0
        with log.open("a") as file:
            file.write('{"cut short')
        dc2.start()
        with dc2.client() as admin:
            admin.set(kit, "surname", "Marlowe")
        dc2.stop()
        *_, torn, last = log.read_text().splitlines()
        assert (len(_), torn, json.loads(last)["type"]) == (2, '{"cut short', "audit")


def test_an_event_log_that_cannot_be_written_stops_the_start(tmp_path):
    arguments = "--ephemeral", "--listen", "127.0.0.1:0", "--event-log", tmp_path / "no" / "log"
    assert "--event-log cannot write" in udd(*arguments, check=False).stderr


def test_the_commands(ud, client):  # noqa: F811
    def inactive(length):
        return [hit["path"] for hit in ud.json("user", "list", "--inactive", length)]

    now = datetime.now(UTC)
    for name in ("kit", "never", "robot"):
        client.create("/", name, "user", {"Std-uid": name})
    client.create("/", "coming", "user", {"Std-accountStarts": now + timedelta(days=9)})
    for name, days in (("gone", 92), ("borderline", 90.5)):
        client.create("/", name, "user", {"Std-lastSignIn": now - timedelta(days=days)})
    client.set_password("/kit", PASSWORD)
    with (
        Client(client.url) as kit,
        Client(client.url, client.create_key("/robot", "read").key) as robot,
    ):
        kit.login("kit", PASSWORD), robot.whoami()
        with pytest.raises(Unauthorized):
            kit.login("nobody", PASSWORD)
    assert ud("signins", "kit").splitlines()[1].split()[2:] == (
        ["/kit", "127.0.0.1", "http", "ok", "password", "1"]
    )
    assert [entry["reason"] for entry in ud.json("signins", "--failed")] == ["unknown-login"]
    assert inactive("90d") == ["/gone"]
    time.sleep(max(0, 1.2 - (datetime.now(UTC) - now).total_seconds()) + 0.3)
    assert inactive("1s") == ["/borderline", "/gone", "/never"]
    assert "never  " in ud("user", "list", "--inactive", "1s")
    assert "lastSignIn" not in ud("export", "--format", "csv")
