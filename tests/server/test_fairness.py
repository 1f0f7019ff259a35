"""Whoever asks for much waits for it alone. Work is counted, and never timed."""

import os
import time
from contextlib import AsyncExitStack

import anyio
import pytest

from benchmarks import http_wire
from tests.ldap import wire
from tests.server.test_runner import (
    ADMIN,
    LOGIN,
    PASSWORD,
    anyio_backend,  # noqa: F401
    served,
    threads_taken,
    until,
)
from ud_proto.steps import PAUSE
from ud_proto.syntax import password_hashes
from ud_server.http.limits import Limits as HttpLimits
from ud_server.ldap.server import Limits as LdapLimits
from ud_server.runtime.fair_queue import SLOW_US, Slots, Turns

pytestmark = pytest.mark.anyio

ELSEWHERE = {"local_host": "127.0.0.2"}
SEARCH = http_wire.request("GET", "search?filter=(sn=*x*)", "token")
BIND = wire.bind("admin", PASSWORD)


def sign_in(protocol, login, password):
    if protocol == "LDAP":
        return wire.bind(login, password)
    return http_wire.request("POST", "login", "", {"login": login, "password": password})


@pytest.fixture
def hashed(monkeypatch):
    """The passwords that were checked, in order. Only the admin's is right."""
    passwords = []

    def verify(stored, password):
        passwords.append(password.decode())
        return password == PASSWORD.encode()

    monkeypatch.setattr(password_hashes, "verify", verify)
    return passwords


def replace_searches(monkeypatch, matches):
    monkeypatch.setattr("ud_proto.ldap.reads.matches", matches)
    monkeypatch.setattr("ud_proto.api.routes.search.matches", matches)


async def answers(clients):
    for client in clients:
        async with client:
            yield await client.receive()


@pytest.mark.parametrize("protocol", ["HTTP", "LDAP"])
async def test_a_flood_of_guesses_is_not_hashed_and_delays_no_other_address(protocol, hashed):
    async with served() as (daemon, send):
        async with threads_taken(daemon) as queued:
            clients = [await send(sign_in(protocol, "admin", "wrong")) for _ in range(100)]
            await until(lambda: queued() == 100)
            clients.append(await send(sign_in(protocol, "admin", PASSWORD), **ELSEWHERE))
            await until(lambda: queued() == 101)
        *_, last = [answer async for answer in answers(clients)]
    assert wire.codes(last) == [0] if protocol == "LDAP" else b" 200 " in last
    assert len(hashed) < 20


async def test_threads_go_round_the_payers_and_none_is_lost_to_a_client_that_goes():
    slots, order, scopes = Slots(1), [], []

    async def work(payer):
        with anyio.CancelScope() as scope:
            scopes.append(scope)
            async with slots.taken(payer):
                order.append(payer)

    async with anyio.create_task_group() as tasks:
        async with slots.taken("first"):
            for payer in "aaaaabbc":
                tasks.start_soon(work, payer)
            await anyio.wait_all_tasks_blocked()
            scopes[1].cancel()
        scopes[0].cancel()  # as it is served
    assert "".join(order).lstrip("a") == "bcabaa" and slots.free == 1


@pytest.mark.parametrize("protocol", ["HTTP", "LDAP"])
async def test_one_slice_runs_in_a_pass_of_the_loop_and_accounts_take_turns(
    protocol, monkeypatch, hashed
):
    slices = []  # how many each search has had

    def endless(*_):
        number = len(slices)
        slices.append(0)
        while True:
            slices[number] += 1
            yield PAUSE

    replace_searches(monkeypatch, endless)
    many, one = SEARCH, BIND + wire.search(ADMIN)
    if protocol == "LDAP":
        many, one = one, many
    async with served() as (_, send), AsyncExitStack() as stack:
        for request in [one] + [many] * 8:
            await stack.enter_async_context(await send(request))
            await until(lambda: slices and slices[0] > 1)
        await until(lambda: len(slices) == 9 and min(slices) > 1)
        slices[:] = [0] * 9
        for _ in range(300):
            await anyio.lowlevel.checkpoint()
        assert 100 < sum(slices) <= 301 and slices[0] > sum(slices) / 4


@pytest.mark.parametrize("protocol", ["HTTP", "LDAP"])
async def test_a_burst_of_slow_requests_lets_a_quick_one_pass(protocol, monkeypatch, hashed):
    passes, began_in = [0], []

    def slow(*_):
        began_in.append(passes[0])
        until_s = time.thread_time() + 1.5 * SLOW_US / 1e6
        while time.thread_time() < until_s:
            pass
        return iter(())

    async def count_passes():
        while len(began_in) < len(clients):
            passes[0] += 1
            await anyio.lowlevel.checkpoint()

    replace_searches(monkeypatch, slow)
    async with served() as (_, send):
        first = BIND if protocol == "LDAP" else http_wire.request("GET", "root", "token")
        clients = [await send(first) for _ in range(30)]
        for client in clients:
            await client.receive()
        for client in clients:  # with no pass of the loop between them
            raw = client.extra(anyio.abc.SocketAttribute.raw_socket)
            os.write(raw.fileno(), wire.search(ADMIN) if protocol == "LDAP" else SEARCH)
        await count_passes()
        assert len([answer async for answer in answers(clients)]) == 30
    assert len(set(began_in)) >= 20


def test_a_request_that_only_waited_for_a_core_is_not_slow():
    turns = Turns()
    turns.read_cpu_clock(0)
    time.sleep(2 * SLOW_US / 1e6)
    turns.mark_if_slow("kit", 2 * SLOW_US)
    assert not turns.is_marked("kit", 2 * SLOW_US)


async def test_an_ldap_search_ends_when_a_client_that_sent_too_much_has_gone(monkeypatch):
    running = []

    def endless(*_):
        running.append(True)
        try:
            while True:
                yield PAUSE
        finally:
            running.pop()

    replace_searches(monkeypatch, endless)
    async with served(ldap_limits=LdapLimits(stall_s=0.2)) as (_, send):
        client = await send(BIND)
        await client.receive()
        await client.send(wire.search(ADMIN) * 40)
        await until(lambda: running)
        await client.send(wire.search(ADMIN) * (70_000 // len(wire.search(ADMIN))))
        await anyio.sleep(0.05)
        await client.aclose()
        await until(lambda: not running)


async def test_an_address_whose_requests_fill_the_http_server_makes_room_for_another():
    async with (
        served(http_limits=HttpLimits(connections=6)) as (daemon, send),
        threads_taken(daemon) as queued,
        AsyncExitStack() as stack,
    ):
        for _ in range(6):
            await stack.enter_async_context(await send(LOGIN))
        await until(lambda: queued() == 6)
        async with await send(http_wire.request("GET", "root", "token"), **ELSEWHERE) as other:
            assert b" 200 " in await other.receive()


@pytest.mark.parametrize("flood", [BIND, b"0"], ids=["bound", "unbound"])
async def test_an_address_that_fills_the_ldap_server_loses_its_own_connections(flood, hashed):
    limits = LdapLimits(connections=32)
    async with served(ldap_limits=limits) as (_, send), AsyncExitStack() as stack:
        others = [await send(request, **ELSEWHERE) for request in (BIND, wire.search("", scope=0))]
        for other in others:
            await (await stack.enter_async_context(other)).receive()
        for _ in range(40):
            client = await stack.enter_async_context(await send(flood))
            await (client.receive() if flood is BIND else anyio.sleep(0.001))
        for other in others:
            await other.send(BIND)
            assert wire.codes(await other.receive()) == [0]
