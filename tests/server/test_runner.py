"""What a request waits for, and what becomes of its work when its client goes."""

import socket
import ssl
import threading
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import anyio
import pytest
from anyio.streams.buffered import BufferedByteReceiveStream

from benchmarks import http_wire
from tests.ldap import wire
from tests.server.certificates import self_signed
from tests.server.memory_node import fresh_folder, running, user_names
from ud_proto import find
from ud_proto.api.call import json_reply
from ud_proto.api.routing import Access, Route
from ud_proto.auth.passwords import write_password
from ud_proto.directory.attributes import edit_values
from ud_proto.directory.creation import create
from ud_proto.directory.lookup import root
from ud_proto.directory.values import Value
from ud_proto.errors import NotFound
from ud_proto.steps import PAUSE, Perform, result_of
from ud_proto.syntax import password_hashes
from ud_server.daemon import Daemon
from ud_server.domain import new_domain
from ud_server.http import HttpServer
from ud_server.ldap import serving_ldap
from ud_server.net import Address, listen, local_address, tls_context
from ud_server.runtime import long_polls, long_reads
from ud_server.runtime.clock import now
from ud_server.storage.boot import boot
from ud_server.storage.memory import MemoryFolder

pytestmark = pytest.mark.anyio

ANYWHERE = Address("127.0.0.1", 0)
PASSWORD = "a password"
ADMIN = "cn=admin,dc=ud,dc=internal"
LOGIN = http_wire.request("POST", "login", "", {"login": "admin", "password": PASSWORD})


@pytest.fixture
def anyio_backend():
    return "asyncio", {"use_uvloop": True}


async def until(condition):
    with anyio.fail_after(15):
        while not condition():
            await anyio.sleep(0.005)


def add_route(daemon, method, handler):
    daemon.api.add(Route(method, "/api/trial", handler, access=Access.RIGHTS))


def write(call, name="Kit"):
    with call.transaction("create") as tx:
        create(tx, root(tx.store), name, "user")
    return json_reply({})


@asynccontextmanager
async def slow_disk(daemon):
    """No sync ends within the block."""
    await daemon.log.durable()
    let_go, sync = threading.Event(), daemon.log._file.sync
    daemon.log._file.sync = lambda: let_go.wait(30) and sync()
    try:
        yield
    finally:
        let_go.set()


class Answers(list):
    async def collect(self, call, *arguments):
        self.append((await call(*arguments))[0])


async def test_the_disk_is_waited_for_by_what_a_route_does_and_not_by_its_method():
    answers = Answers()
    async with running(fresh_folder()) as node, anyio.create_task_group() as tasks:
        add_route(node, "GET", write)
        add_route(node, "POST", lambda call: json_reply({}))
        async with slow_disk(node):
            tasks.start_soon(answers.collect, node.call, "GET", "trial")
            await until(lambda: "Kit" in user_names(node.node.store))
            assert (await node.call("POST", "trial"))[0] == 200
            await anyio.wait_all_tasks_blocked()
            assert answers == []
    assert answers == [200]


async def test_a_write_that_changes_nothing_waits_for_the_one_that_it_repeats():
    answers = Answers()
    async with running(fresh_folder()) as node, anyio.create_task_group() as tasks:
        await node.create("Kit")
        target = f"objects/{(await node.call('GET', 'path/Kit'))[1]['id']}/attributes/surname"
        positions = []
        async with slow_disk(node):
            for _ in range(2):
                body = {"values": [{"value": "Marlowe"}]}
                node.runner.turns.marked.clear()  # so that it begins at once
                tasks.start_soon(answers.collect, node.call, "PUT", target, body)
                await anyio.wait_all_tasks_blocked()
                positions.append(node.node.log_position)
            assert positions[0] == positions[1] and answers == []
    assert answers == [200, 200]


@pytest.mark.parametrize("request_line", [("DELETE", "alarms"), ("POST", "gc")])
async def test_a_request_that_finds_its_work_done_waits_for_the_disk(request_line):
    answers = Answers()
    async with running(fresh_folder()) as node, anyio.create_task_group() as tasks, slow_disk(node):
        node.node.record_running_time(now())  # stands for the request that did the work
        tasks.start_soon(answers.collect, node.call, *request_line)
        await anyio.wait_all_tasks_blocked()
        assert answers == []
    assert answers in ([200], [204])


