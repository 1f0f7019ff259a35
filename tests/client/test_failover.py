"""A client with several URLs, against nodes that are stopped, cut apart and healed."""

import subprocess
import sys
from uuid import UUID

import pytest

from tests.client.drivers import both_clients
from tests.daemons import eventually
from ud_client import Batch, Client, ConnectionFailed, NoAnswer, new_idempotency_key
from ud_client.transport.blocking import HttpTransport
from ud_proto import errors
from ud_proto.syntax.password_hashes import SALT_BYTES, hash_password
from ud_server import ephemeral_fleet

PASSWORD = "plum tractor vinyl"


@pytest.fixture
def fleet():
    with ephemeral_fleet(2) as running:
        yield running


@pytest.fixture
def each(fleet):
    with Client(fleet.urls[0], fleet.token) as a, Client(fleet.urls[1], fleet.token) as b:
        yield a, b


@pytest.fixture
def lose_answers(monkeypatch):
    """From then on the node at this URL carries out writes, and its answers to them are lost."""
    real = HttpTransport.send

    def lose_answers(url):
        def send(transport, call, timeout_s):
            incoming = real(transport, call, timeout_s)
            if transport._origin.url == url and call.method != "GET":
                incoming.close()
                raise NoAnswer("lost")
            return incoming

        monkeypatch.setattr(HttpTransport, "send", send)

    return lose_answers


def names(client, parent="/"):
    return [child.name for child in client.children(parent) if not child.system]


def test_a_fleet_replicates_around_a_cut_and_a_stop():
    with ephemeral_fleet(3) as fleet:
        clients = [Client(node.url, node.token) for node in fleet.nodes]
        fleet.cut(fleet.nodes[0])
        for client, name in zip(clients, "abc", strict=True):
            client.create("/", name, "user")
        fleet.sync()
        assert [names(client) for client in clients] == [["a"], ["b", "c"], ["b", "c"]]
        fleet.nodes[1].stop()
        with pytest.raises(ConnectionFailed):
            clients[1].get("/")
        fleet.heal()
        fleet.nodes[1].start()
        fleet.sync()
        for client in clients:
            assert names(client) == ["a", "b", "c"] and client.journal() == []
            client.close()


@both_clients
def test_reads_and_writes_go_on_when_a_node_stops(fleet, connect):
    client = connect(fleet.urls, fleet.token)
    client.create("/", "Kit", "user")
    fleet.sync()
    fleet.nodes[0].stop()
    with pytest.raises(ConnectionFailed):
        client.rotate_key()  # which is about one node
    client.set("/Kit", "surname", "Marlowe")
    fleet.nodes[0].start()
    assert client.get("/Kit").values("sn") == ["Marlowe"]
    for node in fleet.nodes:
        node.stop()
    with pytest.raises(ConnectionFailed, match=f"{fleet.urls[1]}.*{fleet.urls[0]}"):
        client.get("/Kit")


def test_a_create_that_two_nodes_carry_out_is_one_object(fleet, each, lose_answers):
    a, b = each
    a.create("/", "Sales", "organizationalUnit")
    a.add("/Sales", "Std-writers", a.create("/", "Bo", "user"))
    key = a.create_key("/Bo", "write").key
    fleet.sync()
    fleet.cut(fleet.nodes[0])
    lose_answers(fleet.urls[0])
    batch = Batch()
    batch.create("/Sales", "Team", "group", {"member": batch.create("/Sales", "Ann", "user")})
    for write in (
        lambda client: client.create("/Sales", "Kit", "user", {"Std-uid": "kit", "surname": "M"}),
        lambda client: client.batch(batch),
        lambda client: client.ensure("/Sales", "Cy", "user"),
    ):
        with Client(fleet.urls, key) as client:
            write(client)
    assert a.children("/Sales") == b.children("/Sales")
    fleet.heal()
    assert names(a, "/Sales") == names(b, "/Sales") == ["Ann", "Cy", "Kit", "Team"]
    assert a.journal() == [] and b.sync(digest=True).peers[0].digests_agree


def test_a_late_repeat_on_a_stale_node_beats_no_edit(fleet, each):
    a, b = each
    key, first = new_idempotency_key(), hash_password(b"known to its maker", bytes(SALT_BYTES))
    given = {"Std-uid": "kit", "Std-password": first, "Std-disabled": True, "surname": "M"}
    fleet.cut(fleet.nodes[0])
    kit = a.create("/", "Kit", "user", given, idempotency_key=key)
    a.set(kit, "Std-disabled", False)
    a.set(kit, "surname", "Marlowe")
    with Client(a.url) as own:
        own.login("kit", "known to its maker")
        own.set_password(kit, PASSWORD, current="known to its maker")
    assert b.create("/", "Kit", "user", given, idempotency_key=UUID(key)).id == kit.id
    fleet.heal()
    for node in each:
        assert node.get(kit).values("sn") == ["Marlowe"] and node.check_password("kit", PASSWORD)


