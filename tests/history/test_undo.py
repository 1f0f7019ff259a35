from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.accounts.company import OU, outcome
from tests.core.harness import as_values
from ud_proto.gip.keys import KeyPair, format_key
from ud_proto.history import undo_slices
from ud_proto.history.archive import Selection
from ud_proto.history.finding import writes
from ud_proto.history.undo_plan import plan_undo
from ud_proto.steps import finish
from ud_proto.syntax import parse_timestamp

KIT, WRITER, STAFF = "/Sales/kit", "/Sales/writer", "/Groups/staff"


def ssh_key():
    key = Ed25519PrivateKey.generate().public_key()
    return key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def state(c):
    return c.call("GET", "search")["objects"]


def reasons(plan):
    return {(left["object"]["path"], left["attribute"]): left["reason"] for left in plan["left"]}


def test_all_that_an_actor_did_is_undone_and_the_undo_too(c):
    c.put(KIT, "description", ["one", "two"])
    c.join(STAFF, KIT, hours=8)
    c.create("/Sales/Team/leaver")
    boss, before, since = c.signed_in("/Sales/boss"), state(c), c.moment()
    boss.put(KIT, "description", ["two", "three"])
    boss.put(KIT, "description", ["four"])
    boss.put(KIT, "Std-disabled", "true")
    boss.join(STAFF, KIT)
    boss.edit(STAFF, "member", remove=[c.id("/HR/hana")])
    boss.delete("/HR/hana")
    boss.delete("/Sales/Team")
    boss.create("/Sales/Team", OU)
    boss.join(STAFF, boss.create("/Sales/Team/new", Std_uid="hana"))
    boss.move(KIT, "kitty", "/Sales/Team")
    after, request = state(c), {"actor": c.id("/Sales/boss"), "since": since}
    planned = c.undo(**request, dryRun=True)
    assert planned["id"] is None and state(c) == after
    done = c.undo(**request)
    assert not done["left"] and state(c) == before
    assert c.undo(**request) == {"id": None, "changes": [], "left": []}
    assert not c.undo(done["id"])["left"] and state(c) == after


def test_what_was_changed_again_is_left_and_listed(c):
    def imported(parent, name, class_="user"):
        body = {"name": name, "class": class_, "attributes": {"displayName": as_values(name)}}
        c.call("POST", f"objects/{c.id(parent)}/children", body, {"ud-unit": "import-1"})

    for unit in "A", "B":
        imported("/", unit, OU)
    for name in "plain", "edited", "grouped":
        imported("/A", name)
    imported("/B", "plain")
    for attribute in "displayName", "surname":
        target = f"objects/{c.id(KIT)}/attributes/{attribute}"
        c.call("PUT", target, {"values": as_values("imported")}, {"ud-unit": "import-1"})
    c.put("/A/edited", "surname", "by hand")
    c.join(STAFF, "/A/grouped")
    c.put(KIT, "surname", "by hand")
    plan = c.undo("import-1")
    kept = {(path, "existence") for path in ("/A", "/A/edited", "/A/grouped")}
    assert reasons(plan).keys() == {*kept, (KIT, "surname")}
    assert {x["object"]["path"] for x in plan["changes"]} == {"/A/plain", "/B", "/B/plain", KIT}
    assert (c.values(KIT, "displayName"), c.values(KIT, "surname")) == ([], ["by hand"])


def test_changes_are_undone_one_after_another_but_not_past_a_second_disable(c):
    ids = [c.put(KIT, "displayName", name) and c.last_change() for name in ("a", "b")]
    for change in reversed(ids):
        assert not c.undo(change)["left"]
    assert c.values(KIT, "displayName") == []
    c.put(KIT, "Std-disabled", "true")
    first = c.last_change()
    other = c.replica()
    other.wait(1)
    other.put(KIT, "Std-disabled", "true")
    c.meet(other)
    assert not c.undo(first)["changes"] and c.values(KIT, "Std-disabled") == ["true"]


def test_no_password_or_key_comes_back(c):
    c.put(KIT, "Std-sshPublicKey", ssh_key())
    key, since = c.key(KIT), c.moment()
    c.put(KIT, "Std-sshPublicKey", ssh_key())
    c.call("DELETE", f"objects/{c.id(KIT)}/keys/{key['id']}")
    plan = c.undo(actor="admin-token", since=since)
    assert reasons(plan).keys() == {(KIT, "Std-sshPublicKey"), (KIT, "Std-apiKey")}
    assert c.values(KIT, "Std-sshPublicKey") == [] and not c.holding(key["key"]).works()


