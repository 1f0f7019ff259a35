"""Nodes that have lost part of their past, and nodes that share one."""

import copy

import pytest

from tests.core.harness import DAY, refusal
from tests.replication.harness import Replica
from ud_proto.access.epoch import Epoch
from ud_proto.auth.account_values import write_value
from ud_proto.replication.messages import decode_message
from ud_proto.replication.rollback import declare_restored, recover_from_fork
from ud_proto.schema.sign_in import LAST_SIGN_IN


def write(node, prefix, count):
    return {f"{prefix}{n}" for n in range(count) if node.create(f"/{prefix}{n}")}


def greet(link):
    for machine in link.ends:
        link.ends[machine].poll()
    for machine in link.ends:
        link.step(machine)


def freeze(machine):
    """What a hypervisor's snapshot holds: memory, and the disk with it."""
    kept = {id(machine.node.entropy): machine.node.entropy}
    memory = {"node": machine.node, "replicator": machine.replicator, "api": machine.api}
    unchanging = {"disk": machine.disk, "durable_position": machine.durable_position}
    return copy.deepcopy(memory, kept) | unchanging


def test_reverted_disk(domain):
    a, _ = domain.replicas(2)
    image = a.machine.disk
    names = write(a, "before", 5)
    domain.meet()
    a.put_back(image)
    names |= write(a, "after", 10)
    domain.converge()
    assert names <= set(a.children())
    assert "put back to an earlier copy" in a.journal("rollback")[0]
    assert a.alarms() == ["rollback"]
    a.create("/writable")


def test_a_watermark_is_not_trusted_past_rows_that_a_revert_brings_back(narrow_domain):
    a, b = narrow_domain.replicas(2)
    u = a.create("/u")
    narrow_domain.meet()
    a.put(u, "displayName", "in the image")
    a.create("/v")
    image = a.machine.disk
    a.put(u, "displayName", "lost with the disk")
    link = narrow_domain.link(a, b)
    greet(link)
    link.step(a.machine)  # passes over the first displayName, and brings /v
    narrow_domain.cut(link)
    a.put_back(image)
    narrow_domain.converge()
    assert b.values(u, "displayName") == ["in the image"]


def test_an_ordinary_restart_is_no_rollback_and_resends_nothing(domain):
    a, b = domain.replicas(2)
    write(a, "u", 50)
    domain.meet()
    a.machine.crash()
    a.machine.boot()
    b.machine.restart()
    (link,) = domain.sync()
    sent = [message for end in link.ends.values() for message in end.sent]
    assert not any(m.chunk and m.chunk.records for m in map(decode_message, sent))
    assert sum(map(len, sent)) < 3000
    assert a.journal() == b.journal() == []


@pytest.mark.parametrize("meets_an_unaware_peer_first", [False, True])
@pytest.mark.parametrize("writes_after", [0, 2, 10])
def test_reverted_memory(domain, writes_after, meets_an_unaware_peer_first):
    a, b, c = domain.replicas(3)
    domain.meet()
    frozen, invocation = freeze(a.machine), a.store.state.invocation_id
    names = write(a, "before", 5)
    domain.meet(a, b)
    vars(a.machine).update(frozen)
    names |= write(a, "after", writes_after)
    if meets_an_unaware_peer_first:
        domain.meet(a, c)
    greet(link := domain.link(a, b))
    assert a.store.state.invocation_id != invocation
    assert refusal(a.create, "/too early").code == "rollback-quarantine"
    assert a.call("GET", "node")["rollbackLatched"]
    domain.settle()
    assert names <= set(a.children())
    domain.cut(link)
    a.create("/writable")
    domain.converge()
    assert b.alarms() == c.alarms() == []


@pytest.mark.parametrize("then", ["runs on", "restarts", "is gone"])
@pytest.mark.parametrize("writes_after", [5, 400])
def test_reverted_memory_that_writes_and_sends_more_than_it_forgot(domain, writes_after, then):
    a, b, c = domain.replicas(3)
    domain.meet()
    frozen, invocation = freeze(a.machine), a.store.state.invocation_id
    names = write(a, "before", 5)
    domain.meet(a, b)
    vars(a.machine).update(frozen)
    names |= write(a, "after", writes_after)
    # The links that were open in the snapshot take what is sent, until they time out.
    a.node.heads_told.update(dict.fromkeys(a.node.heads_told, a.store.state.usn))
    domain.meet(a, c)
    if then == "restarts":
        a.machine.restart()
    domain.meet(b, other := c if then == "is gone" else a)
    for node in b, other:
        assert names <= set(node.children()) and node.store.state.forked == [invocation]
    assert "rollback" in b.alarms() + other.alarms()
    domain.converge()
    a.create("/writable")


