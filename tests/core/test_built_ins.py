"""A domain gains the built-ins of a later release, from whichever nodes start with it."""

from itertools import permutations

import pytest

import ud_proto as ud
from tests.core.harness import Directory, refusal
from tests.core.later_release import later_release
from tests.replication.harness import YEAR, Domain
from ud_proto.replication.digest import Digests
from ud_proto.schema.builtin import Attribute
from ud_proto.store.effects import Quarantine
from ud_server.domain import new_domain
from ud_server.storage.boot import boot
from ud_server.storage.memory import MemoryFolder


def reboot(d):
    d.node = ud.boot(ud.checkpoint(d.node, 1), d.now, d.entropy)
    d.api = ud.Api(d.node, admin_token=None)


def has_them(replica):
    return "std-shoesize" in replica.store.schema.attributes_by_name


def check_quiet(*replicas):
    for replica in replicas:
        assert replica.journal() == replica.alarms() == replica.call("GET", "conflicts") == []
        assert not replica.store.schema.quarantined
    assert len({Digests(replica.store).digest() for replica in replicas}) == 1
    born = [{e.id: e.created_us for e in r.store.entries.values()} for r in replicas]
    assert all(times == born[0] for times in born)


def test_a_boot_installs_every_kind_of_row_as_a_birth_would_and_only_once():
    d = Directory()
    user, usn = d.create("/Kit"), d.store.state.usn
    with later_release():
        reboot(d)
        assert d.store.state.usn == usn + 7  # five definitions, and a member of two old ones
        assert d.call("GET", "schema") == Directory().call("GET", "schema")
        d.put(user, "Std-shoeSize", "42")
        d.put(user, "Std-locker", "7")
        d.create("/Tandem", "Std-bicycle", Std_locker="8")
        assert d.get("/Configuration/Schema/Std/bicycle")["system"]
        usn = d.store.state.usn
        reboot(d)
    assert d.store.state.usn == usn


def test_an_earlier_release_takes_nothing_away():
    with later_release():
        d = Directory()
    digest = Digests(d.store).digest()
    reboot(d)
    assert Digests(d.store).digest() == digest


def test_a_daemons_boot_installs_them():
    new_domain(folder := MemoryFolder())
    with later_release():
        assert has_them(boot(folder).node)


def test_a_bare_domain_gets_none():
    d = Directory(bare=True)
    usn = d.store.state.usn
    with later_release():
        reboot(d)
    assert d.store.state.usn == usn and not has_them(d)


@pytest.mark.parametrize("errors_s", [(0, 0, 0), (10 * YEAR, 0, -10 * YEAR), (-60, -YEAR, YEAR)])
def test_nodes_that_install_apart_merge_silently(errors_s):
    domain = Domain()
    replicas = domain.replicas(3)
    with later_release():
        for replica, error_s in zip(replicas, errors_s, strict=True):
            domain.wait(100)
            replica.set_clock(error_s)
            replica.machine.restart()
            replica.set_clock(0)
            assert has_them(replica)
        for pair in permutations(replicas, 2):
            domain.meet(*pair)
        domain.converge()
        check_quiet(*replicas)


def test_two_later_releases_both_add_to_one_facet():
    domain = Domain()
    a, b = domain.replicas(2)
    rows = [Attribute(name, facets=("Std-employee",)) for name in ("Std-one", "Std-two")]
    for replica, known in (a, rows[:1]), (b, rows):
        with later_release(*known):
            replica.machine.restart()
    with later_release(*rows):
        domain.converge()
        a.create("/Kit", Std_one="1", Std_two="2")
        domain.converge()
        check_quiet(a, b)


def test_a_node_that_has_pulled_part_of_them_installs_the_rest():
    for steps in range(1, 10):
        domain = Domain(max_chunk_bytes=1)
        a, b = domain.replicas(2)
        with later_release():
            a.machine.restart()
            link = domain.link(a, b)
            for _ in range(steps):
                link.step(b.machine)
                link.step(a.machine)
            domain.cut(link)
            b.machine.restart()
            b.create("/Tandem", "Std-bicycle", Std_locker="8")
            domain.converge()
            check_quiet(a, b)


def test_a_joiner_installs_once_it_has_joined_and_its_source_hears():
    domain = Domain()
    (a,) = domain.replicas(1)
    with later_release():
        b = domain.newcomer()
        assert b.store.state.usn == 0
        sessions = domain.meet()
        assert has_them(a) and has_them(b)
        assert False not in [session.digests_agree for session in sessions]
        check_quiet(a, b)


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_quarantined_node_installs_once_it_can_write(by_hand):
    domain = Domain()
    a, b = domain.replicas(2)
    with a.node.bookkeeping(a.machine.now) as tx:
        tx.apply(Quarantine("put back"))
    with later_release():
        a.machine.restart()
        assert not has_them(a)
        if by_hand:
            a.call("POST", "quarantine/release")
            assert has_them(a)
        domain.meet()
        assert has_them(a) and has_them(b)


