import os
import subprocess
import sys

import pytest

import ud_proto as ud
from ud_proto import testing

SURFACE = """Api Checkpoint Damaged DirectoryError Entry Node Now Pending ProtocolError Replicator
Request Response Session SignedIn Transaction Value authenticate boot checkpoint children create
delete edit_values find find_all groups_of members_of move new_domain new_replica path_of put_values
restore set_password shred transaction_as values_of"""
STRATEGIES = """colliding_names definition_names equal_names histories invalid_definition_names
invalid_names invalid_values names stamps values"""
NOW = ud.Now(1_800_000_000_000_000, 0)


@pytest.mark.parametrize(("package", "names"), [(ud, SURFACE), (testing, STRATEGIES)])
def test_the_public_names_are_pinned_and_documented(package, names):
    assert sorted(package.__all__) == names.split()
    for name in package.__all__:
        assert getattr(package, name).__name__ == name
        assert getattr(package, name).__doc__
    assert not hasattr(package, "missing")


def loaded_by(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return set(done.stdout.split())


def test_importing_the_package_loads_nothing_else_of_it():
    assert {name for name in loaded_by("import ud_proto") if "ud_" in name} == {"ud_proto"}


def test_the_whole_surface_loads_no_server_dependency():
    unwanted = "ud_server ud_client anyio asyncio aioquic h11 uvloop sqlalchemy obstore hypothesis"
    assert not loaded_by("from ud_proto import *") & set(unwanted.split())


def test_a_torn_log_boots_and_a_log_of_another_generation_does_not():
    node = ud.new_domain(NOW, os.urandom)
    older, stored = ud.checkpoint(node, 1), ud.checkpoint(node, 2)
    log = stored.log
    for name in ("kept", "torn"):
        with node.transaction(NOW) as tx:
            ud.create(tx, ud.find(node, "/"), name, "user")
        log += node.take_log()
    booted = ud.boot(stored._replace(log=log[:-9]), NOW, os.urandom)
    assert ud.path_of(booted, "/KEPT") == "/kept"
    with pytest.raises(ud.DirectoryError, match="no object"):
        ud.find(booted, "/torn")
    assert [alarm.kind for alarm in booted.store.alarms] == ["log-tail-cut"]
    with pytest.raises(ud.Damaged, match="were durable"):
        ud.boot(stored._replace(log=log[:-9]), NOW, os.urandom, durable_bytes=len(log))
    with pytest.raises(ud.Damaged, match="generation 1"):
        ud.boot(stored._replace(log=older.log), NOW, os.urandom)


def three_frames():
    node, frames = ud.new_domain(NOW, os.urandom, bare=True), []
    stored = ud.checkpoint(node, 1)
    for name in "abc":
        with node.transaction(NOW) as tx:
            ud.create(tx, ud.find(node, "/"), name, "user")
        frames.append(node.take_log())
    return stored, frames


@pytest.mark.parametrize("order", [(1, 2), (0, 2), (0, 1, 1, 2), (0, 2, 1), (0, 1, 2, 0)])
def test_a_log_with_frames_missing_repeated_or_swapped_does_not_boot(order):
    stored, frames = three_frames()
    log = stored.log + b"".join(frames[n] for n in order)
    with pytest.raises(ud.Damaged, match="missing, repeated or out of order"):
        ud.boot(stored._replace(log=log), NOW, os.urandom)


def test_another_nodes_log_does_not_boot():
    (stored, _), (_, frames) = three_frames(), three_frames()
    with pytest.raises(ud.Damaged, match="another node's log"):
        ud.boot(stored._replace(log=stored.log + b"".join(frames)), NOW, os.urandom)
