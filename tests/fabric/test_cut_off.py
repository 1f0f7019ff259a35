"""Who stops, who only raises an alarm, and who carries on, on in-memory links."""

import pytest
from hypothesis import given

from tests.fabric.memory_net import Net
from tests.fabric.test_member import NodeHost, apply, domain, few, found, seeds
from ud_proto.api.rendering.fabric import peer_status
from ud_proto.clock import Now
from ud_proto.directory import node as node_module
from ud_proto.directory.attributes import edit_values, put_values
from ud_proto.directory.collection import collect_garbage
from ud_proto.directory.deletion import delete, restore, shred
from ud_proto.directory.node import Node
from ud_proto.directory.values import Value
from ud_proto.errors import BadRequest, NotReady, StorageFailed
from ud_proto.gip import KeyPair, enrolment, inquiry
from ud_proto.gip.retirement import own_enrolment
from ud_proto.gip.succession import Successors, chain_for
from ud_proto.replication import ProtocolError, Session, rollback
from ud_proto.replication.alarms import alarms
from ud_proto.replication.cut_off import release_cut_off
from ud_proto.wal import load_snapshot, snapshot_pieces


def cause(host):
    cut_off = host.node.store.state.cut_off
    return cut_off and cut_off.cause


def raised(host):
    return sorted(alarm.kind for alarm in alarms(host.node.store))


def act(host, operation, guid):
    with host.writing() as tx:
        operation(tx, tx.store.entries[guid])


def image(host):
    return b"".join(snapshot_pieces(host.node.store, 1)), host.stored_keys[0]


def restart(net, host, saved=None):
    snapshot, key = saved or image(host)
    if host in net.hosts:
        net.kill(host)
    node = Node(load_snapshot(snapshot, 1), net.now, host.node.entropy)
    if saved:
        node.mint_invocation(net.now, restored=True)
    return NodeHost(net, host.address, node, key)


def isolate(net, host):
    for other in net.hosts:
        if other is not host:
            net.block(host, other)


def heal(net):
    net.blocked.clear()
    net.run(60)


def rotate(net, host):
    with host.writing() as tx:
        host.member.rotation.begin(tx)
    net.run(5)
    assert not host.member.rotation.under_way


def collect(net, *hosts):
    """Lets the tombstones age, and purges them."""
    net.run(130)
    for host in hosts:
        list(collect_garbage(host.node.store, host.writing))
    net.run()


def short_lived_domain(net, *names):
    hosts = domain(net, *names)
    with hosts[0].writing() as tx:
        for knob, seconds in ("timeUntilShred", "1"), ("maxTimeApart", "120"):
            put_values(tx, tx.store.entries[tx.store.ids["/Configuration"]], knob, [Value(seconds)])
    net.run(1)
    return hosts


def remove_keys(tx, entry):
    put_values(tx, entry, "machineKey", [])


@pytest.mark.parametrize("removal", [enrolment.retire, delete, shred, remove_keys])
@pytest.mark.parametrize("seed", range(3))
def test_a_machine_that_is_taken_out_learns_it_and_remembers_it(removal, seed):
    net = Net(seed)
    a, b, c = domain(net, "b", "c")
    act(a, removal, c.guid)
    net.run(2)
    assert [cause(host) for host in (a, b, c)] == [None, None, "retired"]
    assert raised(c) == ["cut-off"] and not raised(a)
    isolate(net, c)
    c = restart(net, c)
    net.run(30)
    with pytest.raises(NotReady, match="cut off"):
        c.create("lost")


def test_it_learns_it_after_its_tombstone_is_purged():
    net = Net()
    a, b = short_lived_domain(net, "b")
    isolate(net, b)
    act(a, enrolment.retire, b.guid)
    collect(net, a)
    assert b.guid not in a.node.store.entries and not cause(b)
    heal(net)
    assert cause(b) == "retired"


