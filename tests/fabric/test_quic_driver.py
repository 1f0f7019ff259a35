"""Fabrics on real sockets, in one process."""

import time
from contextlib import asynccontextmanager, closing
from math import inf
from random import Random

import anyio
import pytest
from aioquic.quic.connection import QuicConnection

from tests.fabric.memory_net import identity
from tests.fabric.udp_relay import UdpRelay, loopback_socket
from ud_proto.gip.fabric import Fabric
from ud_proto.gip.ident import Ident
from ud_proto.gip.machines import Machine
from ud_proto.gip.msgs import Messages
from ud_proto.syntax import Endpoint
from ud_server.fabric.driver import QuicDriver
from ud_server.fabric.quic_internals import receive_delaying_ack
from ud_server.fabric.tls import accepting_configuration, dialling_configuration
from ud_server.fabric.udp import UdpSocket
from ud_server.runtime.clock import now

pytestmark = pytest.mark.anyio


class Station:
    def __init__(self, number):
        self.udp = UdpSocket(Endpoint("127.0.0.1", 0))
        self.fabric = Fabric(identity(number, Random(number)), now())
        Ident(self.fabric)
        self.messages = Messages(self.fabric)
        self.driver = QuicDriver(self.fabric, self.udp, True, lambda now: inf)
        self.guid = self.fabric.identity.machine

    def learn(self, other, *addresses):
        key = other.fabric.identity.keys[0].public
        self.fabric.set_machines([Machine(other.guid, "other", addresses, (key,))], now())
        self.driver.flush()

    async def send(self, text):
        delivery = self.messages.send("other", text, time.monotonic())
        self.driver.flush()
        await until(lambda: delivery.record)
        return delivery.record.outcome


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.005)


@asynccontextmanager
async def pair():
    a, b = Station(1), Station(2)
    with closing(a.udp), closing(b.udp):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(a.driver.run)
            tasks.start_soon(b.driver.run)
            yield a, b
            tasks.cancel_scope.cancel()


async def test_both_dial_and_one_link_carries_more_channels_than_quic_has_slots():
    async with pair() as (a, b):
        a.learn(b, str(b.udp.bound))
        b.learn(a, str(a.udp.bound))
        await until(lambda: a.fabric.peers[b.guid].state == "connected")
        await until(lambda: len(a.fabric.links) == len(b.fabric.links) == 1)
        assert {await b.send("x") for _ in range(140)} == {"delivered"}
        stats = a.driver.stats(a.fabric.peers[b.guid].link.id)
        assert stats.rtt_ms > 0 and stats.mtu >= 1200 and stats.bytes_received > 140 * 100


async def test_a_fault_while_flushing_costs_only_the_links(monkeypatch, caplog):
    async with pair() as (a, b):
        b.learn(a)
        a.learn(b, str(b.udp.bound))
        assert await a.send("before") == "delivered"
        with monkeypatch.context() as patch:
            patch.setattr(a.fabric, "poll_commands", lambda now: 1 / 0)
            a.driver.flush()  # as the log calls it
            a.driver.wake()  # and as its own task does
            await until(lambda: caplog.text.count("ZeroDivisionError") >= 2)
            assert not a.fabric.links
        await until(lambda: a.fabric.peers[b.guid].state == "connected")
        assert await a.send("after") == "delivered"


async def test_texts_cross_a_relay_that_loses_and_reorders():
    async with pair() as (a, b):
        with UdpRelay(b.udp.bound.port, drop=0.1, delay_s=0.005) as relay:
            a.learn(b, relay.address)
            b.learn(a)
            await until(lambda: a.fabric.peers[b.guid].link)
            texts = [str(number % 10) * 16384 for number in range(20)]
            assert [await a.send(text) for text in texts] == ["delivered"] * 20
            assert [record.text for record in b.messages.log] == texts
            assert a.driver.stats(a.fabric.peers[b.guid].link.id).lost_packets > 0


async def test_an_address_of_the_other_family_fails_and_the_next_is_tried():
    async with pair() as (a, b):
        b.learn(a)
        a.learn(b, f"[::1]:{b.udp.bound.port}", str(b.udp.bound))
        assert await a.send("hello") == "delivered"
        assert any(e.kind == "dial-failed" and "[::1]" in e.detail for e in a.fabric.events)


async def test_garbage_and_unanswered_retries_leave_no_state():
    async with pair() as (a, b):
        random, target = Random(0), ("127.0.0.1", b.udp.bound.port)
        caller = QuicConnection(configuration=dialling_configuration(5, False))
        caller.connect(target, 0)
        initial = caller.datagrams_to_send(0)[0][0]
        with loopback_socket() as udp:
            for _ in range(500):
                udp.sendto(random.randbytes(random.choice([0, 1, 20, 1200, 9000])), target)
                udp.sendto(initial[: random.randrange(30)] + random.randbytes(1200), target)
                udp.sendto(initial, target)
                await anyio.lowlevel.checkpoint()
        assert not b.fabric.links and not b.fabric.events
        b.learn(a)
        a.learn(b, str(b.udp.bound))
        assert await a.send("still serving") == "delivered"


async def test_links_that_never_identify_are_capped_and_do_not_keep_a_machine_out():
    async with pair() as (a, b):
        target = ("127.0.0.1", b.udp.bound.port)
        for _ in range(80):
            caller = QuicConnection(configuration=dialling_configuration(5, False))
            caller.connect(target, 0)
            with loopback_socket() as udp:
                for _ in ("retry", "handshake"):
                    udp.sendto(caller.datagrams_to_send(0)[0][0], target)
                    await anyio.wait_readable(udp)
                    caller.receive_datagram(udp.recv(2000), target, 0)
        held = [link for link in range(1, 81) if b.driver.stats(link)]
        assert 0 < len(held) <= b.fabric.timing.max_unidentified_links
        b.learn(a)
        a.learn(b, str(b.udp.bound))
        assert await a.send("let in") == "delivered"


def test_a_lone_packet_is_acknowledged_late_and_a_second_one_promptly():
    address = "127.0.0.1", 1
    dialler = QuicConnection(configuration=dialling_configuration(60, False))
    acceptor = QuicConnection(
        configuration=accepting_configuration(60, False),
        original_destination_connection_id=dialler.original_destination_connection_id,
    )

    def carry(sender, receiver, now_s):
        datagrams = sender.datagrams_to_send(now_s)
        for datagram, _ in datagrams:
            receive_delaying_ack(receiver, datagram, address, now_s)
        return len(datagrams)

    def ping(now_s):
        dialler.send_ping(0)
        assert carry(dialler, acceptor, now_s) == 1

    dialler.connect(address, 0)
    for turn in range(10):
        carry(dialler, acceptor, turn / 50)
        carry(acceptor, dialler, turn / 50)
    ping(1)
    assert [carry(acceptor, dialler, now_s) for now_s in (1.005, 1.02)] == [0, 1]
    ping(2)
    ping(2.002)
    assert carry(acceptor, dialler, 2.005) == 1