def test_a_rejoin_does_not_list_them_as_unsent_writes():
    domain = Domain()
    a, b = domain.replicas(2)
    with later_release():
        b.machine.restart()
        assert domain.rejoin(b.machine, a.machine) == []
        assert has_them(b)


def test_a_node_carries_built_ins_that_it_does_not_know_and_shows_none_of_their_values():
    """Only the later release can tell which of them are secret, or who may write them."""
    domain = Domain()
    new, old, far = domain.replicas(3)
    with later_release():
        new.machine.restart()
        kit = new.create("/Kit", Std_locker="hush", Std_title="Poet")
        new.create("/Tandem", "Std-bicycle")
    domain.meet(new, old)
    assert old.get("/Tandem")["class"] == "Std-bicycle" and not old.store.schema.quarantined
    for target in f"objects/{kit}", "search?filter=(title=poet)&attributes=*", "changes":
        answer = old.send("GET", target)
        assert answer.status == 200 and kit.encode() in answer.body
        assert b"hush" not in answer.body and b"Std-locker" not in answer.body
    assert b"Kit" not in old.send("GET", "search?filter=(Std-locker=hush)").body
    assert "upgrade this node" in refusal(old.put, kit, "Std-locker", "mine").message
    assert "shoesize" not in old.store.schema.attributes_by_alias
    old.put(kit, "Std-title", "Spy")
    domain.meet(old, far)
    with later_release():
        for replica in old, far:
            replica.machine.restart()
            assert replica.values(kit, "Std-locker") == ["hush"]
        domain.converge()
        check_quiet(new, old, far)


def test_a_built_in_that_cannot_compile_here_leaves_the_others_working():
    with later_release(Attribute("Std-colour", "a later syntax", facets=("Std-account",))):
        d = Directory()
    reboot(d)
    assert [q.name for q in d.store.schema.quarantined.values()] == ["Std-colour"]
    d.create("/Kit", Std_uid="kit")


def test_a_member_that_arrives_before_its_definition_leaves_the_others_working():
    domain = Domain(max_chunk_bytes=1)
    a, b = domain.replicas(2)
    with later_release():  # its new rows come last, after the facet and extension that name them
        a.machine.restart()
    link = domain.link(a, b)
    for step in range(12):
        link.step(b.machine)
        link.step(a.machine)
        b.create(f"/user {step}", Std_uid=f"user{step}", Std_title="Poet")
    assert has_them(b)


def test_an_object_that_took_a_later_built_ins_guid_is_kept():
    domain = Domain()
    a, b = domain.replicas(2)
    a.create_with_guid(guid := a.store.ids["Std-shoeSize"], "Squatter")
    domain.meet()
    with later_release():
        for replica in a, b:
            replica.machine.restart()
        a.create("/Kit", Std_title="Poet", Std_locker="7")
        domain.converge()
        assert b.get(guid)["path"] == "/Squatter" and not has_them(b)
        check_quiet(a, b)


def test_a_value_that_arrives_before_its_built_in_is_not_shown():
    domain = Domain(max_chunk_bytes=1)
    a, b, old = domain.replicas(3)
    kit = a.create("/Kit")
    domain.meet()
    with later_release():
        for replica in a, b:
            replica.machine.restart()
        for replica in a, b:
            replica.put(kit, "Std-locker", f"hush {replica.node.machine_id}")
        # The copy of the definition that wins is taken again, so it comes after the value.
        locker = a.store.ids["Std-locker"]
        loser, winner = sorted((a, b), key=lambda r: r.store.state.invocation_id)
        loser.put(kit, "Std-locker", "hush again")
        domain.meet(loser, winner)
    link, was_early = domain.link(loser, old), False
    for _ in range(40):
        link.step(old.machine)
        link.step(loser.machine)
        was_early |= bool(old.store.entries[kit].values(locker)) and not old.store.alive(locker)
        assert b"hush" not in old.send("GET", f"objects/{kit}").body
    assert was_early and has_them(old)


def test_an_unknown_built_in_is_not_shown_from_the_object_that_it_refers_to():
    with later_release(Attribute("Std-informant", "reference", facets=("Std-employee",))):
        d = Directory()
        kit = d.create("/Kit")
        d.create("/Francis", Std_informant=kit)
        assert d.get(kit)["referencedBy"]
    reboot(d)
    assert d.get(kit)["referencedBy"] == []