def test_ensure_reads_back_only_from_the_node_that_wrote(fleet, each, monkeypatch):
    each[0].create("/", "Kit", "user", {"surname": "Old"})
    fleet.sync()
    fleet.cut(fleet.nodes[0])
    real = HttpTransport.send

    def send(transport, call, timeout_s):
        if call.method == "GET":
            fleet.nodes[0].stop()
        return real(transport, call, timeout_s)

    monkeypatch.setattr(HttpTransport, "send", send)
    with Client(fleet.urls, fleet.token) as client:
        kit = client.ensure("/", "Kit", "user", {"surname": "New"})
    assert (kit.outcome, kit.values("surname")) == ("updated", ["New"])


@pytest.mark.parametrize("stopped", [1, 2])
def test_ensure_whose_node_stops_before_the_read_makes_one_object(fleet, monkeypatch, stopped):
    fleet.cut(fleet.nodes[0])
    real, stopping = HttpTransport.send, fleet.nodes[:stopped]

    def send(transport, call, timeout_s):
        while call.method == "GET" and stopping:
            stopping.pop().stop()
        return real(transport, call, timeout_s)

    monkeypatch.setattr(HttpTransport, "send", send)
    with Client(fleet.urls, fleet.token) as client:
        if stopped == len(fleet.nodes):
            with pytest.raises(NoAnswer, match="was ensured"):
                client.ensure("/", "Kit", "user")
            return
        kit = client.ensure("/", "Kit", "user")
        fleet.nodes[0].start()
        fleet.heal()
        assert kit.outcome == "created"
        assert [hit.id for hit in client.search("(objectClass=user)")] == [kit.id]


def test_a_token_may_end_its_line_as_in_its_file(fleet):
    with Client(fleet.urls, fleet.token + "\r\n") as client:
        assert client.get("/").path == "/"


def test_paging_goes_on_at_another_node_only_in_an_order_that_they_share(fleet, each):
    fleet.cut(fleet.nodes[0])
    for number in range(4):
        node = each[number % 2]
        node.create("/", f"kept{number}", "user")
        node.delete(node.create("/", f"gone{number}", "user"))
    fleet.heal()
    with Client(fleet.urls, fleet.token) as client:
        assert len({tombstone.id for tombstone in client.iter_morgue(page_size=2)}) == 4
        hits, tombstones = client.search("(cn=kept*)", page_size=2), client.iter_morgue(page_size=2)
        first, _ = next(hits), next(tombstones)
        fleet.nodes[0].stop()
        assert sorted(hit.path for hit in (first, *hits)) == [f"/kept{n}" for n in range(4)]
        with pytest.raises(errors.CursorExpired, match="another node"):
            list(tombstones)


def test_another_write_that_may_have_been_applied_is_not_repeated(fleet, each, lose_answers):
    a, b = each
    a.create("/", "Kit", "user")
    fleet.sync()
    fleet.cut(fleet.nodes[0])
    b.create("/", "Taken", "user")
    lose_answers(fleet.urls[0])
    with Client(fleet.urls, fleet.token) as client, pytest.raises(NoAnswer):
        client.set("/Kit", "surname", "Marlowe")
    assert [node.get("/Kit").values("sn") for node in each] == [["Marlowe"], []]
    # The second node's refusal would say that nothing was created.
    with Client(fleet.urls, fleet.token) as client, pytest.raises(NoAnswer):
        client.create("/", "Taken", "user")


def test_a_revoked_key_is_not_tried_on_a_stale_node(fleet, each):
    a, _ = each
    key = a.create_key(a.create("/", "Bo", "user"), "read")
    fleet.sync()
    fleet.cut(fleet.nodes[0])
    a.revoke_key("/Bo", key.id)
    with Client(fleet.urls, key.key) as client:
        for _ in range(2):
            with pytest.raises(errors.Unauthorized):
                client.whoami()


def test_a_login_stays_with_its_node_until_the_next_login(fleet, each):
    a, _ = each
    a.set_password(a.create("/", "Kit", "user", {"Std-uid": "kit"}), PASSWORD)
    fleet.sync()
    with Client(fleet.urls) as client:
        client.login("kit", PASSWORD)
        fleet.nodes[0].stop()
        assert client.check_password("kit", PASSWORD)
        with pytest.raises(ConnectionFailed):
            client.get("/Kit")
        client.login("kit", PASSWORD)
        assert client.get("/Kit") and client.url == fleet.urls[1]


def test_a_node_that_is_cut_off_is_passed_over(fleet, each):
    a, b = each
    key = a.create_key(a.create("/", "Bo", "user"), "read").key
    fleet.sync()
    b.retire(a.node().machine.object)
    eventually(lambda: a.request("GET", "/readyz").status == 503)
    with Client(fleet.urls, key) as client:
        assert client.get("/Bo") and client.url == fleet.urls[1]


def test_pytest_finds_the_fixtures_by_their_entry_point(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import pytest\n"
        "from ud_client import Client\n"
        "@pytest.mark.parametrize('ephemeral_fleet', [2], indirect=True)\n"
        "def test_both(ephemeral, ephemeral_fleet):\n"
        "    for server in (ephemeral, ephemeral_fleet.nodes[1]):\n"
        "        assert Client(server.url, server.token).get('/')\n"
    )
    command = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout + done.stderr
