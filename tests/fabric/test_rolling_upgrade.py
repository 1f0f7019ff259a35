"""Today's daemons beside those of the last release."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from threading import Event

import pytest

from tests.daemons import UDD, eventually, udd
from tests.fabric.fleet import Fleet, converged, create, has, linked, view
from tests.fabric.released import OLD_UD, OLD_UDD, needs_released, upgrade
from tests.server.commands import ud, users
from ud_client.errors import TransportError

pytestmark = needs_released


def advice(older, newer):
    return f"upgrade {older}: it speaks replication protocol 1, and {newer} speaks 2"


def alarms(daemon):
    with daemon.client() as client:
        return sorted(alarm.detail.partition(".")[0] for alarm in client.alarms())


def old_status(daemon):
    command = [*OLD_UD, "--data-dir", daemon.data_dir, "status"]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout


@contextmanager
def writing_to(*daemons):
    """Yields the users whose creation was acknowledged, and those whose deletion was too."""
    kept, deleted, done = set(), set(), Event()

    def write(daemon):
        for number in count():
            if done.wait(0.05):
                return
            name = f"{daemon.data_dir.name}-{number}"
            with suppress(TransportError), daemon.client() as client:
                user = client.create("/", name, "user")
                if number % 3 == 0:
                    client.delete(user.id)
                (kept if number % 3 else deleted).add(name)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, daemon) for daemon in daemons]
        try:
            yield kept, deleted
        finally:
            done.set()
    for writer in writers:
        writer.result()


def test_three_nodes_are_upgraded_one_at_a_time_under_writes(tmp_path):
    with Fleet(tmp_path, program=OLD_UDD) as fleet:
        dc1 = fleet.found()
        dc2 = fleet.join(dc1, "dc2")
        # It is never dialled, so it meets the other version as the dialler: old, and then new.
        dc3 = fleet.join(dc1, "dc3", "--dial-only")
        linked(dc1, dc2, dc3)
        with writing_to(dc1, dc2, dc3) as (kept, deleted):
            upgrade(dc1)
            eventually(lambda: alarms(dc1) == [advice("dc2", "dc1"), advice("dc3", "dc1")])
            assert advice("dc3", "dc1") in ud("--data-dir", dc1.data_dir, "status").stdout
            assert dc1.output.count(advice("dc3", "dc1")) == 1
            eventually(lambda: advice("dc3", "dc1") in old_status(dc3))
            eventually(lambda: "the peer speaks version 2; this node 1" in dc3.output)
            create(dc1, "from new")
            create(dc2, "from old")
            eventually(lambda: has(dc3, "/from%20old"))
            with dc1.client() as client:
                assert {peer.outcome for peer in client.sync().peers} == {"refused"}
            assert not has(dc1, "/from%20old") and not has(dc2, "/from%20new")

            upgrade(dc3)
            eventually(lambda: has(dc1, "/from%20old") and has(dc3, "/from%20new"))
            eventually(lambda: alarms(dc3) == [advice("dc2", "dc3")])
            assert alarms(dc1) == [advice("dc2", "dc1")]
            create(dc2, "from the last")

            upgrade(dc2)
            eventually(lambda: has(dc1, "/from%20the%20last"))
        converged(dc1, dc2, dc3)
        assert (
            {name[:3] for name in kept} == {name[:3] for name in deleted} == {"dc1", "dc2", "dc3"}
        )
        linked(dc1, dc2, dc3)
        for daemon in dc1, dc2, dc3:
            with daemon.client() as client:
                assert kept <= users(client) and not deleted & users(client)
                assert {entry.kind for entry in client.journal()} <= {"sync-refused"}
                assert client.conflicts() == client.alarms() == []
            assert not any(peer.upgrade_needed for peer in view(daemon).peers)


@pytest.mark.parametrize("old", ["inviter", "joiner"])
def test_a_join_across_versions_stops_and_resumes_after_the_upgrade(tmp_path, old):
    with Fleet(tmp_path, program=OLD_UDD if old == "inviter" else UDD) as fleet:
        dc1 = fleet.found()
        with dc1.client() as client:
            ticket = client.invite("dc2").ticket
        join = ("join", "--data-dir", tmp_path / "dc2", "--ticket", ticket, "--dial-only")
        stopped = udd(*join, check=False, program=OLD_UDD if old == "joiner" else UDD)
        names = ("dc2", "dc1") if old == "joiner" else ("the inviter", "the joining machine")
        assert stopped.returncode and advice(*names) in stopped.stderr
        if old == "inviter":
            upgrade(dc1)
        udd(*join)
        fleet.program = UDD
        converged(dc1, fleet.serve("dc2"))
        assert alarms(dc1) == []


def test_a_rejoin_across_versions_leaves_the_directory_as_it_was(tmp_path):
    with Fleet(tmp_path, program=OLD_UDD) as fleet:
        dc1 = fleet.found()
        dc2 = fleet.join(dc1, "dc2")
        upgrade(dc2)
        create(dc1, "old")
        create(dc2, "new")
        for rejoiner, program in (dc1, OLD_UDD), (dc2, UDD):
            rejoiner.stop()
            stopped = udd("rejoin", "--data-dir", rejoiner.data_dir, check=False, program=program)
            assert stopped.returncode and "upgrade dc1: it speaks" in stopped.stderr
            rejoiner.start()
        upgrade(dc1)
        converged(dc1, dc2)
        assert has(dc1, "/new") and has(dc2, "/old")
