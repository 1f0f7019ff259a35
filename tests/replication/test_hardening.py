"""What was taken away stays away when one node hardens a tombstone and another restores it."""

import pytest

from tests.accounts.company import SSH_KEY
from tests.core.harness import DAY
from tests.replication.test_revocations import DISABLED, ENDS, SSH, alarms, until, year
from ud_proto.schema.standard import LOCAL_MEMBER

PASSWORD = "Std-password"
LAPTOP_KEY = f"{SSH_KEY} Kit.Marlowe@laptop"


def hashed(letter):
    return "{SHA}" + letter * 26 + "A="


def cast(domain, count):
    nodes = domain.replicas(count)
    kit, team = nodes[0].create("/kit", surname="Erasable"), nodes[0].create("/team", "group")
    nodes[0].put(kit, SSH, SSH_KEY)
    nodes[0].put(kit, PASSWORD, hashed("B"))
    nodes[0].put(team, "member", kit)
    domain.meet()
    return *nodes, kit, team


def held(node, guid, attribute):
    atoms = node.store.entries[guid].slots(node.store.ids[attribute]).values()
    return [(atom.value, atom.meta) for atom in atoms if atom.value is not None]


def set_to(node, guid, attribute, *values):
    values = [each if isinstance(each, dict) else {"value": each} for each in values]
    node.call("PUT", f"objects/{guid}/attributes/{attribute}", {"values": values})


def harden(domain, *nodes):
    domain.wait(31 * DAY)
    for node in nodes:
        node.gc()


@pytest.mark.parametrize("by_way_of_a_relay", [False, True])
@pytest.mark.parametrize("what", ["key", "disable", "end date", "member", "expiry"])
def test_a_node_that_hears_late_restores_no_access(domain, what, by_way_of_a_relay):
    a, late, other, kit, team = cast(domain, 3)
    guid, attribute, *values = {
        "key": (kit, SSH),
        "disable": (kit, DISABLED, "true"),
        "end date": (kit, ENDS, year(2140)),
        "member": (team, "member"),
        "expiry": (team, "member", until(kit, 2140)),
    }[what]
    revoker = other if by_way_of_a_relay else a
    set_to(revoker, guid, attribute, *values)
    limited = held(revoker, guid, attribute)
    assert limited != held(late, guid, attribute)
    a.delete(guid)
    harden(domain, a)
    domain.meet(a, other)
    domain.meet(a, late)
    late.restore(guid)
    assert held(late, guid, attribute) == limited
    harden(domain, other)
    domain.converge()
    assert held(a, guid, attribute) == limited and not alarms(a, late, other)


@pytest.mark.parametrize("someone_still_has_it", [False, True])
def test_a_reset_is_erased_and_still_beats_the_old_password(domain, someone_still_has_it):
    a, late, other, kit, _ = cast(domain, 3)
    a.put(kit, PASSWORD, hashed("C"))
    if someone_still_has_it:
        domain.meet(a, other)
    a.delete(kit)
    harden(domain, a)
    a.machine.pay_erasure_debt()
    assert not any(text in a.machine.disk for text in (hashed("C"), "Erasable", SSH_KEY))
    assert a.get(kit)["attributes"] == []
    domain.meet(a, late)
    late.restore(kit)
    assert held(late, kit, PASSWORD) == []
    domain.converge()
    assert held(late, kit, PASSWORD) == [(hashed("C"), None)] * someone_still_has_it


@pytest.mark.parametrize(
    "attribute, revoked, given", [(DISABLED, "true", "false"), (PASSWORD, hashed("C"), hashed("D"))]
)
def test_a_revocation_that_loses_on_a_hardened_tombstone_is_an_alarm(
    domain, attribute, revoked, given
):
    a, b, kit, _ = cast(domain, 2)
    a.put(kit, attribute, revoked)
    a.delete(kit)
    b.put(kit, attribute, revoked), b.put(kit, attribute, given)
    harden(domain, a)
    domain.converge()
    assert alarms(a, b) & {"revocation-discarded", "removal-discarded"}


