"""Slow, idle and non-reading clients, in numbers past each limit, against one daemon each."""

import resource
import select
import signal
from contextlib import ExitStack, suppress

import pytest

from benchmarks import http_wire
from tests.daemons import eventually
from tests.ldap import wire
from tests.limits.capped import MIB, PASSWORD, SUFFIX, Capped, connect, ldap_code
from ud_client import Batch

# An idle daemon takes about 70. Each crowd here would take over 600 if nothing bounded it.
PEAK_MIB = 500


@pytest.fixture
def daemon():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 8192), hard))
    with Capped() as capped:
        yield capped
        assert capped.memory_mib("VmHWM") < PEAK_MIB


@pytest.fixture
def crowd():
    with ExitStack() as stack:
        yield stack.enter_context


def others_are_served(daemon):
    daemon.admin.set("/writer", "displayName", "still here")
    with daemon.ldap() as ask:
        assert ask(wire.replace(f"cn=writer,{SUFFIX}", "displayName", "and here")) == 0
    assert (
        daemon.admin.request("GET", "/api/search?filter=(displayName=and*)&attributes=").status
        == 200
    )


def stirred(clients):
    """How many have been sent something, or dropped."""
    poller = select.poll()
    for client in clients:
        poller.register(client, select.POLLIN)
    return len(poller.poll(0))


def test_idle_and_dawdling_connections_make_room(daemon, crowd):
    daemon.admin.close()
    bound = crowd(daemon.bound())
    for port, limit, start in (daemon.http_port, 1024, b"GET /"), (daemon.ldap_port, 4095, b"0"):
        clients = [crowd(connect(port)) for _ in range(limit)]
        for client in clients[::2]:
            client.sendall(start)
        assert stirred(clients) == 0
        clients += [crowd(connect(port)) for _ in range(10)]
        eventually(lambda: stirred(clients) == 10)  # noqa: B023
    others_are_served(daemon)
    assert ldap_code(bound, wire.search(SUFFIX, scope=0)) == 0


def test_password_hashes_leave_no_memory_behind(daemon, crowd):
    before = daemon.memory_mib("VmRSS")
    clients = [crowd(connect(daemon.ldap_port)) for _ in range(4)]
    for _ in range(2):
        for client in clients:
            client.sendall(wire.bind("writer", PASSWORD))
        assert [ldap_code(client, b"") for client in clients] == [0] * 4
    assert daemon.memory_mib("VmRSS") < before + 15


def test_unfinished_bodies(daemon, crowd):
    for _ in range(20):
        with suppress(ConnectionError):
            head = daemon.head("POST", "batch", 32 * MIB)
            crowd(connect(daemon.http_port)).sendall(head + bytes(30 * MIB))
    others_are_served(daemon)


def test_unfinished_ldap_requests(daemon, crowd):
    for _ in range(36):
        with suppress(ConnectionError):
            crowd(daemon.bound()).sendall(b"\x30\x84" + (16 * MIB).to_bytes(4) + bytes(15 * MIB))
    others_are_served(daemon)


@pytest.mark.parametrize("protocol", ["HTTP", "LDAP"])
def test_large_answers_that_nobody_reads(daemon, crowd, protocol):
    daemon.admin.create("/", "large", "user", {"description": [f"{n}" * MIB for n in range(8)]})
    if protocol == "HTTP":
        clients = [crowd(connect(daemon.http_port)) for _ in range(60)]
        request = http_wire.request("GET", "path/large", daemon.token)
    else:
        clients = [crowd(daemon.bound()) for _ in range(40)]
        request = wire.search(f"cn=large,{SUFFIX}")
    for client in clients:
        client.sendall(request * 3)
    others_are_served(daemon)
    eventually(lambda: stirred(clients) == len(clients))


def test_long_reads_queue_and_spare_other_accounts(daemon, crowd):
    batch = Batch()
    for number in range(1000):
        batch.create("/", str(number), "user", {"surname": "x"})
    daemon.admin.batch(batch)
    key = daemon.admin.create_key("/writer", "read").key
    clients = [crowd(connect(daemon.http_port)) for _ in range(200)]
    assert daemon.raw_status(http_wire.request("GET", "root", key)) == 200  # all are accepted
    unindexed = "(!(|(sn=x)(!(sn=*))))"  # which reads every entry, and finds none
    daemon.process.send_signal(signal.SIGSTOP)  # so that they arrive together
    for client in clients:
        client.sendall(http_wire.request("GET", f"search?filter={unindexed}", key))
    daemon.process.send_signal(signal.SIGCONT)
    assert len(list(daemon.admin.search("(sn=*x*)", attributes=[]))) == 1000
    statuses = [client.recv(12)[-3:] for client in clients]
    assert statuses.count(b"200") >= 136 and set(statuses) == {b"200", b"429"}


def test_long_polls_cannot_take_every_connection(daemon, crowd):
    waiting = []
    for number in range(5):
        key = daemon.admin.create_key(daemon.admin.create("/", str(number), "user"), "read").key
        waiting.append(http_wire.request("GET", "changes?since=now&wait=55", key))
    for request, admitted in zip(waiting, [128] * 4 + [0], strict=True):
        clients = [crowd(connect(daemon.http_port)) for _ in range(130)]
        for client in clients:
            client.sendall(request)
        eventually(lambda: stirred(clients) == 130 - admitted)  # noqa: B023
    assert clients[0].recv(12).endswith(b"429")
    others_are_served(daemon)