def test_it_is_held_to_the_callers_rights_as_a_whole(c):
    writer, since = c.signed_in(WRITER), c.moment()
    c.put(KIT, "displayName", "changed")
    harmless = c.last_change()
    c.put("/Sales/boss", "Std-disabled", "true")
    c.put("/HR/hana", "displayName", "changed")
    unseen, before = c.last_change(), state(c)
    assert outcome(writer.undo, actor="admin-token", since=since) == "forbidden"
    assert outcome(c.signed_in("/Sales/reader").undo, harmless) == "forbidden"
    assert outcome(writer.undo, unseen) == "not-found" and state(c) == before
    assert writer.undo(harmless)["id"] == c.last_change()


def test_a_step_that_fails_is_left_and_leaves_no_trace(c):
    since = c.moment()
    c.put(KIT, "Std-uid", "kitty")
    c.put(KIT, "displayName", "changed")
    c.signed_in("/Sales/boss").put("/HR/hana", "Std-uid", "kit")
    plan = c.undo(actor="admin-token", since=since)
    assert reasons(plan).keys() == {(KIT, "Std-uid")}
    assert (c.values(KIT, "Std-uid"), c.values(KIT, "displayName")) == (["kitty"], [])
    (change,) = c.audit(f"change={plan['id']}")[0]["changes"]
    assert [(v["old"], v["new"]) for v in change["values"]] == [("changed", None)]


def test_a_request_that_names_nothing_or_too_much_is_refused(c):
    for body in {}, {"actor": "admin-token"}, {"changes": ["x"], "since": c.moment()}:
        assert outcome(c.call, "POST", "undo", body) == "bad-request"
    assert outcome(c.undo, "no such") == "bad-request"
    assert outcome(c.undo, "no-such") == outcome(c.undo, "f" * 15 + "-0000") == "not-found"


def test_a_lost_write_is_reinstated_in_one_step(c):
    other = c.replica()
    c.put(KIT, "displayName", "lost")
    other.wait(5)
    other.put(KIT, "displayName", "won")
    c.meet(other)
    target = f"journal/{other.call('GET', 'journal')[0]['id']}/reinstate"
    assert other.call("POST", target + "?dryRun=true")["changes"]
    assert other.values(KIT, "displayName") == ["won"]
    assert other.call("POST", target)["id"] and not other.call("POST", target)["id"]
    c.meet(other)
    assert c.values(KIT, "displayName") == ["lost"]
    c.put(KIT, "displayName", "newer")
    assert c.call("POST", target)["left"] and c.values(KIT, "displayName") == ["newer"]


def test_a_node_that_is_still_copying_undoes_nothing(c):
    c.put(KIT, "displayName", "changed")
    change, c.history.copying = c.last_change(), True
    assert outcome(c.undo, change) == "history-incomplete"
    assert c.call("GET", "audit")["copying"] and c.values(KIT, "displayName") == ["changed"]


def test_an_undo_does_not_leave_a_machine_without_a_key(c):
    old, new = (format_key(KeyPair.generate(c.entropy).public) for _ in range(2))
    machine = c.create("/Domain Controllers/far", "computer", machineKey=old)
    c.edit(machine, "machineKey", add=[{"value": new}])
    rotation = c.last_change()
    assert c.undo(rotation, dryRun=True)["changes"]
    c.edit(machine, "machineKey", remove=[old])
    assert "ud retire" in reasons(c.undo(rotation))["/Domain Controllers/far", "machineKey"]
    assert c.store.entries[machine].values(c.store.ids["machineKey"]) == [new]


def test_a_dry_run_foresees_a_clash_and_a_missing_right_and_leaves_no_trace(c):
    kit, since = c.signed_in(KIT), c.moment()
    c.move("/HR/hana", "hannah")
    c.create("/HR/new")
    newcomer, request = c.signed_in("/HR/new"), {"actor": "admin-token", "since": since}
    c.signed_in("/Sales/boss").create("/HR/hana")
    c.put(KIT, "displayName", "changed")
    change, before, position = c.last_change(), state(c), c.node.log_position
    assert outcome(c.signed_in("/Sales/reader").undo, change, dryRun=True) == "forbidden"
    planned = c.undo(**request, dryRun=True)
    assert ("/HR/hannah", "placement") in reasons(planned)
    assert state(c) == before and c.node.log_position == position
    assert kit.works() and newcomer.works()
    assert c.undo(**request) | {"id": None} == planned


