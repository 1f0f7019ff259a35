"""Real processes that are retired, restored, or out of disk."""

import re
import resource
import sys
from contextlib import suppress
from functools import partial

import ldap3
import pytest

from tests.daemons import eventually, udd
from tests.fabric.fleet import converged, create, get, has, linked, view
from ud_client import Client
from ud_proto.errors import NotReady, StorageFailed, Unauthorized

PASSWORD = "heron quilt marble"


def add_user(daemon, login):
    with daemon.client() as client:
        user = client.create("/", login, "user", {"Std-uid": login})
        client.set_password(user, PASSWORD)
        return user


def sign_in(daemon, login):
    with Client(daemon.url) as client:
        return client.login(login, PASSWORD).token


def is_admitted(daemon, token):
    with Client(daemon.url, token=token) as client, suppress(Unauthorized):
        return bool(client.whoami())
    return False


def ldap_bind(daemon, login):
    url = re.findall(r"LDAP is at (\S+)", daemon.output)[-1]
    connection = ldap3.Connection(ldap3.Server(url, get_info=ldap3.NONE), login, PASSWORD)
    connection.bind()
    return connection


def ready(daemon):
    return get(daemon, "/readyz").status == 200


def test_a_deleted_node_turns_everyone_away_until_it_is_released_or_restored(fleet, ud):
    a = fleet.found()
    b = fleet.join(a, "dc2")
    kit = add_user(a, "kit")
    with a.client() as client:
        key = client.create_key(kit, scope="read").key
    converged(a, b)
    b.stop()
    b = fleet.serve("dc2", "--ldap-listen", "127.0.0.1:0")
    token, bound = sign_in(b, "kit"), ldap_bind(b, "kit")
    assert bound.bound and is_admitted(b, key)

    assert "itself" in ud(a, "delete", "/Domain Controllers/dc1", "--yes", status=1).err
    assert "ud retire" in ud(a, "delete", "/Domain Controllers/dc2", status=1).err
    undo = ud(a, "delete", "/Domain Controllers/dc2", "--yes").out.split("To undo: ud ")[1].split()
    eventually(lambda: not ready(b))
    bound.search("dc=ud,dc=internal", "(uid=kit)")
    assert bound.result["result"] == 52
    bound.unbind()

    def turns_away():
        for attempt in (
            lambda: create(b, "lost"),
            lambda: sign_in(b, "kit"),
            lambda: is_admitted(b, token),
            lambda: is_admitted(b, key),
        ):
            with pytest.raises(NotReady, match="cut off"):
                attempt()
        refused = ldap_bind(b, "kit")
        assert refused.result["result"] == 52 and not ready(b) and has(b, "/kit")
        refused.unbind()

    turns_away()
    a.stop(), b.kill()
    warnings = b.output.count("udd rejoin")
    b.start()
    turns_away()
    assert "cut off (retired)" in ud(b, "status").out
    assert b.output.count("udd rejoin") > warnings > 0
    assert "udd rejoin --ticket" in ud(b, "alarms").out

    ud(b, "release", status=1)
    ud(b, "release", "--yes")
    assert ready(b) and sign_in(b, "kit") and create(b, "released")
    ud(a.start(), *undo)
    eventually(lambda: has(a, "/released") and "cut-off" not in ud(b, "alarms").out)
    assert view(a).peers[0].last_seen_at and "Traceback" not in a.output + b.output


def test_a_backup_from_before_a_peers_rotation_comes_back_and_can_rejoin(fleet, ud, tmp_path):
    a = fleet.found()
    b = fleet.join(a, "dc2")
    linked(a, b)
    ud(b, "backup", str(tmp_path / "backup.zip"))
    ud(a, "rotate-key")
    converged(a, b)
    a.stop()
    udd("rejoin", "--data-dir", a.data_dir)  # which must keep what its old key has endorsed
    b.stop()
    create(a.start(), "after")
    a.stop(), a.start()
    for name in "served", "rejoined":
        udd("restore", tmp_path / "backup.zip", "--data-dir", tmp_path / name)
        if name == "rejoined":
            udd("rejoin", "--data-dir", tmp_path / name)
        restored = fleet.serve(name)
        create(restored, name)
        eventually(lambda: has(a, f"/{name}") and has(restored, "/after"))  # noqa: B023
        restored.stop()


CHOKING = """
import runpy
from ud_proto.replication import ProtocolError, Session

def choke(*chunk):
    raise ProtocolError("too large")

Session._handle_chunk = choke
runpy.run_module("ud_server", run_name="__main__")
"""


def test_a_join_whose_pull_keeps_failing_says_why_and_can_be_resumed(fleet, ud):
    ticket = ud(fleet.found(), "invite", "dc2").out
    words = "join", "--data-dir", fleet.folder / "dc2", "--ticket", ticket, "--dial-only"
    failed = udd(*words, check=False, program=[sys.executable, "-c", CHOKING])
    assert failed.returncode == 1 and re.search("keeps failing: .*too large", failed.stderr)
    udd(*words)


def test_a_node_with_a_full_disk_hears_of_revocations_and_recovers_by_itself(fleet, ud):
    a = fleet.found()
    b = fleet.join(a, "dc2")
    kit, sam = add_user(a, "kit"), add_user(a, "sam")
    converged(a, b)
    kits, sams = sign_in(b, "kit"), sign_in(b, "sam")
    _, most = room = resource.prlimit(b.process.pid, resource.RLIMIT_FSIZE)
    with b.client() as client:
        size = client.node().storage["durableBytes"]
    resource.prlimit(b.process.pid, resource.RLIMIT_FSIZE, (size + 9, most))
    with pytest.raises(StorageFailed):
        create(b, "refused")

    with a.client() as client:
        client.set_password(sam, "another heron quilt")
        client.set(kit, "Std-disabled", "true")
    add_user(a, "new")
    eventually(lambda: has(b, "/new"))
    assert not is_admitted(b, kits) and not is_admitted(b, sams) and not ready(b)
    with pytest.raises(Unauthorized):
        sign_in(b, "kit")
    assert ud(b, "sync").out.split() == ["dc1", "synced"] and sign_in(b, "new")
    assert "disk" in ud(a, "sync", status=1).out
    assert "storage-failed" in ud(b, "alarms").out
    ud(b, "backup", str(fleet.folder / "full.zip"))

    b.kill()
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size + 9, most))
    b.popen_options["preexec_fn"] = full
    b.start().popen_options.clear()
    eventually(lambda: has(b, "/new"))
    assert not ready(b)

    resource.prlimit(b.process.pid, resource.RLIMIT_FSIZE, room)
    eventually(lambda: ready(b))
    create(b, "recovered")
    converged(a, b)
    with a.client() as one, b.client() as other:
        eventually(lambda: list(one.audit()) == list(other.audit()))
        told = repr(list(one.audit()))
    assert "/recovered" in told and "/new" in told and "refused" not in told
    a.stop(), b.kill()
    udd("verify", "--data-dir", b.data_dir)
    assert has(b.start(), "/recovered") and has(b, "/new") and not has(b, "/refused")
    with b.client() as client:
        assert not client.alarms() and "Traceback" not in a.output + b.output
