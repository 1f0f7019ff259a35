"""Shreds, ageing and purging, on nodes that do not see them at the same moment."""

import json

import pytest

from tests.core.harness import DAY, SCHEMA, refusal
from tests.replication.harness import YEAR
from ud_proto.testing.checks import check_converged

CHOSEN = "00000001-0000-4000-8000-000000000000"


def test_shred_against_a_new_reference(domain):
    a, b, c = domain.replicas(3)
    u = a.create("/Covert Name", displayName="covert value")
    group, report = a.create("/g", "group"), a.create("/report")
    domain.meet()
    a.shred(u)
    b.edit(group, "member", add=[u])
    b.put(report, "Std-manager", u)
    b.put(u, "displayName", "covert edit")
    c.put(u, "displayName", "covert rival")
    domain.meet(b, c)
    assert "covert edit" in b.journal()[0]
    domain.converge()
    for node in (a, b, c):
        assert node.get(u)["stage"] == "shredded"
        assert node.get(u)["referencedBy"] == node.get(group)["attributes"] == []
        assert node.call("GET", "node")["erasureDebt"]
        node.machine.pay_erasure_debt()
        assert "covert" not in node.machine.disk
        assert "Covert" not in node.machine.disk
        assert group not in json.dumps(node.call("GET", "journal"))
    assert any(node.journal("edit-of-erased") for node in (a, b, c))


def test_a_shred_beats_a_later_restore(domain):
    a, b = domain.replicas(2)
    u = a.create("/u", surname="Gone")
    a.delete(u)
    domain.meet()
    a.shred(u)
    b.restore(u)
    b.delete(u)
    b.restore(u)
    domain.converge()
    assert (b.get(u)["stage"], b.get(u)["attributes"]) == ("shredded", [])


def test_shredding_a_definition_destroys_values_written_meanwhile(domain):
    a, b = domain.replicas(2)
    a.create(f"{SCHEMA}/Acme", "schemaNamespace")
    tint = a.define("Acme/tint")
    facet = a.create(f"{SCHEMA}/Acme/tinted", "facetDefinition", attributes=tint)
    domain.meet()
    a.shred(f"{SCHEMA}/Acme")
    b.create("/u", attachedFacets=facet, Acme_tint="ultramarine")
    domain.converge()
    for node in (a, b):
        assert node.get("/u")["attributes"] == []
        node.machine.pay_erasure_debt()
        assert "ultramarine" not in node.machine.disk


def test_lingering_objects(domain):
    a, b = domain.replicas(2)
    u = a.create("/u")
    domain.meet()
    b.machine.stop()
    a.delete(u)
    domain.wait(181 * DAY)
    a.gc()
    b.machine.boot()
    b.put(u, "displayName", "edited too late")
    b.put(b.create("/unsent"), "Std-password", "{SHA}" + "B" * 26 + "A=")
    a.create("/new")
    at_a, at_b = domain.meet()
    assert (at_a.refusal.code, at_b.refusal.code) == ("peer-must-rejoin", "must-rejoin")
    for node in (a, b):
        assert "maxTimeApart" in node.journal("sync-refused")[0]
    assert "unsent" not in a.children()
    assert "new" not in b.children()
    saved = domain.rejoin(b.machine, a.machine)
    assert [(item["path"], item["attribute"]) for item in saved] == [
        ("/u", "displayName"),
        ("/unsent", "existence"),
        ("/unsent", "placement"),
        ("/unsent", "Std-password"),
    ]
    assert (saved[0]["value"], saved[-1]["value"]) == ("edited too late", None)
    domain.converge()
    assert refusal(b.get, u).code == "no-such-object"


def test_a_node_that_joined_after_a_purge_refuses_the_stale_one_too(domain):
    a, b = domain.replicas(2)
    u = a.create("/u")
    domain.meet()
    a.delete(u)
    domain.wait(181 * DAY)
    a.gc()
    c = domain.newcomer()
    domain.meet(a, c)
    assert domain.meet(b, c)[0].refusal.code == "must-rejoin"