async def test_only_what_writes_waits_for_the_boot_probe():
    def write_after_a_pause(call):
        yield PAUSE
        return write(call, "Ann")

    answers = Answers()
    async with running(fresh_folder()) as node, anyio.create_task_group() as tasks:
        add_route(node, "GET", write)
        add_route(node, "PUT", write_after_a_pause)
        add_route(node, "POST", lambda call: json_reply({}))
        node.runner.hold_writes()
        for method in ("GET", "PUT"):
            tasks.start_soon(answers.collect, node.call, method, "trial")
        await anyio.wait_all_tasks_blocked()
        assert (await node.call("POST", "trial"))[0] == 200
        assert answers == [] and not user_names(node.node.store)
        node.runner.release_writes()
    assert answers == [200, 200] and user_names(node.node.store) == {"Kit", "Ann"}


async def test_a_route_gets_the_result_or_the_error_of_its_drivers_work():
    async def look_up(name):
        if name != "Kit":
            raise NotFound(name)
        return 7

    def handler(call):
        found = yield from result_of(Perform(partial(look_up, "Kit")))
        try:
            yield Perform(partial(look_up, "Ann"))
        except NotFound as error:
            return json_reply([found, str(error)])

    async with running(fresh_folder()) as node:
        add_route(node, "GET", handler)
        assert await node.call("GET", "trial") == (200, [7, "Ann"])


async def test_a_full_queue_of_long_reads_never_refuses_a_write_that_has_been_made(monkeypatch):
    def read(call):
        yield PAUSE
        return json_reply({})

    def write_and_render(call):
        write(call)
        return (yield from read(call))

    monkeypatch.setattr(long_reads, "MAX_WAITING", -long_reads.MAX_RUNNING)
    async with running(fresh_folder()) as node:
        add_route(node, "GET", read)
        add_route(node, "POST", write_and_render)
        assert (await node.call("GET", "trial"))[0] == 429
        assert (await node.call("POST", "trial"))[0] == 200


async def test_a_fault_in_what_follows_the_log_does_not_end_it(caplog):
    async with running(fresh_folder()) as node:
        node.log.on_durable.insert(0, lambda: 1 / 0)
        told = []
        node.log.on_durable.append(lambda: told.append(node.log.durable_position))
        assert [(await node.create(name))[0] for name in ("Kit", "Ann")] == [200, 200]
        assert len(told) == 2 and "ZeroDivisionError" in caplog.text


@asynccontextmanager
async def served(tls=None, http_limits=None, ldap_limits=None):
    """A daemon, and a way to send it a request on a new HTTP or LDAP connection."""
    folder = MemoryFolder()
    new_domain(folder)
    daemon = Daemon(folder, boot(folder), "token")
    with daemon.node.transaction(now()) as tx:
        admin = create(tx, root(tx.store), "admin", "user", {"Std-uid": [Value("admin")]})
        write_password(tx, admin, password_hashes.hash_password(PASSWORD.encode(), bytes(16)))
        edit_values(tx, root(tx.store), "Std-admins", [Value(admin.id)])
    listener = await listen(ANYWHERE)
    server = HttpServer(daemon.handle_http, tls=tls, limits=http_limits)
    async with (
        daemon.running(),
        serving_ldap(daemon, ANYWHERE, None, None, ldap_limits) as (url,),
        anyio.create_task_group() as tasks,
    ):
        ldap, http = Address.parse(url.removeprefix("ldap://")), local_address(listener)

        async def send(request, **options):
            stream = await anyio.connect_tcp(*(ldap if request[0] == 0x30 else http), **options)
            await stream.send(request)
            return stream

        tasks.start_soon(server.serve, listener, daemon.stopping)
        with anyio.fail_after(60):
            yield daemon, send
        daemon.stop()


@asynccontextmanager
async def threads_taken(daemon):
    threads = daemon.runner.threads
    async with AsyncExitStack() as stack:
        while threads.free:
            await stack.enter_async_context(threads.taken("a test"))
        yield lambda: len(threads.waiting)


@pytest.mark.parametrize("request_", [LOGIN, wire.bind("admin", PASSWORD)], ids=["HTTP", "LDAP"])
async def test_a_queued_hash_goes_with_its_client(request_):
    async with served() as (daemon, send), threads_taken(daemon) as queued:
        clients = [await send(request_) for _ in range(5)]
        await until(lambda: queued() == 5)
        for client in clients[1:]:
            await client.aclose()
        await until(lambda: queued() == 1)
        await clients[0].aclose()
        await until(lambda: queued() == 0)


