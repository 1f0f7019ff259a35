from itertools import combinations, pairwise

from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fabric.memory_net import Net, guid
from ud_proto.gip.commands import Close
from ud_proto.gip.keys import KeyPair

seeds = st.integers(0, 2**32)
few = settings(max_examples=25)


def assert_one_link_each(hosts):
    for a, b in combinations(hosts, 2):
        assert {a.peer(b).state, b.peer(a).state} == {"connected", "viaInbound"}
        assert a.ends[a.peer(b).link.id].other.link == b.peer(a).link.id
    for host in hosts:
        assert len(host.fabric.links) == len(hosts) - 1


@few
@given(seeds)
def test_when_both_dial_the_lower_guids_dial_stays(seed):
    net = Net(seed)
    low, high = net.domain(2)
    net.run()
    assert (low.peer(high).state, high.peer(low).state) == ("connected", "viaInbound")
    net.run(60)
    assert_one_link_each([low, high])
    assert len(net.dials) == 2


@few
@given(seeds, st.lists(st.tuples(st.sampled_from("brhw"), st.permutations(range(3))), max_size=8))
def test_partitions_and_restarts_end_with_one_link_for_each_pair(seed, faults):
    net = Net(seed)
    hosts = net.domain(3)
    for fault, (i, j, _) in faults:
        if fault == "b":
            net.block(hosts[i], hosts[j])
        elif fault == "h":
            net.blocked.clear()
        elif fault == "w":
            net.run(net.random.uniform(0, 40))
        else:
            net.kill(hosts[i])
            hosts[i] = net.add(i + 1, keys=hosts[i].fabric.identity.keys)
            hosts[i].knows(*(host.machine for host in hosts))
        for _ in range(net.random.randrange(30)):
            net.step()
    net.blocked.clear()
    net.run(80)
    assert_one_link_each(hosts)


def test_a_restarted_machine_does_not_wait_for_its_old_link_to_time_out():
    net = Net()
    low, high = net.domain(2)
    net.run(1)
    net.kill(high)
    high = net.add(2, keys=high.fabric.identity.keys)
    high.knows(low.machine)
    net.run()
    assert_one_link_each([low, high])
    assert not low.peer(high).cloned


def test_two_running_copies_of_one_machine_are_named():
    net = Net()
    a, b = net.domain(2)
    net.add(2, keys=b.fabric.identity.keys, addresses=()).knows(a.machine)
    events = []
    a.fabric.observer = events.append
    net.run(10)
    assert a.peer(b).cloned
    assert [event.name for event in events if event.kind == "cloned"] == ["Dc2"]
    net.kill(b)
    net.run(150)
    assert not a.peer(b).cloned


def test_every_address_is_tried_without_waiting_for_a_dead_one():
    net = Net()
    a, b = net.add(1, addresses=()), net.add(2, addresses=("dead", "gone", "host2"))
    a.knows(b.machine)
    b.knows(a.machine)
    assert b.peer(a).state == "idle"
    net.run(0.6)
    assert [address for *_, address in net.dials] == ["dead", "gone", "host2"]
    assert_one_link_each([a, b])
    delivery = b.send(a, "to one that can only dial out")
    net.run()
    assert delivery.record.outcome == "delivered"


@few
@given(seeds)
def test_backoff_doubles_with_jitter_up_to_a_ceiling_and_redial_clears_it(seed):
    net = Net(seed)
    a, b = net.domain(2)
    net.kill(b)
    net.run(300)
    timing = a.fabric.timing
    waits = [later[0] - earlier[0] - timing.dial_s for earlier, later in pairwise(net.dials)]
    assert len(waits) > 10 and len(set(waits[-3:])) == 3
    for failures, wait in enumerate(waits):
        full = min(timing.backoff_max_s, timing.backoff_first_s * 2**failures)
        assert full / 2 - 1e-4 <= wait <= full + 1e-4
    net.hosts.append(b)
    b.knows(evolve(a.machine, addresses=()))
    a.fabric.redial(b.guid)
    net.run()
    assert a.peer(b).state == "connected"


def test_unknown_and_foreign_keys_are_refused_with_the_reason():
    net = Net()
    [a] = net.domain(1)
    stranger, foreigner = net.add(2), net.add(3, domain=guid(77))
    a.knows(evolve(foreigner.machine, addresses=()))
    for caller in (stranger, foreigner):
        caller.knows(a.machine)
    net.run()
    assert "key is not in" in stranger.peer(a).last_error
    assert "another domain" in foreigner.peer(a).last_error
    assert not a.fabric.links


def test_removing_a_machine_ends_its_link_at_once():
    net = Net()
    a, b = net.domain(2)
    net.run()
    a.knows(evolve(b.machine, keys=()))
    assert [type(command) for command in a.fabric.poll_commands(net.now)] == [Close]
    assert not a.fabric.peers and not a.fabric.links


def test_replacing_a_key_cuts_off_whoever_holds_the_old_one():
    net = Net()
    a, b = net.domain(2)
    net.run()
    a.knows(evolve(b.machine, keys=(KeyPair(b"n" * 32).public,)))
    delivery = b.send(a, "still here?")
    net.run(30)
    assert delivery.record.outcome == "failed"
    assert a.peer(b).link is None and not a.received()


def test_a_key_that_is_no_curve_point_is_a_failed_dial():
    net = Net()
    a, b = net.add(1), net.add(2)
    a.knows(evolve(b.machine, keys=(bytes(32),)))
    net.run()
    assert "not usable" in a.peer(b).last_error


@few
@given(seeds, st.integers(0, 1))
def test_a_rotation_keeps_the_same_link_throughout(seed, who):
    net = Net(seed)
    hosts = net.domain(2)
    a, b = hosts[who], hosts[1 - who]
    net.run(1)
    link, new = a.peer(b).link, KeyPair.generate(net.random.randbytes)
    a.fabric.set_keys([new, *a.fabric.identity.keys], net.now)
    net.run(2)
    assert a.peer(b).known_key != new.public
    b.knows(a.machine)
    net.run(30)
    assert a.peer(b).known_key == new.public
    a.fabric.set_keys([new], net.now)
    b.knows(a.machine)
    delivery = b.send(a, "after")
    net.run(1)
    assert delivery.record.outcome == "delivered"
    assert a.peer(b).link is link


def test_a_peer_that_missed_a_rotation_still_connects():
    net = Net()
    a, b = net.domain(2)
    a.fabric.set_keys([KeyPair(b"n" * 32), *a.fabric.identity.keys], net.now)
    b.knows(evolve(b.peer(a).machine, addresses=()))
    net.run()
    assert_one_link_each([a, b])


def test_links_that_never_identify_are_capped_and_time_out():
    net = Net()
    [a] = net.domain(1)
    for number in range(500):
        a.fabric.handle_accepted(f"caller{number}", net.now)
    assert len(a.fabric.links) == a.fabric.timing.max_unidentified_links
    net.run(a.fabric.timing.identify_s)
    assert not a.fabric.links


def test_an_unidentified_link_is_closed_for_garbage_or_too_many_streams():
    net = Net()
    [a] = net.domain(1)
    garbage, many, one_way = (a.fabric.handle_accepted("caller", net.now) for _ in range(3))
    a.fabric.handle_data(garbage, 0, b"GET / HTTP/1.1", False, net.now)
    a.fabric.handle_data(one_way, 2, b"\x01", False, net.now)
    for stream in range(0, 400, 4):
        a.fabric.handle_data(many, stream, b"\x01", False, net.now)
    assert not a.fabric.links
