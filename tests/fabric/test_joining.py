"""Real processes: joining, retiring, rejoining and rotating a key."""

import json
import re
import socket
import subprocess
import time
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from tests.daemons import UDD, eventually, free_port, udd
from tests.fabric.fleet import Fleet, converged, create, digest, get, has, linked, view
from ud_client import Client
from ud_client.cli import main
from ud_proto.errors import BadRequest, NameInUse, NotReady


def join_words(folder, ticket):
    port = free_port(socket.SOCK_DGRAM)
    return ["join", "--data-dir", str(folder), "--ticket", ticket, "--gip-port", str(port)]


def test_invite_join_and_write_on_either_as_a_user_would(fleet, ud):
    a = fleet.found()
    invited = ud(a, "invite", "dc2")
    assert "full replica" in invited.err
    joined = udd(*join_words(fleet.folder / "dc2", "-"), input=invited.out)
    assert "Joined" in joined.stdout
    b = fleet.serve("dc2")
    create(a, "from-a"), create(b, "from-b")
    eventually(lambda: has(b, "/from-a") and has(a, "/from-b"))

    assert ud(a, "sync").out.split() == ["dc2", "synced"]
    eventually(lambda: "agree" in ud(b, "status").out.split())
    assert ud(a, "send", "DC2", "hello\x1b[2J").out.startswith("delivered")
    assert "hello\\x1b[2J" in ud(b, "msgs").out
    assert "ud/drs" in ud(a, "fabric").out
    assert "dc2" in ud(a, "redial", "dc2").out
    assert re.search(rb'ud_peer_up{peer="dc2".*} 1', get(a, "/metrics").body)
    [peer] = view(a).peers
    assert {peer.state, view(b).peers[0].state} == {"connected", "viaInbound"}
    assert peer.stats.bytes_sent > 0 and abs(peer.replication.clock_skew_ms) < 60_000
    with a.client() as client:
        with pytest.raises(NameInUse, match="already a replica"):
            client.invite("dc2")
        with pytest.raises(BadRequest, match="itself"):
            client.retire("/Domain Controllers/dc1")
        robot, ends = client.create("/", "robot", "user"), datetime.now(UTC) + timedelta(minutes=5)
        client.grant("admin", robot, "/")
        with Client(client.url, client.create_key(robot, "admin", expiry=ends).key) as brief:
            assert datetime.fromisoformat(brief.invite("dc3").expires_at) <= ends

    b.stop()
    create(a, "Kit")
    assert "unreachable" in ud(a, "sync", "--wait", "1", status=1).out
    a.stop()
    create(b.start(), "KIT")
    a.start()
    eventually(lambda: "CNF:" in ud(a, "conflicts").out)


def test_a_used_expired_or_withdrawn_ticket_gets_nothing_and_changes_nothing(fleet):
    a = fleet.found()
    with a.client() as client:
        expired = client.invite("late", expires_in_s=1).ticket
        used, withdrawn = client.invite("dc2").ticket, client.invite("dc3")
        client.retire(withdrawn.machine)
    a.stop(), a.start()
    udd(*join_words(fleet.folder / "dc2", used))
    time.sleep(1)
    before = digest(a)
    for ticket, reason in (
        (used, "has been used"),
        (expired, "has expired"),
        (withdrawn.ticket, "withdrawn"),
        (used[:-9], "damaged"),
    ):
        result = udd(*join_words(fleet.folder / "other", ticket), check=False)
        assert result.returncode == 1 and reason in result.stderr
        assert not list((fleet.folder / "other").iterdir())
    assert digest(a) == before


@pytest.mark.parametrize("resumed_by", ["udd join", "udd"])
def test_a_join_that_is_killed_resumes(tmp_path, resumed_by):
    with Fleet(tmp_path, relay={}) as fleet:
        a, relay = fleet.found(), fleet.relays["dc1"]
        with a.client() as client:
            for number in range(8):
                filler = Random(number).randbytes(150_000).hex()
                client.create("/", f"big{number}", "user", {"description": filler})
            words = join_words(tmp_path / "dc2", client.invite("dc2").ticket)
        relay.cut_after_bytes = 900_000
        with subprocess.Popen([*UDD, *words], stderr=subprocess.PIPE, text=True) as joining:
            try:
                eventually(lambda: relay.cut)
                assert any(line.startswith("Pulling") for line in joining.stderr)
            finally:
                joining.kill()
        relay.cut_after_bytes, relay.cut = 10**9, False
        if resumed_by == "udd join":
            udd(*words)
        b = fleet.serve("dc2")
        eventually(lambda: get(b, "/readyz").status == 200)
        create(b, "written")
        converged(a, b)
        assert has(b, "/big7") and has(a, "/written")


