"""What a real daemon gives to callers that have no right to anything."""

import os
import re
from pathlib import Path
from random import Random

import pytest

from tests.fabric.fleet import Fleet, digest, view
from tests.fabric.raw_link import RawLink
from tests.fabric.udp_relay import loopback_socket
from ud_proto.gip.channel import Channel
from ud_proto.gip.handshake import Identity, RejectReason
from ud_proto.gip.keys import KeyPair, format_key, parse_key


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("refusals")) as fleet:
        yield fleet.found()


def port_of(daemon):
    return int(view(daemon).bind.rpartition(":")[2])


def listed_key(daemon, name):
    key = KeyPair.generate(os.urandom)
    with daemon.client() as client:
        return key, client.create("/", name, "computer", {"machineKey": format_key(key.public)})


def call(daemon, key, service, domain=None):
    with daemon.client() as client:
        identity = Identity(domain or client.get("/").id, "", [key], bytes(16), os.urandom)
    return Channel.initiate(
        identity, service, 100, key, parse_key(view(daemon).machine.machine_key)
    )


def messages(daemon):
    with daemon.client() as client:
        return [record.text for record in client.messages().records]


@pytest.mark.parametrize("service", ["gip/ident", "ud/drs", "ud/msgs"])
def test_unknown_removed_and_foreign_keys_get_a_refusal_and_nothing_else(daemon, service):
    known, _ = listed_key(daemon, f"known {service[-3:]}")
    removed, machine = listed_key(daemon, f"removed {service[-3:]}")
    with daemon.client() as client:
        client.set(machine, "machineKey", [])
    before = digest(daemon)
    for channel, refusal in (
        (call(daemon, KeyPair.generate(os.urandom), service), RejectReason.KEY),
        (call(daemon, removed, service), RejectReason.KEY),
        (call(daemon, known, service, domain=machine.id), RejectReason.HANDSHAKE),
        (call(daemon, known, "ud/other"), RejectReason.SERVICE),
    ):
        with RawLink(port_of(daemon)) as link:
            link.write(0, channel.take_output())
            assert link.read(0) == bytes([3, 0, 1, refusal])
    assert digest(daemon) == before and not view(daemon).channels


def test_a_replayed_conversation_changes_nothing(daemon):
    key, _ = listed_key(daemon, "talker")
    channel = call(daemon, key, "ud/msgs")
    with RawLink(port_of(daemon)) as link:
        link.write(0, first := channel.take_output())
        channel.handle_data(link.read(0))
        channel.send(b"only once")
        link.write(0, rest := channel.take_output())
        link.read(0)
    [genuine] = [peer.connection for peer in view(daemon).peers if peer.name == "talker"]

    with RawLink(port_of(daemon)) as replay:
        replay.write(0, first)
        assert len(replay.read(0)) == 91  # ACCEPT and the first CREDIT
        assert view(daemon).inbound[-1].machine is None
        replay.write(0, rest)
        replay.run_until(lambda: replay.closed)
        assert not replay.received
    assert messages(daemon) == ["only once"]
    assert genuine in [peer.connection for peer in view(daemon).peers]


def test_removing_a_key_ends_its_open_channel_before_the_removal_is_answered(daemon):
    key, machine = listed_key(daemon, "puller")
    channel = call(daemon, key, "ud/drs")
    with RawLink(port_of(daemon)) as link, daemon.client() as client:
        link.write(0, channel.take_output())
        channel.handle_data(link.read(0))
        link.write(0, channel.take_output())
        link.read(0)
        assert [channel.service for channel in client.fabric().channels] == ["ud/drs"]
        client.set(machine, "machineKey", [])
        assert not client.fabric().channels
        link.run_until(lambda: link.closed)


def test_garbage_and_links_that_never_identify_cost_bounded_memory(daemon):
    port, random = port_of(daemon), Random(0)

    def resident_kb_after_a_flood():
        with loopback_socket() as udp:
            for _ in range(150):
                for _ in range(30):
                    udp.sendto(random.randbytes(random.choice([1, 40, 1200])), ("127.0.0.1", port))
                with RawLink(port) as link:
                    link.write(0, b"\x04\xff\xff" + bytes(10_000))
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1])

    first, second = resident_kb_after_a_flood(), resident_kb_after_a_flood()
    assert second - first < 5000
    fabric = view(daemon)
    unidentified = [link for link in fabric.inbound if link.machine is None]
    assert 0 < len(unidentified) <= fabric.config.max_unidentified_links
    assert "Traceback" not in daemon.output
