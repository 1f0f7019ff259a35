from tests.core.harness import DAY, refusal
from ud_proto.clock import Now
from ud_proto.wal import snapshot_pieces


def stages(d, guid):
    found = d.get(guid)
    return found["stage"], found["effectiveStage"]


def test_restore_works_top_down_and_brings_references_back(d):
    lab, user = d.create("/Lab", "organizationalUnit"), d.create("/Lab/u", surname="Kept")
    d.create("/g", "group", member=user)
    d.delete(lab)
    assert refusal(d.get, "/Lab/u").code == "no-such-object"
    assert refusal(d.put, user, "surname", "x").code == "already-deleted"
    assert refusal(d.restore, user).code == "not-restorable"
    usurper = d.create("/LAB")
    assert refusal(d.restore, lab).code == "name-in-use"
    d.delete(usurper)
    assert not d.restore(lab)["hasChildren"]
    assert [holder["path"] for holder in d.restore(user)["referencedBy"]] == ["/g"]
    assert d.attribute("/Lab/u", "surname")["values"][0]["stamp"]["version"] == 1
    assert refusal(d.restore, user).code == "not-restorable"


def test_a_subtree_restore_takes_only_what_that_delete_took(d):
    lab = d.create("/Lab", "organizationalUnit")
    earlier, together = d.create("/Lab/earlier"), d.create("/Lab/together")
    d.delete(earlier)
    assert d.call("GET", f"objects/{lab}/subtree") == {"alive": 2, "deleted": 1}
    d.delete(lab)
    d.restore(lab, subtree=True)
    assert (d.get(earlier)["stage"], d.get(together)["stage"]) == ("deleted", "alive")


def test_a_shred_leaves_no_name_value_or_reference(d):
    d.create("/Covert unit", "organizationalUnit")
    user = d.create("/Covert unit/Covert name", email=["covert@a", "covert@b"])
    earlier = d.create("/Covert unit/Covert tombstone")
    d.edit(user, "email", remove=["covert@b"])
    d.delete(earlier)
    holders = [d.create("/g", "group", member=user), d.create("/h", "group", member=user)]
    holders.append(d.create("/report", Std_manager=user))
    d.edit("/h", "member", remove=[user])
    d.shred("/Covert unit")
    assert b"covert" not in b"".join(snapshot_pieces(d.store, 2)).lower()
    assert not any(user in str(d.get(holder)) for holder in holders)
    assert refusal(d.restore, user).code == "not-restorable"
    assert refusal(d.shred, user).code == "already-deleted"
    assert d.replayed().erasures == 3


def test_a_tombstone_hardens_then_purges(d):
    user = d.create("/u", surname="Gone")
    d.create("/g", "group", member=user)
    d.delete(user)
    d.wait(31 * DAY)
    assert stages(d, user) == ("deleted", "shredded")
    assert refusal(d.restore, user).code == "not-restorable"
    assert d.call("POST", "gc") == {"purgeHorizon": 0}
    assert (stages(d, user), d.get(user)["attributes"]) == (("shredded", "shredded"), [])
    assert d.values("/g", "member") == [user]
    d.wait(150 * DAY)
    assert d.call("POST", "gc")["purgeHorizon"] > 0
    assert refusal(d.get, user).code == "no-such-object"
    assert d.values("/g", "member") == []


def test_a_clock_that_jumps_ahead_destroys_nothing(d):
    user = d.create("/u")
    d.delete(user)
    d.now = Now(d.now.wall_us + 365 * DAY * 10**6, d.now.monotonic_us)
    d.restart()
    d.call("POST", "gc")
    assert d.restore(user)["stage"] == "alive"


def test_running_time_adds_up_across_boots(d):
    user = d.create("/u")
    d.delete(user)
    for _ in range(2):
        assert stages(d, user) == ("deleted", "deleted")
        d.wait(16 * DAY)
        d.restart()
    assert stages(d, user) == ("deleted", "shredded")


def test_new_atoms_start_above_a_forgotten_absence(d):
    d.create("/u", email="a@x")
    d.put("/u", "email", [])
    d.wait(181 * DAY)
    d.call("POST", "gc")
    assert d.get("/u")["attributes"] == []
    d.restart()
    d.put("/u", "email", "a@x")
    assert d.attribute("/u", "email")["values"][0]["stamp"]["version"] == 3


def test_a_subtree_restore_leaves_what_an_earlier_step_of_the_batch_deleted(d):
    unit = d.create("/Unit", "organizationalUnit")
    inner = d.create("/Unit/Inner", "organizationalUnit")
    first, second, stays = (d.create(p) for p in ("/Unit/a", "/Unit/Inner/b", "/Unit/c"))
    deletes = [{"op": "delete", "id": guid} for guid in (first, second, inner, unit)]
    d.call("POST", "batch", {"operations": deletes})
    assert refusal(d.delete, stays).code == "already-deleted"
    d.restore(unit, subtree=True)
    assert [d.get(guid)["stage"] for guid in (first, inner)] == ["deleted"] * 2
    assert d.get(stays)["stage"] == "alive"
    d.restore(inner, subtree=True)
    assert d.get(second)["stage"] == "deleted"
