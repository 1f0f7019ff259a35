"""Members on in-memory links, one of which speaks another version of the replication protocol."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fabric.memory_net import Net
from tests.fabric.test_member import domain, few, seeds
from ud_proto.gip import enrolment
from ud_proto.replication.alarms import alarms
from ud_proto.replication.messages import PROTOCOL_VERSION


class Foreigner:
    """Takes the place of a host's ``ud/drs`` conversations.

    A curt one closes the channel on hearing us, before it has said anything itself.
    """

    def __init__(self, host, version, curt):
        self.host, self.version, self.curt = host, version, curt
        self.heard, self._channels = [], {}
        host.member.drs.accept = lambda link: self
        host.member.drs.review = self._review

    def _review(self):
        fabric, drs = self.host.fabric, self.host.member.drs
        for link in fabric.links.values():
            if link.outbound and link.identified and not self._channels:
                self._channels[fabric.open(link, drs, self)] = None
        for channel, due_s in self._channels.items():
            if due_s is not None and due_s <= fabric.now_s:
                channel.send(bytes([self.version, 0xC1]))
                self._channels[channel] = float("inf")
        return min(filter(None, self._channels.values()), default=float("inf"))

    def advance(self, channel):
        if self._channels.get(channel) is None:
            self._channels[channel] = self.host.fabric.now_s + 0.1
            self.host.fabric.request_review()
        while message := channel.poll_message():
            self.heard.append(message[0])
            assert len(self.heard) < 100, "the channel is tried again without end"
            if self.curt:
                channel.close("protocol error")

    def finish(self, channel):
        self._channels.pop(channel, None)


def estranged(net, version, curt, b_dials):
    a, b = domain(net, "b")
    foreigner = Foreigner(b, version, curt)
    (b if b_dials else a).address = "unreachable"
    for link in list(a.fabric.links.values()):
        a.fabric.close(link, "restarting")
    events = []
    a.fabric.observer = events.append
    net.run(100)
    return a, b, foreigner, events


@pytest.mark.parametrize(("step", "older"), [(-1, "b"), (1, "a")])
@few
@given(seeds, st.booleans(), st.booleans())
def test_both_ends_learn_which_to_upgrade(step, older, seed, curt, b_dials):
    net = Net(seed)
    a, b, foreigner, events = estranged(net, PROTOCOL_VERSION + step, curt, b_dials)
    [alarm] = alarms(a.node.store)
    assert alarm.detail.startswith(f"upgrade {older}: ")
    assert [e.detail for e in events if e.kind == "sync-refused"] == [alarm.detail]
    assert set(foreigner.heard) == {PROTOCOL_VERSION}
    assert any(alarm.detail in event.detail for event in b.fabric.events)
    assert 3 <= sum(event.kind == "connected" for event in events) <= 15, "it retries, with backoff"


def test_retiring_the_machine_ends_the_alarm():
    net = Net()
    a, b, *_ = estranged(net, PROTOCOL_VERSION - 1, curt=True, b_dials=True)
    assert alarms(a.node.store)
    with a.writing() as tx:
        enrolment.retire(tx, tx.store.entries[b.guid])
    net.run(60)
    assert alarms(a.node.store) == []
