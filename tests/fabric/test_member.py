"""Real nodes on in-memory links, each with a disk that syncs when the test says."""

from math import inf

from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fabric.memory_net import Net
from ud_proto.directory.attributes import put_values
from ud_proto.directory.birth import create_domain, first_store
from ud_proto.directory.creation import create
from ud_proto.directory.deletion import delete
from ud_proto.directory.node import Node, empty_store
from ud_proto.gip import KeyPair, Member, enrolment
from ud_proto.gip.keys import format_key

seeds = st.integers(0, 2**32)
few = settings(max_examples=10)


class NodeHost:
    def __init__(self, net, name, node, key):
        self.net, self.address, self.node, self.ends = net, name, node, {}
        self.guid = node.store.state.machine_id
        self.stored_keys, self.durable, self.disk_stalled, self._due_s = [key], 0, False, inf
        self.member = Member(node, [key], self._store_keys, net.now)
        self.fabric = self.member.fabric
        net.hosts.append(self)

    def _store_keys(self, keys):
        self.stored_keys = list(keys)

    def poll(self):
        if not self.disk_stalled:
            self.durable = self.node.log_position
        self._due_s = self.member.advance(self.durable, self.net.now)
        return self.fabric.poll_commands(self.net.now)

    @property
    def deadline_s(self):
        syncing = not self.disk_stalled and self.durable < self.node.log_position
        return -inf if syncing else min(self._due_s, self.fabric.deadline_s)

    def writing(self):
        return self.node.transaction(self.net.now)

    def create(self, name):
        with self.writing() as tx:
            return create(tx, tx.store.entries[tx.store.ids["/"]], name, "user").id

    def has(self, guid):
        return self.node.store.alive(guid) is not None

    def keys_of(self, other):
        return self.node.store.entries[other.guid].values(self.node.store.ids["machineKey"])

    def invite(self, name, life_s=60):
        with self.writing() as tx:
            return enrolment.invite(tx, self.fabric.identity.keys[0], name, life_s)


def found(net):
    entropy = net.random.randbytes
    node, key = Node(first_store(entropy), net.now, entropy), KeyPair.generate(entropy)
    public = format_key(key.public)
    create_domain(node, net.now, machine_name="a", addresses=["a"], machine_key=public, bare=True)
    return NodeHost(net, "a", node, key)


def apply(net, ticket, name):
    entropy = net.random.randbytes
    node = Node(empty_store(ticket.domain, ticket.machine, entropy), net.now, entropy)
    host = NodeHost(net, name, node, KeyPair.generate(entropy))
    host.member.join_with(ticket, [name])
    return host


def domain(net, *names):
    a = found(net)
    hosts = [a, *(apply(net, a.invite(name), name) for name in names)]
    net.run(5)
    assert all(host.node.store.state.joined for host in hosts)
    return hosts


@few
@given(seeds)
def test_a_write_flows_through_a_third_node_with_no_time_passing(seed):
    net = Net(seed)
    a, b, c = domain(net, "b", "c")
    net.block(b, c)
    from_b, from_c = b.create("from b"), c.create("from c")
    net.run()
    assert all(host.has(from_b) and host.has(from_c) for host in (a, b, c))


def test_nothing_leaves_a_node_before_it_is_durable():
    net = Net()
    a, b, c = domain(net, "b", "c")
    net.block(a, c)
    a.disk_stalled = b.disk_stalled = True
    user = a.create("user")
    net.run(1)
    assert not b.has(user)
    a.disk_stalled = False
    net.run(1)
    assert b.has(user) and not c.has(user)
    b.disk_stalled = False
    net.run()
    assert c.has(user)


def test_a_joiner_hears_nothing_until_its_key_is_durable():
    net = Net()
    a = found(net)
    ticket = a.invite("b")
    net.run()
    a.disk_stalled = True
    b = apply(net, ticket, "b")
    net.run(1)
    assert a.keys_of(b) and not b.node.store.entries and not a.fabric.peers


@few
@given(seeds)
def test_of_two_that_race_with_one_ticket_exactly_one_joins(seed):
    net = Net(seed)
    a = found(net)
    ticket = a.invite("b")
    rivals = apply(net, ticket, "b"), apply(net, ticket, "c")
    net.run(5)
    loser, winner = sorted(rivals, key=lambda host: host.node.store.state.joined)
    assert a.keys_of(winner) == [format_key(winner.stored_keys[0].public)]
    assert "has been used" in loser.member.applicant.refusal and not loser.node.store.entries


