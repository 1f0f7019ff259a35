"""Sessions whose peer speaks another version of the protocol."""

import pytest

from tests.core.harness import DAY
from ud_proto.replication import ProtocolError, SessionState
from ud_proto.replication.messages import PROTOCOL_VERSION

OLDER, NEWER = PROTOCOL_VERSION - 1, PROTOCOL_VERSION + 1


def hear(replica, machine_id, version, **options):
    """What follows the version is no message of ours, so decoding any of it would fail."""
    now = replica.machine.now
    session = replica.machine.replicator.open(machine_id, now, **options)
    session.handle_message(bytes([version]) + b"\xc1" * 9, now)
    return session


@pytest.mark.parametrize(
    ("version", "code"), [(OLDER, "peer-must-upgrade"), (NEWER, "must-upgrade")]
)
def test_the_older_machine_is_named_until_the_two_meet_in_one_version(domain, version, code):
    a, b = domain.replicas(2)
    a.create("/from a")
    b.create("/from b")
    older = a.node.machine_id if version == OLDER else b.node.machine_id
    name = a.get(older)["name"] if version == OLDER else f"machine {older}"
    for _ in range(2):
        session = hear(b, a.node.machine_id, version)
        session.close()
    assert (session.refusal.code, session.completed) == (code, False)
    assert session.refusal.reason.startswith(f"upgrade {name}: ")
    assert b.journal() == [session.refusal.reason]
    b.call("DELETE", "alarms")
    [alarm] = b.call("GET", "alarms")
    assert (alarm["kind"], alarm["objects"]) == ("upgrade-needed", [older])
    assert alarm["detail"] == session.refusal.reason
    b.create("/meanwhile")
    domain.converge()
    assert {"from a", "from b", "meanwhile"} <= set(a.children())
    assert a.alarms() == b.alarms() == []


def test_it_is_told_our_version_and_nothing_passes_either_way(domain):
    a, b = domain.replicas(2)
    a.create("/unsent")
    now = a.machine.now
    session = hear(a, b.node.machine_id, OLDER)
    position = a.node.log_position
    assert session.poll_message(now) == bytes([PROTOCOL_VERSION, 0])
    hello = b.machine.replicator.open(a.node.machine_id, now).poll_message(now)
    session.handle_message(hello, now)
    mark = session.request_sync(digest=True)
    assert (session.poll_message(now), session.deadline_us) == (None, None)
    assert (session.state, session.synced(mark)) == (SessionState.OTHER_VERSION, False)
    assert a.node.log_position == position


def test_local_writes_do_not_wait_for_it_after_a_boot(domain):
    a, b = domain.replicas(2)
    a.machine.restart()
    peers = [b.node.machine_id]
    assert a.machine.replicator.probing(peers, a.machine.now)
    hear(a, *peers, OLDER)
    assert not a.machine.replicator.probing(peers, a.machine.now)


def test_a_joiner_passes_it_over_for_a_peer_of_its_own_version(domain):
    a, b = domain.replicas(2)
    c = domain.newcomer()
    session = hear(c, b.node.machine_id, NEWER, name="dc2")
    session.poll_message(c.machine.now)
    assert session.refusal.reason.startswith("upgrade the joining machine: ")
    assert f"dc2 speaks {NEWER}" in session.refusal.reason
    domain.meet(a, c)
    assert c.call("GET", "digest") == a.call("GET", "digest")


def test_nothing_is_purged_while_a_peer_waits_to_be_upgraded(domain):
    a, b = domain.replicas(2)
    u = a.create("/u")
    a.put(u, "displayName", "ultramarine")
    domain.meet()
    hear(a, b.node.machine_id, OLDER)
    a.delete(u)
    domain.wait(181 * DAY)
    a.gc()
    a.machine.pay_erasure_debt()
    assert "ultramarine" not in a.machine.disk, "values are still erased on time"
    assert [session.refusal for session in domain.meet()] == [None, None]
    assert "u" not in b.children()
    a.gc()
    assert u not in a.node.store.entries


@pytest.mark.parametrize("data", [b"", b"\x01", b"\x00\x00"])
def test_what_has_no_version_is_not_taken_for_an_old_peer(domain, data):
    a, b = domain.replicas(2)
    session = a.machine.replicator.open(b.node.machine_id, a.machine.now)
    with pytest.raises(ProtocolError, match="not a replication message"):
        session.handle_message(data, a.machine.now)
    assert a.alarms() == []