def test_it_learns_it_though_both_ends_have_changed_their_keys():
    net = Net()
    a, b = domain(net, "b")
    isolate(net, b)
    act(a, enrolment.retire, b.guid)
    net.run(1)
    rotate(net, a)
    with b.writing() as tx:
        b.member.rotation.begin(tx)
    net.run(30)
    heal(net)
    assert cause(b) == "retired" and not a.fabric.peers


@few
@given(seeds)
def test_undoing_a_delete_heals_and_a_peer_that_missed_the_undo_stops_nobody(seed):
    net = Net(seed)
    a, b, c = domain(net, "b", "c")
    act(a, delete, c.guid)
    net.run(5)
    assert cause(c)
    net.block(a, b)
    act(a, restore, c.guid)
    net.run(60)
    written = c.create("back")
    net.run(60)
    assert a.has(written) and not cause(c) and not b.has(c.guid)


def test_a_peer_that_never_heard_of_a_machine_does_not_stop_it():
    net = Net()
    a, b = domain(net, "b")
    net.block(a, b)
    c = apply(net, a.invite("c"), "c")
    net.run(60)
    assert not cause(c) and raised(c) == ["peer-refuses"]
    heal(net)
    assert not raised(c)


def test_a_stranger_at_a_peers_address_stops_nobody(monkeypatch):
    net = Net()
    a, b = domain(net, "b")
    snapshot, _ = image(b)
    restart(net, b, (snapshot, KeyPair.generate(net.random.randbytes)))
    asked = []
    monkeypatch.setattr(inquiry, "has_retired", lambda *question: not asked.append(question))
    net.run(90)
    assert asked and not cause(a) and raised(a) == ["peer-refuses"]


@pytest.mark.parametrize("message", [b"", b"\xc1", b"\x95\xa0\x90\x90\x90" + b"\x91" * 8000])
def test_a_malformed_question_costs_only_its_channel(monkeypatch, message):
    net = Net()
    a, b, c = domain(net, "b", "c")
    monkeypatch.setattr(inquiry.msgpack, "encode", lambda _: message)
    act(a, delete, c.guid)
    net.run(5)
    assert "the question is malformed" in [trace.outcome for trace in a.fabric.recent_channels]
    assert a.fabric.peers[b.guid].link and not cause(c)


def test_of_two_that_retire_each_other_only_the_one_that_the_rest_dropped_stops():
    net = Net()
    a, b, c = domain(net, "b", "c")
    isolate(net, b)
    act(a, enrolment.retire, b.guid)
    act(b, enrolment.retire, a.guid)
    net.run(20)
    heal(net)
    assert [cause(host) for host in (a, b, c)] == [None, "retired", None]


def test_the_word_of_a_machine_that_turns_out_to_be_retired_is_void():
    net = Net()
    a, b, c = domain(net, "b", "c")
    isolate(net, a)
    act(a, enrolment.retire, b.guid)
    act(b, enrolment.retire, c.guid)
    net.run(20)
    assert cause(c)
    heal(net)
    assert [cause(host) for host in (a, b, c)] == [None, "retired", None]


def test_a_release_lasts_through_a_restart_and_ends_with_its_cause():
    net = Net()
    a, b = domain(net, "b")
    act(a, delete, b.guid)
    net.run(5)
    with b.node.bookkeeping(net.now) as tx:
        release_cut_off(tx, "the admin")
    b = restart(net, b)
    net.run(60)
    written = b.create("while released")
    assert raised(b) == ["cut-off"]
    act(a, restore, b.guid)
    net.run(60)
    assert a.has(written) and not raised(b)
    act(a, delete, b.guid)
    net.run(60)
    with pytest.raises(NotReady):
        b.create("again")