def test_a_tombstone_hardens_once_and_a_shred_or_a_purge_takes_the_rest(domain):
    a, _, kit, team = cast(domain, 2)
    set_to(a, kit, SSH), a.put(kit, DISABLED, "true"), set_to(a, team, "member")
    a.delete(kit), a.delete(team)
    harden(domain, a)
    erasures = a.store.erasures
    a.gc()
    assert a.store.erasures == erasures and held(a, kit, DISABLED)
    a.shred(team)
    assert all(atom.is_structural for atom in a.store.entries[team].atoms())
    domain.wait(180 * DAY), a.gc(), a.machine.pay_erasure_debt()
    assert SSH_KEY not in a.machine.disk


def test_an_account_that_returns_after_its_purge_is_an_alarm(domain):
    a, b, kit, _ = cast(domain, 2)
    lab = a.create("/Lab", "organizationalUnit")
    a.delete(kit), a.delete(lab)
    domain.wait(170 * DAY)
    domain.meet()
    b.restore(kit), b.restore(lab)
    domain.wait(11 * DAY)
    a.gc()
    domain.converge()
    assert a.alarms() == ["restored-after-purge"] and a.id("/kit") == kit


@pytest.mark.parametrize("given_back", [False, True])
@pytest.mark.parametrize("attribute, text", [(SSH, LAPTOP_KEY), (LOCAL_MEMBER, "kit.marlowe")])
def test_no_text_of_a_removed_value_outlasts_hardening(domain, attribute, text, given_back):
    a, relay, kit, team = cast(domain, 2)
    guid = kit if attribute == SSH else team
    for node in a, relay:
        set_to(node, guid, attribute, text), set_to(node, guid, attribute)
    if given_back:
        set_to(relay, guid, attribute, text)
    a.delete(guid)
    harden(domain, a)
    domain.meet()  # so that more arrives at a tombstone that has hardened
    harden(domain, relay)
    for node in a, relay:
        node.machine.pay_erasure_debt()
        assert text not in node.machine.disk


def test_a_removal_that_is_left_as_a_digest_beats_a_value_that_comes_later(domain):
    a, late, other, kit, _ = cast(domain, 3)
    set_to(other, kit, SSH, SSH_KEY, LAPTOP_KEY)
    domain.meet(a, other)
    set_to(a, kit, SSH, SSH_KEY), a.delete(kit)
    harden(domain, a)
    domain.meet(a, late)
    late.restore(kit)
    domain.meet(late, other)
    domain.converge()
    assert held(other, kit, SSH) == [(SSH_KEY, None)] and not alarms(a, late, other)


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
def test_a_value_can_be_given_again_where_only_its_digest_is_left(domain, method):
    a, late, other, kit, _ = cast(domain, 3)
    set_to(a, kit, SSH, LAPTOP_KEY), set_to(a, kit, SSH), a.delete(kit)
    harden(domain, a)
    domain.meet(a, late)
    late.restore(kit)
    domain.converge()
    body = {"values" if method == "PUT" else "add": [{"value": LAPTOP_KEY}]}
    other.call(method, f"objects/{kit}/attributes/{SSH}", body)
    domain.converge()
    assert held(a, kit, SSH) == [(LAPTOP_KEY, None)] and not alarms(a, late, other)


def test_a_grant_that_returns_after_its_purge_is_an_alarm(domain):
    a, b, kit, _ = cast(domain, 2)
    lab = a.create("/Lab", "organizationalUnit")
    a.put(lab, "Std-admins", kit), a.delete(lab)
    restore_elsewhere_and_purge(domain, a, b, lab)
    domain.converge()
    assert a.alarms() == ["restored-after-purge"]


def test_a_return_is_noticed_after_its_writer_has_left_the_vector(domain):
    a, b, *_ = cast(domain, 2)
    a.machine.restart()
    ola, writer = a.create("/ola"), a.store.state.invocation_id
    a.machine.restart()
    a.delete(ola)
    restore_elsewhere_and_purge(domain, a, b, ola)
    assert writer not in a.store.state.vector()
    domain.converge()
    assert a.alarms() == ["restored-after-purge"]


def restore_elsewhere_and_purge(domain, purger, restorer, guid):
    domain.wait(170 * DAY)
    domain.meet()
    restorer.restore(guid)
    domain.wait(11 * DAY)
    purger.create("/busy"), purger.machine.restart(), purger.create("/busier"), purger.gc()
    assert guid not in purger.store.entries
