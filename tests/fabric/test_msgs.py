import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fabric.memory_net import Net
from ud_proto.errors import BadText, UnknownRecipient


def test_a_text_is_delivered_by_caseless_name_and_logged_at_both_ends():
    net = Net()
    a, b = net.domain(2)
    delivery = a.messages.send("dC2", "é" * 8192, 0.0)
    net.run()
    assert (delivery.record.outcome, delivery.record.peer_guid) == ("delivered", b.guid)
    [record] = b.messages.log
    assert (record.outcome, record.peer_name, record.text) == ("received", "Dc1", "é" * 8192)
    assert not a.fabric.live_channels() and not b.fabric.live_channels()


def test_bad_requests_are_refused():
    a, b = Net().domain(2)
    for text in ("", "é" * 8192 + "!"):
        with pytest.raises(BadText):
            a.send(b, text)
    with pytest.raises(UnknownRecipient):
        a.send(a, "to myself")


def test_a_failed_text_is_not_queued():
    net = Net()
    a, b = net.domain(2)
    net.block(a, b)
    delivery = a.send(b, "lost")
    net.run(5)
    assert delivery.record.outcome == "failed"
    net.blocked.clear()
    net.run(60)
    assert a.peer(b).link and not b.received()


def test_more_texts_than_streams_all_arrive_and_the_log_is_capped():
    net = Net()
    a, b = net.domain(2)
    net.run()
    deliveries = [a.send(b, str(number)) for number in range(210)]
    net.run()
    assert {delivery.record.outcome for delivery in deliveries} == {"delivered"}
    assert len(a.messages.log) == len(b.messages.log) == 200


def cut_after(steps, seed, heal_after_s):
    net = Net(seed)
    a, b = net.domain(2)
    net.run()
    delivery = a.send(b, "once")
    for _ in range(steps):
        net.step()
    net.block(a, b)
    net.run(heal_after_s)
    net.blocked.clear()
    net.run(40)
    return delivery.record.outcome, len(b.received())


@settings(max_examples=60)
@given(st.integers(0, 12), st.integers(0, 2**32), st.sampled_from([1, 7, 12, 30]))
def test_the_outcome_is_true_wherever_the_link_is_cut(steps, seed, heal_after_s):
    assert cut_after(steps, seed, heal_after_s) in {
        ("delivered", 1),
        ("failed", 0),
        ("unconfirmed", 0),
        ("unconfirmed", 1),
    }


def test_each_outcome_occurs():
    outcomes = {cut_after(steps, 0, 30)[0] for steps in range(20)}
    assert outcomes == {"delivered", "failed", "unconfirmed"}