async def test_a_queued_hash_goes_with_its_https_client(tmp_path):
    certificate, key = self_signed(tmp_path)
    trust = ssl.create_default_context(cafile=certificate)
    tls = tls_context(certificate, key)
    async with served(tls) as (daemon, send), threads_taken(daemon) as queued:
        client = await send(
            LOGIN, ssl_context=trust, tls_hostname="localhost", tls_standard_compatible=False
        )
        await until(queued)
        await client.aclose()
        await until(lambda: not queued())


async def test_a_client_that_only_stops_sending_gets_its_whole_answer():
    async with served() as (daemon, send):
        async with threads_taken(daemon) as queued:
            client = BufferedByteReceiveStream(stream := await send(LOGIN))
            await stream.send_eof()
            assert await client.receive_exactly(1) == b"H"
            await anyio.sleep(0.25)  # The watchdog looks again.
            assert queued() == 1
        assert await client.receive_exactly(11) == b"TTP/1.1 200"
        await stream.aclose()


@pytest.mark.parametrize("reset", [False, True])
async def test_a_long_poll_gives_up_its_place_when_its_client_goes(reset, monkeypatch):
    monkeypatch.setattr(long_polls, "MAX_POLLS", 1)
    async with served() as (daemon, send):
        waiting = daemon.runner.long_polls._waiting
        for _ in range(2):
            client = await send(http_wire.request("GET", "changes?since=now&wait=55", "token"))
            await until(waiting.total)
            if reset:
                raw = client.extra(anyio.abc.SocketAttribute.raw_socket)
                raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, b"\1\0\0\0\0\0\0\0")
            await client.aclose()
            await until(lambda: not waiting.total())


@pytest.mark.parametrize("protocol", ["HTTP", "LDAP"])
async def test_a_sliced_search_ends_when_its_client_goes(protocol, monkeypatch):
    begun, ended = [], []

    def endless(*_):
        begun.append(True)
        try:
            while True:
                yield PAUSE
        finally:
            ended.append(True)

    monkeypatch.setattr("ud_proto.ldap.reads.matches", endless)
    monkeypatch.setattr("ud_proto.api.routes.search.matches", endless)
    count = long_reads.MAX_RUNNING + 2  # so that some go while they are queued
    request = http_wire.request("GET", "search?filter=(sn=*x*)", "token")
    if protocol == "LDAP":
        request = wire.bind("admin", PASSWORD) + wire.search(ADMIN)
    async with served() as (daemon, send):
        clients = [await send(request) for _ in range(count)]
        await until(lambda: len(begun) == count)
        for client in clients:
            await client.aclose()
        await until(lambda: len(ended) == count)
        assert not daemon.runner.long_reads._queues


@pytest.mark.parametrize("protocol", ["HTTP", "LDAP"])
async def test_a_write_that_was_made_becomes_durable_though_its_client_has_gone(protocol):
    async with served() as (daemon, send):
        admin = find(daemon.node, "/admin")
        body = {"values": [{"value": "Marlowe"}]}
        request = http_wire.request("PUT", f"objects/{admin.id}/attributes/surname", "token", body)
        if protocol == "LDAP":
            request = wire.bind("admin", PASSWORD) + wire.replace(ADMIN, "sn", "Marlowe")
        async with slow_disk(daemon):
            client = await send(request)
            await until(lambda: daemon.log._waiting)
            await client.aclose()
            if protocol == "HTTP":
                await until(daemon.log._waiting[0][1].cancelled)
        await until(lambda: daemon.log.durable_position == daemon.node.log_position)
        assert b"Marlowe" in daemon.folder.read(f"wal-{daemon.log.generation}")


async def test_a_write_that_waits_for_its_hash_is_not_made_once_its_client_has_gone():
    async with served() as (daemon, send):
        admin = find(daemon.node, "/admin")
        usn, body = admin.usn_changed, {"password": "another heron quilt"}
        async with threads_taken(daemon) as queued:
            request = http_wire.request("PUT", f"objects/{admin.id}/password", "token", body)
            async with await send(request):
                await until(queued)
            await until(lambda: not queued())
        async with await send(LOGIN) as client:
            assert b" 200 " in await client.receive()
        assert admin.usn_changed == usn