def test_quarantine_outlasts_a_restart_and_can_be_released_without_a_peer(domain):
    a, b = domain.replicas(2)
    image = a.machine.disk
    a.create("/lost")
    domain.meet()
    a.put_back(image)
    greet(link := domain.link(a, b))
    domain.cut(link)
    a.machine.restart()
    assert "ud release" in refusal(a.create, "/u").message
    assert a.alarms() == ["rollback-quarantine", "rollback"]
    assert not a.call("POST", "quarantine/release")["rollbackLatched"]
    a.create("/u")
    domain.converge()
    assert {"lost", "u"} <= set(a.children())


def test_sole_survivor(domain):
    a, b = domain.replicas(2)
    backup = a.machine.disk
    a.create("/after the backup")
    domain.meet()
    a.put_back(backup)
    declare_restored(a.node, a.machine.now)
    a.create("/at once")
    greet(domain.link(a, b))
    a.create("/while the peer returns")
    domain.converge()
    assert {"after the backup", "at once", "while the peer returns"} <= set(a.children())
    assert a.alarms() == []


def test_cloned_folder(domain):
    a, b = domain.replicas(2)
    clone = Replica(domain, domain.start(a.machine.disk))
    names = set()
    for turn in range(3):
        for node in (a, clone):
            names |= write(node, f"{node.machine}{turn}-", 2)
            domain.meet(node, b)
    domain.meet(a, b)
    for node in (a, b, clone):
        assert names <= set(node.children())
    for node in (a, b):
        (entry,) = node.journal("cloned-node")
        assert "both machine first," in entry
        assert "cloned-node" in node.alarms()
    assert domain.meet(a, clone)[0].refusal.code == "cloned-node"


def test_a_starting_node_waits_for_its_peers_for_two_seconds_at_most(domain):
    a, b, c = domain.replicas(3)
    a.machine.restart()
    peers = [node.store.state.machine_id for node in (b, c)]
    replicator = a.machine.replicator
    greet(domain.link(a, b))
    assert not replicator.probing(peers[:1], a.machine.now)
    assert replicator.probing(peers, a.machine.now)
    domain.wait(2)
    assert not replicator.probing(peers, a.machine.now)


def test_a_removal_that_names_a_purged_shred_is_no_witness(domain):
    a, b = domain.replicas(2)
    group, gone = a.create("/staff", "group"), a.create("/gone")
    a.shred(gone)
    domain.meet()
    domain.wait(181 * DAY)
    a.gc()
    a.edit(group, "member", remove=[gone])
    domain.meet()  # b drops the removal, since it still holds the latch
    b.gc()
    domain.meet()
    assert a.store.state.forked == b.store.state.forked == [] and gone not in b.store.entries


def test_a_fork_sends_again_a_sign_in_that_was_pulled_under_its_usns(domain):
    a, b = domain.replicas(2)
    kit = a.create("/kit")
    domain.meet()
    a.machine.restart()
    with b.node.transaction(b.machine.now) as tx:
        write_value(tx, b.store.entries[kit], LAST_SIGN_IN, "2027-01-01T00:00:00Z")
    domain.meet()
    recover_from_fork(a.node, a.store.state.invocation_id, "a peer", a.machine.now)
    sign_in = a.store.entries[kit].atom(a.store.ids[LAST_SIGN_IN])
    assert sign_in.cert_invocation == a.store.state.invocation_id


def test_a_frozen_store_shares_nothing_derived_with_the_one_that_runs_on(domain):
    a, _ = domain.replicas(2)
    made_before = a.store.derived(Epoch)
    frozen = freeze(a.machine)["node"].store
    assert frozen.derived(Epoch) is not made_before
    assert frozen.derived(Epoch).number == made_before.number
    assert frozen.derived(lambda store: store) is frozen