def test_a_ticket_cannot_be_stretched_redirected_moved_or_revived():
    net = Net()
    a, b = domain(net, "b")
    ticket, other, used = a.invite("c", life_s=1), a.invite("d"), a.invite("e")
    e = apply(net, used, "e")
    net.run(2)
    net.kill(e)
    with a.writing() as tx:
        put_values(tx, tx.store.entries[e.guid], "machineKey", [])
    at_b = {"inviter": b.guid, "inviter_key": b.stored_keys[0].public, "addresses": ("b",)}
    net.run(1)
    usns = [host.node.store.state.usn for host in (a, b)]
    for bad in (
        ticket,
        evolve(ticket, expires_us=ticket.expires_us + 10**9),
        evolve(other, machine=b.guid),
        evolve(other, **at_b),
        used,
    ):
        caller = apply(net, bad, "x")
        net.run()
        assert caller.member.applicant.refusal and not caller.node.store.entries
        net.kill(caller)
    assert usns == [host.node.store.state.usn for host in (a, b)]


@few
@given(seeds, st.integers(0, 150))
def test_a_join_that_is_cut_anywhere_finishes_even_after_its_ticket_expires(seed, steps):
    net = Net(seed)
    a = found(net)
    b = apply(net, a.invite("b"), "b")
    while not a.keys_of(b):
        net.step()
    for _ in range(steps // 10):
        net.step()
    net.block(a, b)
    net.run(100)
    net.blocked.clear()
    net.run(40)
    assert b.node.store.state.joined and b.node.store.entries.keys() == a.node.store.entries.keys()


@few
@given(seeds)
def test_deleting_a_machine_cuts_it_off_everywhere_before_it_hears_more(seed):
    net = Net(seed)
    a, b, c = domain(net, "b", "c")
    with a.writing() as tx:
        delete(tx, tx.store.entries[c.guid])
    secret = a.create("secret")
    net.run()
    late = c.create("late")
    net.run(60)
    assert b.has(secret) and not c.has(secret)
    assert not a.has(late) and not b.has(late)


@few
@given(seeds, st.integers(0, 40))
def test_two_machines_can_rotate_at_once_while_writes_flow(seed, steps):
    net = Net(seed)
    hosts = domain(net, "b", "c")
    old = [host.stored_keys[0] for host in hosts]
    written = []
    for host in hosts[:2]:
        with host.writing() as tx:
            host.member.rotation.begin(tx)
        for _ in range(steps):
            net.step()
        written += [each.create(f"{each.address}{host.address}") for each in hosts]
    net.run(10)
    written += [host.create(host.address) for host in hosts]
    net.run()
    for host, key in zip(hosts[:2], old, strict=False):
        [new] = host.stored_keys
        assert new is not key
        assert all(each.keys_of(host) == [format_key(new.public)] for each in hosts)
    assert all(host.has(guid) for host in hosts for guid in written)


def test_a_failed_disk_ends_replication_and_both_ends_say_why():
    net = Net()
    a, b = domain(net, "b")
    a.disk_stalled = True
    lost = a.create("never durable")
    a.node.fail_storage("no space")
    net.run(20)
    assert not b.has(lost) and not a.member.drs.exchanges
    assert "disk" in b.fabric.peers[a.guid].last_error
    assert "disk" in a.fabric.peers[b.guid].last_error


def test_writes_wait_for_a_peer_only_until_it_has_been_heard():
    net = Net()
    _, b = domain(net, "b")
    net.kill(b)
    b = NodeHost(net, "b", Node(b.node.store, net.now, b.node.entropy), b.stored_keys[0])
    assert b.member.is_probing(net.now)
    net.run()
    assert not b.member.is_probing(net.now)


def test_two_rotations_that_cross_leave_the_link_on_keys_that_both_hold():
    for seed in range(20):
        net = Net(seed)
        a, b = domain(net, "b")
        net.block(a, b)
        for host in a, b:
            with host.writing() as tx:
                host.member.rotation.begin(tx)
        net.run(1)
        net.blocked.clear()
        net.run(40)
        written = a.create("afterwards")
        net.run(1)
        assert b.has(written), seed
