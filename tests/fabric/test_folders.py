"""Real daemons on folders that were copied, and on sockets that are not as advertised."""

import shutil
import socket

import pytest

from tests.daemons import Udd, eventually, free_port, udd
from tests.fabric.fleet import Fleet, converged, create, has, linked, view
from ud_client import Client
from ud_proto.errors import NoFabric, RollbackQuarantine
from ud_server import ephemeral


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        yield fleet


def created(daemon, name):
    try:
        return create(daemon, name)
    except RollbackQuarantine:
        return None


def test_a_folder_put_back_from_a_copy_loses_no_write(fleet):
    a = fleet.found()
    b = fleet.join(a, "dc2")
    a.stop()
    shutil.copytree(a.data_dir, fleet.folder / "copy")
    create(a.start(), "before")
    eventually(lambda: has(b, "/before"))
    a.stop(), b.stop()
    shutil.rmtree(a.data_dir)
    (fleet.folder / "copy").rename(a.data_dir)
    create(a.start(), "after")
    converged(a, b.start())
    assert has(a, "/before") and has(b, "/after")


def test_a_cloned_folder_is_named_and_no_write_is_skipped(fleet):
    a = fleet.found()
    b = fleet.join(a, "dc2")
    b.stop()
    shutil.copytree(b.data_dir, fleet.folder / "clone")
    clone = fleet.serve("clone", "--gip-bind", "127.0.0.1:0")
    b.start()
    eventually(lambda: view(a).peers[0].cloned)
    eventually(lambda: created(b, "original")), eventually(lambda: created(clone, "copy"))
    eventually(lambda: has(a, "/original") and has(a, "/copy"))
    assert "cloned with 'dc2'" in a.output


def test_a_node_whose_port_is_taken_says_so_and_still_dials_out(fleet):
    a = fleet.found()
    b = fleet.join(a, "dc2")
    bind = view(b).bind
    b.stop()
    with socket.socket(type=socket.SOCK_DGRAM) as squatter:
        squatter.bind(("127.0.0.1", int(bind.rpartition(":")[2])))
        words = "--data-dir", b.data_dir, "--listen", "127.0.0.1:0", "--gip-bind", bind
        assert "cannot bind GIP" in udd(*words, check=False).stderr
        linked(a, b.start())
        with b.client() as client, pytest.raises(NoFabric, match="port was taken"):
            client.invite("dc3")
    assert "cannot dial this one" in b.output
    b.stop()
    with b.start().client() as client:
        assert client.invite("dc3").ticket


def test_a_domain_in_memory_has_a_fabric_only_when_told_where_to_bind(fleet):
    with ephemeral() as server, Client(server.url, token=server.token) as client:
        assert client.request("GET", "/api/msgs").body == b'{"enabled":false}'
        assert not client.fabric().enabled and not client.sync().peers
        with pytest.raises(NoFabric):
            client.invite("dc2")
    with Udd(None, "--gip-bind", "127.0.0.1:0") as a, a.client() as client:
        ticket, port = client.invite("dc2").ticket, free_port(socket.SOCK_DGRAM)
        udd("join", "--data-dir", fleet.folder / "dc2", "--ticket", ticket, "--gip-port", port)
        converged(a, fleet.serve("dc2"))