def test_a_released_node_that_retires_the_others_stands_alone():
    net = Net()
    a, b = domain(net, "b")
    act(a, delete, b.guid)
    net.run(5)
    with b.node.bookkeeping(net.now) as tx:
        release_cut_off(tx, "the admin")
    act(b, enrolment.retire, a.guid)
    net.run(60)
    assert not raised(a) and not raised(b)


@pytest.mark.parametrize("removal", [delete, shred, remove_keys])
def test_a_node_cannot_take_itself_out(removal):
    net = Net()
    a, b = domain(net, "b")
    with pytest.raises(BadRequest, match="this node itself"):
        act(a, removal, a.guid)
    written = a.create("still linked")
    net.run(1)
    assert b.has(written)


def test_restoring_an_invited_machine_revives_no_ticket():
    net = Net()
    a = found(net)
    ticket = a.invite("b")
    act(a, enrolment.retire, ticket.machine)
    act(a, restore, ticket.machine)
    refused = apply(net, ticket, "x")
    net.run(1)
    assert "withdrawn" in refused.member.applicant.refusal
    net.kill(refused)
    b = apply(net, a.invite("b"), "b")
    net.run(5)
    assert b.node.store.state.joined


def test_the_node_that_missed_a_purged_deletion_stops():
    net = Net()
    a, b, c = short_lived_domain(net, "b", "c")
    doomed = a.create("doomed")
    net.run(1)
    isolate(net, c)
    act(a, delete, doomed)
    collect(net, a, b)
    heal(net)
    assert [cause(host) for host in (a, b, c)] == [None, None, "must-rejoin"]
    assert raised(a) == ["sync-refused"]
    assert ": c has missed deletions that this node has purged" in alarms(a.node.store)[0].detail
    shown = peer_status(a.member, a.fabric.peers[c.guid], lambda link: None).replication.refusal
    assert shown.startswith("machine c has missed deletions that machine a has purged")
    isolate(net, c)
    c = restart(net, c)
    net.run(30)
    assert cause(c) == "must-rejoin"


def test_it_starts_again_once_a_third_node_gives_it_the_tombstone():
    net = Net()
    a, b, c = short_lived_domain(net, "b", "c")
    doomed = a.create("doomed")
    net.run(1)
    isolate(net, c)
    act(a, delete, doomed)
    collect(net, a)
    net.blocked.clear()
    net.block(b, c)
    net.run(60)
    assert cause(c) == "must-rejoin"
    heal(net)
    assert not raised(c) and not c.has(doomed)


@pytest.mark.parametrize("both_purged", [False, True])
def test_a_stale_node_that_purged_a_deletion_of_its_own_stops_no_other(both_purged):
    net = Net()
    a, b, c = short_lived_domain(net, "b", "c")
    one, other = a.create("one"), a.create("other")
    net.run(1)
    isolate(net, c)
    act(c, delete, one)
    if both_purged:
        act(a, delete, other)
    collect(net, a, b, c)
    heal(net)
    assert not cause(a) and not cause(b)
    assert raised(a) == raised(b) == ["sync-refused"] and "sync-refused" in raised(c)
    assert cause(c) == ("must-rejoin" if both_purged else None)


def test_two_halves_that_each_missed_the_others_deletions_both_carry_on():
    net = Net()
    a, b = short_lived_domain(net, "b")
    one, other = a.create("one"), a.create("other")
    net.run(1)
    net.block(a, b)
    act(a, delete, one), act(b, delete, other)
    collect(net, a, b)
    heal(net)
    assert raised(a) == raised(b) == ["sync-refused"]


def test_a_partition_keeps_serving_and_is_an_alarm_once_it_has_lasted():
    net = Net()
    a, b = domain(net, "b")
    net.block(a, b)
    parted_us = net.now.wall_us
    net.run(500)
    assert not raised(a)
    net.run(200)
    assert raised(a) == raised(b) == ["peer-unreachable"]
    assert abs(a.member.watchdog.last_seen_us(b.guid) - parted_us) < 20e6
    a = restart(net, a)
    net.run(100)
    assert raised(a) == ["peer-unreachable"] and a.member.watchdog.last_seen_us(b.guid)
    written = a.create("meanwhile")
    heal(net)
    assert b.has(written) and not raised(a) and not raised(b)


