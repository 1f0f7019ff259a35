"""The daemon's side: options, TLS, durability, and clients that misbehave."""

import re
import signal
import socket
import ssl
from contextlib import asynccontextmanager, suppress

import anyio
import pytest

from tests.daemons import Udd, new_domain, udd
from tests.ldap import wire
from tests.ldap.company import ADMIN, KIT, PASSWORD, populate, tool
from tests.ldap.wire import codes
from tests.server.certificates import self_signed
from ud_proto.auth.passwords import write_password
from ud_proto.directory.attributes import edit_values
from ud_proto.directory.creation import create
from ud_proto.directory.lookup import root
from ud_proto.directory.values import Value
from ud_proto.syntax.password_hashes import hash_password
from ud_server.daemon import Daemon
from ud_server.domain import new_domain as new_domain_in
from ud_server.ldap.server import Limits, serving_ldap
from ud_server.net import Address, tls_context
from ud_server.runtime.clock import now
from ud_server.storage.boot import boot
from ud_server.storage.memory import MemoryFolder

ANYWHERE = "127.0.0.1:0"
AS_ADMIN = ("-D", ADMIN, "-w", PASSWORD)
ROOT_DSE = wire.search("", scope=0)


def urls(daemon):
    return re.findall(r"^LDAP is at (\S+)", daemon.output, re.MULTILINE)


def greets_eager_clients(daemon, url, certificate):
    """The hello is already waiting when the daemon accepts the connection."""
    context = ssl.create_default_context(cafile=certificate)
    daemon.process.send_signal(signal.SIGSTOP)
    raw = socket.create_connection(Address.parse(url.removeprefix("ldaps://")), 60)
    with context.wrap_socket(
        raw, server_hostname="localhost", do_handshake_on_connect=False
    ) as tls:
        tls.setblocking(False)
        with suppress(ssl.SSLWantReadError):
            tls.do_handshake()
        daemon.process.send_signal(signal.SIGCONT)
        tls.settimeout(20)
        tls.sendall(wire.bind("", ""))
        return codes(tls.recv(100)) == [0]


def test_start_tls_and_ldaps(tmp_path):
    certificate, key = self_signed(tmp_path)
    options = ("--ldap-listen", ANYWHERE, "--ldaps-listen", ANYWHERE)
    with Udd(None, *options, "--tls-cert", certificate, "--tls-key", key) as daemon:
        populate(daemon.client(trust=certificate))
        plain, secure = urls(daemon)
        trusting = {"LDAPTLS_CACERT": str(certificate)}
        assert tool("ldapwhoami", plain, "-ZZ", *AS_ADMIN, env=trusting).stdout == f"dn:{ADMIN}\n"
        assert tool("ldapwhoami", secure, *AS_ADMIN, env=trusting).stdout == f"dn:{ADMIN}\n"
        assert tool("ldapwhoami", secure, *AS_ADMIN).returncode != 0
        assert tool("ldapwhoami", secure.replace("ldaps", "ldap")).returncode != 0
        assert greets_eager_clients(daemon, secure, certificate)
        daemon.stop()
        assert "Traceback" not in daemon.output


def test_an_acknowledged_write_survives_a_kill_and_a_stop_says_goodbye(tmp_path):
    with Udd(new_domain(tmp_path / "data"), "--ldap-listen", ANYWHERE) as daemon:
        populate(daemon.client())
        change = f"dn: {KIT}\nchangetype: modify\nreplace: title\ntitle: durable\n"
        assert tool("ldapmodify", urls(daemon)[0], *AS_ADMIN, input=change).returncode == 0
        daemon.kill()
        url = urls(daemon.start())[-1]
        assert "title: durable" in tool("ldapsearch", url, *AS_ADMIN, "-b", KIT).stdout
        with socket.create_connection(Address.parse(url.removeprefix("ldap://")), 60) as idle:
            idle.sendall(wire.bind("", ""))
            assert codes(idle.recv(100)) == [0]
            daemon.stop()
            assert codes(idle.recv(1000)) == [52]


@pytest.mark.parametrize(
    "option", [("--ldaps-listen", ANYWHERE), ("--ldap-listen", "ldap.invalid:389")]
)
def test_a_listener_that_needs_tls_is_refused_without_it(option):
    refused = udd("--ephemeral", *option, check=False)
    assert refused.returncode == 1 and "--tls-cert" in refused.stderr


