import os
import subprocess
import sys

import pytest

import ud_proto as ud
from ud_proto import testing

SURFACE = """Api Checkpoint Damaged DirectoryError Entry Node Now Pending ProtocolError Replicator
Request Response Session Value boot checkpoint create delete edit_values find move new_domain
new_replica path_of put_values restore shred values_of"""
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
    with pytest.raises(ud.Damaged, match="generation 1"):
        ud.boot(stored._replace(log=older.log), NOW, os.urandom)