def test_a_node_that_was_itself_down_raises_nothing_while_it_dials():
    net = Net()
    a, b = domain(net, "b")
    net.kill(b)
    net.now = Now(net.now.wall_us + 86_400 * 10**6, net.now.monotonic_us)
    net.block(a, b)
    b = restart(net, b)
    net.run(20)
    assert not raised(b)


def test_a_pull_that_keeps_failing_is_an_alarm_at_both_ends(monkeypatch):
    net = Net()
    a, b = domain(net, "b")
    handle_chunk = Session._handle_chunk

    def choke(session, peer, chunk, now):
        if chunk.records:
            raise ProtocolError("too large")
        handle_chunk(session, peer, chunk, now)

    with monkeypatch.context() as patch:
        patch.setattr(Session, "_handle_chunk", choke)
        written = a.create("indigestible")
        net.run(60)
        assert raised(a) == raised(b) == ["pull-failing"]
        assert "too large" in alarms(a.node.store)[0].detail
    net.run(60)
    assert b.has(written) and not raised(a) and not raised(b)


@pytest.mark.parametrize("dialler", ["restored", "rotated"])
@pytest.mark.parametrize("rotations", [1, 3])
def test_a_restored_node_finds_a_peer_that_has_rotated_its_key(dialler, rotations):
    net = Net()
    a, b = domain(net, "b")
    saved = image(b)
    for number in range(rotations):
        rotate(net, a)
        for filler in range(3):  # so that the old key's removal and the new key are chunks apart
            user = a.create(f"user {number} {filler}")
            with a.writing() as tx:
                put_values(tx, tx.store.entries[user], "description", [Value("x" * 200_000)])
    net.run(1)
    b = restart(net, b, saved)
    (b if dialler == "restored" else a).address = "not where it is advertised"
    written = b.create("after the restore")
    net.run(90)
    assert a.has(written) and b.has(user) and not raised(a) and not raised(b)
    assert b.fabric.peers[a.guid].machine.keys == (a.stored_keys[0].public,)


def test_an_endorsement_counts_only_whole_and_from_a_key_that_is_still_listed():
    net = Net()
    a, b, c = domain(net, "b", "c")
    stale, listed = load_snapshot(image(b)[0], 1), [b.fabric.peers[a.guid].machine]
    rotate(net, a)
    [step] = chain_for(a.node.store, a.stored_keys[0].public, b.stored_keys[0].public)
    other = KeyPair.generate(net.random.randbytes).public
    redirected = type(step)(step.old_key, other, step.reader, step.tag)
    current = [b.fabric.peers[a.guid].machine]
    assert Successors().learn(stale, listed, b.stored_keys[0], [step]) == a.guid
    assert not Successors().learn(stale, listed, b.stored_keys[0], [redirected])
    assert not Successors().learn(stale, listed, c.stored_keys[0], [step])
    assert not Successors().learn(b.node.store, current, b.stored_keys[0], [step])


def fail_disk(net, host):
    durable = load_snapshot(image(host)[0], 1)
    host.disk_stalled = True
    refused = host.create("refused")
    host.node.await_storage("no space", durable, net.now)
    return refused


@few
@given(seeds)
def test_a_node_whose_disk_failed_still_pulls_and_claims_nothing_that_a_crash_loses(seed):
    net = Net(seed)
    a, b, c = domain(net, "b", "c")
    saved = image(b)
    refused = fail_disk(net, b)
    written = a.create("meanwhile")
    act(a, enrolment.retire, c.guid)
    net.run(10)
    assert b.has(written) and list(b.fabric.peers) == [a.guid] and not a.has(refused)
    assert raised(a) == ["pull-failing"]
    with pytest.raises(StorageFailed):
        b.create("local")
    net.kill(b)
    b = NodeHost(net, "b", Node(load_snapshot(saved[0], 1), net.now, b.node.entropy), saved[1])
    net.run(60)
    assert b.has(written) and not raised(a) and not raised(b)