def test_a_refusal_ends_when_a_third_node_still_has_the_tombstone(domain):
    a, b, c = domain.replicas(3)
    u = a.create("/u")
    domain.meet()
    a.delete(u)
    domain.meet(a, c)
    domain.wait(181 * DAY)
    a.gc()
    a.create("/new")
    link = domain.link(a, b)
    domain.settle()
    assert link.ends[b.machine].session.refusal
    domain.meet(b, c)
    b.create("/from b")
    domain.settle()
    assert link.ends[b.machine].session.refusal is None
    assert a.children() == b.children()


def test_a_rejoin_file_lists_deletions_that_were_purged_unsent(domain):
    a, b = domain.replicas(2)
    u, v = a.create("/u"), a.create("/v", email="old@x")
    domain.meet()
    b.delete(u)
    b.put(v, "email", [])
    domain.wait(181 * DAY)
    b.gc()
    saved = domain.rejoin(b.machine, a.machine)
    assert [(item["path"], item["attribute"], item["removed"]) for item in saved] == [
        ("/u", "existence", True),
        ("/v", "email", True),
    ]


def test_idle_node(domain):
    a, b, retired = domain.replicas(3)
    retired.machine.stop()
    domain.machines.remove(retired.machine)
    for month in range(13):
        a.delete(a.create(f"/u{month}"))
        domain.meet()
        domain.wait(30 * DAY)
        a.gc()
        b.gc()
    assert len(a.call("GET", "morgue")) < 8
    b.create("/at last")
    domain.converge()
    assert "at last" in a.children()


@pytest.mark.parametrize("hardens_before_it_hears", [False, True])
def test_restore_against_hardening(domain, hardens_before_it_hears):
    a, b, c = domain.replicas(3)
    u = a.create("/u", surname="Original")
    domain.meet()
    c.put(u, "displayName", "from C")
    a.delete(u)
    domain.meet(a, b)
    domain.meet(a, c)
    domain.wait(29 * DAY)
    b.restore(u)
    domain.wait(2 * DAY)
    a.gc()
    assert a.get(u)["attributes"] == []
    if hardens_before_it_hears:
        # C's edit reaches B, and then C erases it without having heard of the restore.
        link = domain.link(b, c)
        for sender in (b, c, c):
            link.step(sender.machine)
        domain.cut(link)
        c.gc()
        assert c.get(u)["attributes"] == []
    domain.converge()
    assert a.id("/u") == u
    assert (a.values(u, "surname"), a.values(u, "displayName")) == (["Original"], ["from C"])


def test_a_late_edit_does_not_soften_a_hardened_tombstone(domain):
    a, b = domain.replicas(2)
    u = a.create("/u")
    domain.meet()
    a.delete(u)
    b.move(u, "late name")
    b.put(u, "surname", "late value")
    domain.wait(31 * DAY)
    a.gc()
    domain.converge()
    assert (a.get(u)["stage"], a.get(u)["name"], a.get(u)["attributes"]) == ("shredded", "", [])
    assert "late" not in a.machine.disk


def test_forgotten_absence(domain):
    a, b = domain.replicas(2)
    u = a.create("/u")
    for values in ("x@x", [], "X@x", "x@x", []):
        a.put(u, "email", values)
    domain.meet()
    domain.wait(181 * DAY)
    a.gc()
    assert "absent" not in a.attribute(u, "email")
    assert b.attribute(u, "email")["absent"][0]["stamp"]["version"] == 5
    c = domain.newcomer()
    domain.meet(a, c)
    c.put(u, "email", "x@x")  # it never held the absence, and has the floor from A
    domain.converge()
    assert b.values(u, "email") == ["x@x"]


def test_a_guid_used_again_beats_the_tombstone_that_a_peer_still_holds(domain):
    a, b = domain.replicas(2)
    a.create_with_guid(CHOSEN, "first life")
    a.delete(CHOSEN)
    domain.meet()
    domain.wait(31 * DAY)
    b.gc()
    domain.wait(150 * DAY)
    a.gc()
    a.create_with_guid(CHOSEN, "second life")
    domain.converge()
    assert b.id("/second life") == CHOSEN