def test_a_large_undo_is_several_writes_that_are_undone_together(c, monkeypatch):
    monkeypatch.setattr(undo_slices, "EDITS_PER_TRANSACTION", 2)
    for name in "abc":
        c.create(f"/Sales/Team/{name}")
    boss, before, since = c.signed_in("/Sales/boss"), state(c), c.moment()
    boss.delete("/Sales/Team")
    boss.create("/Sales/Team", OU)
    for name in "abcde":
        boss.join(STAFF, boss.create(f"/Sales/Team/{name}"))
    after, request = state(c), {"actor": c.id("/Sales/boss"), "since": since}
    planned = c.undo(**request, dryRun=True)
    assert not planned["left"] and state(c) == after
    done = c.undo(**request)
    assert not done["left"] and state(c) == before
    assert len(c.audit(f"change={done['id']}")) > 5
    assert not c.undo(done["id"])["left"] and state(c) == after


def test_a_large_undo_is_refused_as_a_whole_too(c, monkeypatch):
    monkeypatch.setattr(undo_slices, "EDITS_PER_TRANSACTION", 1)
    writer, since = c.signed_in(WRITER), c.moment()
    c.put(KIT, "surname", "new")
    c.put("/Sales/boss", "Std-disabled", "false")
    c.put(WRITER, "surname", "new")
    before = state(c)
    assert outcome(writer.undo, actor="admin-token", since=since) == "forbidden"
    assert state(c) == before


def test_what_is_written_while_a_large_undo_runs_is_left(c, monkeypatch):
    monkeypatch.setattr(undo_slices, "EDITS_PER_TRANSACTION", 1)
    since = c.moment()
    first, _ = c.create("/HR/first"), c.create("/HR/second")
    c.put(KIT, "surname", "changed")
    c.history.catch_up()
    events = finish(writes(c.history, Selection(since_us=parse_timestamp(since))))
    plan = finish(plan_undo(c.history, c.store, events))
    steps = undo_slices.carry_out(c.store, lambda: c.node.transaction(c.now), plan, False)
    for _ in steps:
        if not c.values(KIT, "surname") and not c.values(first, "surname"):
            c.put(first, "surname", "meanwhile")
    assert [r.object for r in plan if r.left] == [first] and c.store.alive(first)
    assert outcome(c.call, "GET", "path/HR/second") == "no-such-object"


def test_a_large_undo_reports_what_a_small_one_would(c, monkeypatch):
    boss, since = c.signed_in("/Sales/boss"), c.moment()
    boss.put(KIT, "surname", "theirs")
    boss.put(KIT, "description", "theirs")
    boss.call("POST", "batch", {"operations": [{"op": "move", "id": KIT, "name": "renamed"}]})
    boss.create("/Sales/new")
    c.put("/Sales/renamed", "surname", "ours")  # left by the plan
    c.create(KIT)  # found only in the writing
    request = {"actor": c.id("/Sales/boss"), "since": since}
    small = c.undo(**request, dryRun=True)
    assert len(small["changes"]) == len(small["left"]) == 2
    monkeypatch.setattr(undo_slices, "EDITS_PER_TRANSACTION", 1)
    assert c.undo(**request) | {"id": None} == small


def test_a_restored_account_gets_back_nothing_that_had_been_revoked(c):
    c.put(KIT, "Std-sshPublicKey", ssh_key())
    kit, session, since = c.id(KIT), c.signed_in(KIT), c.moment()
    kept, revoked, elsewhere = c.key(KIT), c.key(KIT), c.key(KIT)
    other = c.replica()
    other.call("DELETE", f"objects/{kit}/keys/{elsewhere['id']}")
    c.call("DELETE", f"objects/{kit}/keys/{revoked['id']}")
    c.put(KIT, "Std-sshPublicKey", [])
    c.delete(KIT)
    c.meet(other)
    c.undo(actor="admin-token", since=since)
    assert c.holding(kept["key"]).works() and c.values(KIT, "Std-sshPublicKey") == []
    assert not any(c.holding(key["key"]).works() for key in (revoked, elsewhere))
    assert not session.works()