def test_a_backlog_that_outgrows_its_bound_cuts_the_node_off_until_it_is_written(monkeypatch):
    monkeypatch.setattr(node_module, "MAX_BACKLOG_BYTES", 2000)
    net = Net()
    a, b = domain(net, "b")
    fail_disk(net, b)
    for number in range(20):
        last = a.create(f"user {number}")
        net.run(1)
    assert cause(b) == "storage" and not b.has(last)
    b.node.resume_storage()
    b.disk_stalled = False
    net.run(60)
    assert b.has(last) and not raised(b) and not raised(a)


def test_a_machine_learns_of_its_retirement_after_the_run_that_invited_it_is_forgotten():
    net = Net()
    [a] = short_lived_domain(net)
    a = restart(net, a)
    inviting = a.node.store.state.invocation_id
    b = apply(net, a.invite("b"), "b")
    net.run(5)
    isolate(net, b)
    a = restart(net, a)
    act(a, enrolment.retire, b.guid)
    collect(net, a)
    a.create("later")
    a = restart(net, a)
    collect(net, a)
    assert inviting not in a.node.store.state.vector() and not cause(b)
    a = restart(net, a)
    heal(net)
    assert cause(b) == "retired"


def test_it_learns_of_it_though_the_run_that_invited_it_has_forked():
    net = Net()
    a, b = domain(net, "b")
    forked = a.node.store.state.invocation_id
    a.node.mint_invocation(net.now)
    with a.node.bookkeeping(net.now) as tx:
        rollback.salvage(tx, forked)
    net.run(5)
    assert b.node.store.state.forked == [forked] and not cause(b)
    isolate(net, b)
    act(a, enrolment.retire, b.guid)
    net.run(20)
    heal(net)
    assert cause(b) == "retired"


def test_a_verdict_that_arrives_after_the_peer_has_accepted_it_again_does_not_last():
    net = Net()
    a, b = domain(net, "b")
    net.run(5)
    enrolled = own_enrolment(b.node.store, [key.public for key in b.fabric.identity.keys])
    b.member.watchdog.handle_retired(a.guid, enrolled)
    net.run()
    assert cause(b) == "retired"
    net.run(5)
    assert cause(b) is None


@pytest.mark.parametrize("removal", [enrolment.retire, delete, shred, remove_keys])
def test_it_learns_of_it_though_it_never_heard_that_the_inviting_run_forked(removal):
    net = Net()
    a, b = domain(net, "b")
    isolate(net, b)
    act(a, removal, b.guid)
    forked = a.node.store.state.invocation_id
    a.node.mint_invocation(net.now)
    with a.node.bookkeeping(net.now) as tx:
        rollback.salvage(tx, forked)
    net.run(40)
    heal(net)
    assert cause(b) == "retired" and not b.node.store.state.forked


@pytest.mark.parametrize("added_elsewhere", [False, True])
def test_a_node_cannot_keep_only_a_key_that_it_does_not_hold(added_elsewhere):
    net = Net()
    a, b = domain(net, "b")
    [real], junk = a.node.store.entries[a.guid].values(a.node.store.ids["machineKey"]), "ab" * 32

    def edit(host, **change):
        act(host, lambda tx, entry: edit_values(tx, entry, "machineKey", **change), a.guid)

    edit(b if added_elsewhere else a, add=[Value(f"x25519:{junk}")])
    net.run(1)
    with pytest.raises(BadRequest, match="needs its key"):
        edit(a, remove=[real])
    edit(a, remove=[f"x25519:{junk}"])
    rotate(net, a)
    assert not cause(a)