def test_a_guid_used_again_loses_to_the_latch_that_a_peer_still_holds(domain):
    a, _ = domain.replicas(2)
    a.create_with_guid(CHOSEN, "first life")
    a.shred(CHOSEN)
    domain.meet()
    domain.wait(181 * DAY)
    a.gc()
    a.create_with_guid(CHOSEN, "second life")
    domain.converge()
    assert a.get(CHOSEN)["stage"] == "shredded"


def test_fast_clock(domain):
    a, b = domain.replicas(2)
    u = a.create("/u")
    domain.meet()
    b.set_clock(2 * YEAR)
    b.put(u, "displayName", "from the future")
    b.set_clock(0)
    domain.meet()
    a.put(u, "displayName", "from A")
    domain.converge()
    assert b.values(u, "displayName") == ["from A"]
    assert "in the future" in a.journal("clock-skew")[0]
    assert b.put(u, "surname", "Works")["attributes"][1]["values"][0]["stamp"]["at"] < "2028"


def test_a_clock_that_is_still_wrong_is_reported_once(domain):
    a, b = domain.replicas(2)
    b.set_clock(-3600)
    domain.meet()
    assert domain.meet()[0].clock_skew_us == -3600 * 1_000_000
    (entry,) = a.journal("clock-skew")
    assert "3600 s behind" in entry


def test_a_delete_by_a_slow_clock_stays_restorable(domain):
    a, b = domain.replicas(2)
    u = a.create("/u", surname="Kept")
    b.set_clock(-YEAR)
    domain.meet()
    b.delete(u)
    b.set_clock(0)
    domain.meet()
    for node in (a, b):
        node.gc()
        assert node.get(u)["effectiveStage"] == "deleted"
    a.restore(u)
    domain.converge()
    assert b.values("/u", "surname") == ["Kept"]


def test_collecting_under_a_fast_clock_destroys_nothing(domain):
    a, b = domain.replicas(2)
    u = a.create("/u", surname="Kept")
    a.delete(u)
    domain.meet()
    b.set_clock(YEAR)
    b.machine.restart()
    b.gc()
    b.set_clock(0)
    b.restore(u)
    domain.converge()
    assert a.values("/u", "surname") == ["Kept"]


def test_dead_invocations_leave_the_vector_unless_an_atom_cites_them(domain):
    a, b = domain.replicas(2)
    u = a.create("/u")
    for boot in range(10):
        b.machine.restart()
        domain.meet()
        b.put(u, "displayName", f"boot {boot}")
        b.delete(b.create("/short-lived"))
    domain.meet()
    assert len(a.call("GET", "node")["utd"]) == 12
    for _ in range(3):
        domain.wait(181 * DAY)
        a.put(u, "surname", str(domain.time.elapsed_us))
        domain.meet()
        a.gc()
        b.gc()
    assert len(a.call("GET", "node")["utd"]) == len(b.call("GET", "node")["utd"]) == 2
    b.put(u, "displayName", "still no conflict")
    domain.join()
    domain.converge()
    check_converged(domain.machines, tombstones=True)
    assert a.journal() == b.journal() == []


def test_a_facet_that_lists_a_purged_attribute_compiles_as_where_it_is_a_tombstone(domain):
    a, b = domain.replicas(2)
    a.create(f"{SCHEMA}/Acme", "schemaNamespace")
    tint = a.define("Acme/tint")
    domain.meet()
    a.delete(tint)
    facet = b.create(f"{SCHEMA}/Acme/tinted", "facetDefinition", attributes=tint)
    link = domain.link(a, b)
    for sender in (b, a):
        link.step(sender.machine)
    domain.cut(link)
    domain.wait(181 * DAY)
    a.gc()
    domain.converge()
    assert a.store.schema.facets[facet].attributes == {}


def test_the_digest_follows_a_guid_that_was_purged_and_used_again(domain):
    (a,) = domain.replicas(1)
    a.create_with_guid(CHOSEN, "first life", "group")
    a.call("GET", "digest")
    a.delete(CHOSEN)
    domain.wait(181 * DAY)
    a.gc()
    create = {"op": "create", "id": CHOSEN, "parent": "/", "name": "again", "class": "group"}
    members = {"member": [{"value": a.create("/u")}]}
    a.call("POST", "batch", {"operations": [create | {"attributes": members}]})
    domain.join()
    domain.converge()
