from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fabric.memory_net import guid, identity
from ud_proto.gip.channel import Channel, ChannelState
from ud_proto.gip.credit import MAX_MESSAGE_BYTES, MAX_WINDOW_BYTES, Inbox, Outbox
from ud_proto.gip.frames import ProtocolError
from ud_proto.gip.handshake import RejectReason

CALLER, CALLEE = identity(1, Random(1)), identity(2, Random(2))


def call(limit=MAX_MESSAGE_BYTES, caller=CALLER):
    return Channel.initiate(caller, "ud/test", limit, caller.keys[0], CALLEE.keys[0].public)


def answer(limit=MAX_MESSAGE_BYTES):
    return Channel.respond(CALLEE, lambda service, key: limit)


def exchange(a, b):
    while True:
        there, back = a.take_output(), b.take_output()
        if not there and not back:
            return
        b.handle_data(there)
        a.handle_data(back)


def opened(limit=MAX_MESSAGE_BYTES):
    a, b = call(limit), answer(limit)
    exchange(a, b)
    return a, b


def test_each_end_learns_the_other():
    a, b = opened()
    assert a.has_room and b.has_room
    assert (b.service, b.remote_key) == ("ud/test", CALLER.keys[0].public)
    assert (a.remote_boot_id, b.remote_boot_id) == (CALLEE.boot_id, CALLER.boot_id)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 3000)), max_size=20), st.randoms())
def test_messages_arrive_whole_and_in_order_however_the_bytes_move(script, random):
    ends = opened(3000)
    sent, got, wires = ([], []), ([], []), [b"", b""]
    for side, size in script:
        sent[side].append(Random(size).randbytes(size))
        ends[side].send(sent[side][-1])
    moves = Random(random.random())
    for _ in range(2000):
        side = moves.randrange(2)
        wires[side] += ends[side].take_output()
        cut = moves.randint(0, 2000)
        ends[1 - side].handle_data(wires[side][:cut])
        wires[side] = wires[side][cut:]
        if moves.random() < 0.5 and (message := ends[1 - side].poll_message()) is not None:
            got[side].append(message)
    assert got == sent


def test_the_largest_message_passes_through_a_smaller_window():
    a, b = opened()
    message = Random(0).randbytes(MAX_MESSAGE_BYTES)
    a.send(message)
    exchange(a, b)
    assert b.poll_message() == message
    with pytest.raises(ValueError, match="at most"):
        a.send(message + b"!")


@pytest.mark.parametrize("size", [100, 300_000])
def test_a_reader_that_does_not_read_stops_the_sender(size):
    a, b = opened()
    while a.has_room:
        a.send(bytes(size))
        exchange(a, b)
    assert a.bytes_sent < 1.5 * MAX_WINDOW_BYTES
    while b.poll_message() is not None:
        pass
    exchange(a, b)
    assert a.has_room


def test_a_message_over_the_service_limit_ends_the_channel():
    a, b = opened(10)
    a.send(bytes(11))
    exchange(a, b)
    assert b.poll_message() is None
    assert "over 10 bytes" in a.end_reason


def test_credit_cannot_be_overdrawn_or_overgranted():
    with pytest.raises(ProtocolError, match="without credit"):
        Inbox(10).handle_piece(b"\x03x")
    with pytest.raises(ProtocolError, match="more credit"):
        Outbox().handle_grant(b"\x01" + (MAX_WINDOW_BYTES + 1).to_bytes(4))


def test_a_replayed_conversation_never_opens():
    a, b = call(), answer()
    first = a.take_output()
    b.handle_data(first)
    a.handle_data(b.take_output())
    a.send(b"pay twice")
    rest = a.take_output()

    replayed = answer()
    replayed.handle_data(first)
    assert not replayed.authenticated
    replayed.handle_data(rest)
    assert replayed.state is ChannelState.ENDED
    assert not replayed.authenticated and replayed.poll_message() is None


def test_the_domain_is_bound_into_the_handshake():
    a, b = call(caller=identity(1, Random(1), domain=guid(99))), answer()
    exchange(a, b)
    assert a.refusal is b.refusal is RejectReason.HANDSHAKE


@pytest.mark.parametrize(
    ("old", "new", "refusal"),
    [
        (b"ud/test", b"ud/msgs", RejectReason.HANDSHAKE),
        (b"\x01\x07ud", b"\x02\x07ud", RejectReason.VERSION),
    ],
)
def test_the_clear_header_cannot_be_changed_on_the_way(old, new, refusal):
    a, b = call(), answer()
    b.handle_data(a.take_output().replace(old, new))
    exchange(a, b)
    assert a.refusal is refusal


def test_what_came_before_a_close_is_read_and_the_reason_is_printable():
    a, b = opened()
    a.send(b"last")
    a.close("done\x1b[2J")
    exchange(a, b)
    assert (b.poll_message(), b.end_reason) == (b"last", "the peer says: done?[2J")


@given(st.binary(max_size=200), st.sampled_from([b"", b"\x01\x00\x70\x01\x07ud/test", b"\x04\x00"]))
def test_arbitrary_bytes_never_raise_or_deliver(data, prefix):
    for channel in (call(), answer(), opened()[1]):
        channel.handle_data(prefix + data)
        assert channel.poll_message() is None