@asynccontextmanager
async def served(tls=None, **limits):
    folder = MemoryFolder()
    new_domain_in(folder)
    daemon = Daemon(folder, boot(folder), "token")
    with daemon.node.transaction(now()) as tx:
        admin = create(tx, root(tx.store), "admin", "user")
        write_password(tx, admin, hash_password(PASSWORD.encode(), bytes(16)))
        edit_values(tx, root(tx.store), "Std-admins", [Value(admin.id)])
    anywhere = Address.parse(ANYWHERE)
    listening = serving_ldap(
        daemon, None if tls else anywhere, tls and anywhere, tls, Limits(**limits)
    )
    with anyio.fail_after(60):
        async with daemon.running(), listening as (url,):
            yield daemon, lambda: anyio.connect_tcp(*Address.parse(url.partition("//")[2]))


@pytest.fixture
def anyio_backend():
    return "asyncio", {"use_uvloop": True}


async def ask(stream, request):
    await stream.send(request)
    return codes(await stream.receive())


async def is_dropped(stream):
    try:
        while True:
            await stream.receive()
    except (anyio.EndOfStream, anyio.BrokenResourceError):
        return True


@pytest.mark.anyio
async def test_a_write_that_the_disk_refuses_is_not_acknowledged():
    async with served() as (daemon, connect), await connect() as stream:
        assert await ask(stream, wire.bind(ADMIN, PASSWORD)) == [0]
        assert await ask(stream, wire.replace(ADMIN, "sn", "kept")) == [0]
        assert await ask(stream, wire.replace(ADMIN, "sn", "kept")) == [0]
        daemon.folder.capacity = 0
        assert await ask(stream, wire.replace(ADMIN, "sn", "lost")) == [52]
        await stream.send(wire.search(ADMIN))
        assert b"kept" in await stream.receive()


@pytest.mark.anyio
async def test_half_a_message_times_out_and_an_idle_connection_does_not():
    async with (
        served(stall_s=0.1) as (_, connect),
        await connect() as idle,
        await connect() as half,
    ):
        await half.send(ROOT_DSE[:-1])
        assert await is_dropped(half)
        assert await ask(idle, ROOT_DSE) == [0]


@pytest.mark.anyio
async def test_anonymous_connections_make_room_before_bound_ones():
    async with served(connections=2) as (_, connect), await connect() as bound:
        assert await ask(bound, wire.bind(ADMIN, PASSWORD)) == [0]
        async with await connect() as first:
            assert await ask(first, ROOT_DSE) == [0]
            async with await connect() as second:
                assert await ask(second, ROOT_DSE) == [0]
                assert await is_dropped(first)
        assert await ask(bound, wire.search(ADMIN)) == [0]


@pytest.mark.anyio
async def test_a_client_that_never_reads_is_held_back_and_then_dropped():
    async with served(unread_s=0.1, stall_s=0.2) as (_, connect), await connect() as deaf:
        with pytest.raises(anyio.BrokenResourceError):
            while True:
                await deaf.send(wire.search("cn=Subschema", scope=0) * 1000)
        async with await connect() as other:
            assert await ask(other, ROOT_DSE) == [0]


@pytest.mark.anyio
async def test_unfinished_handshakes_are_bounded(tmp_path):
    tls = tls_context(*self_signed(tmp_path))
    async with (
        served(tls, handshakes=1, stall_s=600) as (_, connect),
        await connect() as first,
        await connect(),
    ):
        assert await is_dropped(first)


@pytest.mark.anyio
async def test_writes_wait_while_a_starting_node_probes_its_peers():
    async with served() as (daemon, connect), await connect() as writer, await connect() as reader:
        daemon.runner.hold_writes()
        for stream in (writer, reader):
            assert await ask(stream, wire.bind(ADMIN, PASSWORD)) == [0]
        await writer.send(wire.replace(ADMIN, "sn", "late"))
        await anyio.sleep(0.05)
        await reader.send(wire.search(ADMIN))
        assert b"late" not in await reader.receive()
        daemon.runner.release_writes()
        assert codes(await writer.receive()) == [0]