def test_a_retired_machine_is_cut_off_and_rejoins_with_its_unsent_writes_saved(fleet, ud):
    a = fleet.found()
    b = fleet.join(a, "dc2")
    linked(a, b)
    create(b, "sent")
    assert "pulled first" in ud(a, "retire", "dc2", "--yes").out
    assert has(a, "/sent") and not view(a).channels and not view(a).peers

    with a.client() as client:
        assert not client.attributes(client.restore("/Domain Controllers/dc2")).get("machineKey")
    eventually(lambda: get(b, "/readyz").status == 503)
    ud(b, "release", "--yes")
    create(a, "after"), create(b, "unsent")
    eventually(lambda: "not in the answering machine" in (view(b).peers[0].last_error or ""))
    assert not has(b, "/after") and not has(a, "/unsent")

    b.stop()
    refused = udd("rejoin", "--data-dir", b.data_dir, check=False)
    assert refused.returncode == 1 and "--ticket" in refused.stderr
    words = join_words(b.data_dir, ud(a, "invite", "dc2").out)
    udd("rejoin", *words[1:])
    [saved] = b.data_dir.glob("unsent-*.json")
    assert "unsent" in json.dumps(json.loads(saved.read_text())["writes"])
    create(b.start(), "back")
    converged(a, b)
    assert has(a, "/back") and has(b, "/after") and not has(b, "/unsent")


def test_a_machine_away_too_long_is_refused_until_it_rejoins(fleet, ud):
    a = fleet.found()
    b = fleet.join(a, "dc2")
    doomed = create(a, "doomed")
    with a.client() as client:
        hushed = client.create("/", "Hushed", "organizationalUnit")
        client.set("/Configuration", "timeUntilShred", "1")
        client.set("/Configuration", "maxTimeApart", "1")
        converged(a, b)
        b.stop()
        client.delete(doomed)
        eventually(lambda: client.request("POST", "/api/gc") and not client.morgue())
    with b.start().client() as client:
        eventually(lambda: client.sync().peers[0].outcome == "refused")
        eventually(lambda: get(b, "/readyz").status == 503)
        with pytest.raises(NotReady, match="must-rejoin"):
            client.set(doomed, "description", "refused")
        client.release_quarantine()
        client.set(doomed, "description", "edited while away")
        client.set(hushed, "description", "a secret")
        client.create(hushed, "newcomer", "user")
    assert "rejoin" in ud(b, "status").out
    b.stop()
    assert "unsent-" in udd("rejoin", "--data-dir", b.data_dir, "--from", "dc1").stdout
    [saved] = b.data_dir.glob("unsent-*.json")
    assert "edited while away" in saved.read_text() and "a secret" in saved.read_text()
    create(b.start(), "back")
    converged(a, b)
    assert has(a, "/back") and not has(a, "/doomed") and not has(b, "/doomed")
    with a.client() as client:
        client.set("/Configuration", "maxTimeApart", "3600")
        client.shred(hushed)
    eventually(lambda: "a secret" not in saved.read_text())
    left = saved.read_text()
    assert "Hushed" not in left and "newcomer" in left and "edited while away" in left


def test_a_rotation_waits_for_an_absent_machine_and_never_drops_the_link(fleet):
    a = fleet.found()
    b, c = fleet.join(a, "dc2"), fleet.join(a, "dc3")
    linked(a, b, c)
    time.sleep(0.5)  # for a tiebreak to settle
    c.stop()
    before = view(a)
    with a.client() as client:
        new_key = client.rotate_key().machine_key
        eventually(lambda: [m.name for m in view(a).machine.rotation.waiting_for] == ["dc3"])
        c.start()
        while view(a).machine.rotation:
            assert client.send_message("dc2", "still here").outcome == "delivered"
    create(a, "after")
    converged(a, b, c)
    assert view(a).peers[0].connection == before.peers[0].connection
    with c.client() as client:
        assert client.attributes("/Domain Controllers/dc1")["machineKey"] == [new_key]
    assert len(json.loads((a.data_dir / "machine-key").read_text())["privateKeys"]) == 1
    a.kill()
    create(a.start(), "restarted")
    eventually(lambda: has(c, "/restarted"))


def test_two_that_can_only_dial_out_replicate_through_a_third(fleet):
    a = fleet.found()
    b, c = fleet.join(a, "dc2", "--dial-only"), fleet.join(a, "dc3", "--dial-only")
    create(b, "from-b"), create(c, "from-c")
    eventually(lambda: has(c, "/from-b") and has(b, "/from-c"))
    assert [peer.state for peer in view(b).peers] == ["connected", "idle"]


def test_any_two_nodes_of_a_dev_fixture_replicate(fleet):
    printed = udd("dev-fixture", "--data-dir", fleet.folder, "--nodes", 3).stdout
    b, c = fleet.serve("dc2"), fleet.serve("dc3")
    create(b, "shared")
    eventually(lambda: has(c, "/shared"))
    suggested = next(line.split() for line in printed.splitlines() if " create " in line)
    assert main(["--data-dir", str(b.data_dir), *suggested[3:]]) == 0
