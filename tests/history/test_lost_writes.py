"""Lost writes that no merge's report tells of, and those that lost to no rival."""

from contextlib import contextmanager

import pytest

from tests.accounts.company import outcome
from tests.ldap import wire
from ud_proto.api.history.given_up import (
    journal_given_up,
    last_edits,
    settle_salvage,
    unsettled_salvage_us,
    writes_taken_in,
)
from ud_proto.auth.account_values import write_value
from ud_proto.auth.recovery_codes import replace_codes, use_code
from ud_proto.history.carrying_over import carried_over
from ud_proto.history.erasure import after_erasures
from ud_proto.history.events import Noted
from ud_proto.history.rivals import RivalRules
from ud_proto.replication import session
from ud_proto.replication.late_reports import journal_lost
from ud_proto.replication.rejoin import journal_unsent
from ud_proto.replication.rollback import recover_from_fork
from ud_proto.syntax import format_timestamp
from ud_proto.wal import load_snapshot, snapshot_pieces

KIT, STAFF, BOSS = "/Sales/kit", "/Groups/staff", "/Sales/boss"


def judge(node, rounds=2):
    """What a daemon does every 45 seconds."""
    for _ in range(rounds):
        node.history.catch_up()
        found, _ = node.history.archive.judge_contests(RivalRules.of(node.store))
        with node.node.bookkeeping(node.now) as tx:
            journal_lost(tx, found)


def merge_on_a_node_that_dies(doomed, one, other):
    doomed.sync(one), doomed.sync(other), doomed.sync(one)
    one.meet(other)


def reinstate(node, entry):
    return node.call("POST", f"journal/{entry['id']}/reinstate")


def rejoin(stale, source):
    fresh = source.replica()
    fresh.history.copy_from(stale.history)
    with fresh.node.bookkeeping(fresh.now) as tx:
        journal_unsent(tx, stale.store)
    source.meet(fresh)


def test_a_write_is_listed_though_the_node_that_merged_it_died(c):
    other, doomed = c.replica(), c.replica()
    c.put(KIT, "givenName", "replaced knowingly"), c.meet(other)
    other.put(KIT, "givenName", "by this")
    c.signed_in(BOSS).put(KIT, "displayName", "lost")
    c.put(KIT, "surname", "same")
    c.wait(5), other.wait(10)
    for value in "first", "won":
        other.put(KIT, "displayName", value)
    for value in "different", "same":
        other.put(KIT, "surname", value)
    merge_on_a_node_that_dies(doomed, c, other)
    assert c.call("GET", "journal") == []
    judge(c), judge(other), c.meet(other), judge(c, 5), c.meet(other)
    (entry,) = journal = other.call("GET", "journal")
    assert journal == c.call("GET", "journal") and entry["kind"] == "write-discarded"
    loser = entry["lost"]["loser"]
    assert (loser["value"], loser["actor"]["path"]) == ("lost", BOSS)
    assert entry["lost"]["winner"]["via"] == "admin-token"


@pytest.mark.parametrize("merge_survives", [False, True])
def test_a_lost_password_is_listed_once_whatever_became_of_its_merge(c, merge_survives):
    other, doomed, path = c.replica(), c.replica(), f"objects/{c.id(KIT)}/password"
    c.call("PUT", path, {"password": "replaced-knowingly-first"}), c.meet(other)
    c.wait(5), other.wait(10)
    c.call("PUT", path, {"password": "heron-quilt-that-loses"})
    other.call("PUT", path, {"password": "walrus-lamp-that-wins"})
    for node in c, other:
        node.call("POST", f"objects/{c.id(KIT)}/keys", {"name": "no rival", "scope": "read"})
    c.meet(other) if merge_survives else merge_on_a_node_that_dies(doomed, c, other)
    judge(c), judge(other), c.meet(other), judge(c, 5), c.meet(other)
    (entry,) = other.call("GET", "journal")
    assert "a secret (version" in entry["detail"] and entry["objects"][0] == c.id(KIT)
    assert [entry["lost"][side]["value"] for side in ("loser", "winner")] == ["", ""]
    assert entry["lost"]["loser"]["change"] in [e["id"] for e in c.audit(f"object={c.id(KIT)}")]


def test_a_merges_report_is_not_repeated(c):
    other = c.replica()
    c.put(KIT, "displayName", "lost"), other.wait(5), other.put(KIT, "displayName", "won")
    c.meet(other)
    position = c.node.log_position
    judge(c, 5)
    assert c.node.log_position == position and len(c.call("GET", "journal")) == 1


def test_a_lost_end_date_raises_its_alarm_all_the_same(c):
    other, doomed = c.replica(), c.replica()
    c.join(STAFF, KIT, hours=1)
    other.wait(5), other.join(STAFF, KIT, hours=9)
    other.join(STAFF, KIT)
    merge_on_a_node_that_dies(doomed, c, other)
    judge(other), c.meet(other)
    assert [alarm["kind"] for alarm in c.call("GET", "alarms")] == ["revocation-discarded"]


@pytest.mark.parametrize("hours", [None, 9])
def test_the_past_has_a_write_that_was_passed_over_later(c, hours):
    new = c.create("/HR/new")
    other, before = c.replica(), c.moment()
    c.join(STAFF, new)
    between = c.moment()
    other.wait(60), other.join(STAFF, new, hours)
    c.meet(other), c.wait(120)
    for node in c, other:
        members = f"objects/{c.id(STAFF)}/members?at="
        assert new in str(node.call("GET", members + between))
        assert new not in str(node.call("GET", members + before))


def test_each_edit_that_crossed_a_deletion_has_its_author_and_is_reinstated(c):
    other, kit = c.replica(), c.id(KIT)
    c.signed_in(BOSS).put(KIT, "displayName", "edited")
    c.signed_in("/Sales/writer").put(KIT, "surname", "edited")
    other.delete(kit)
    c.meet(other)
    entries = other.call("GET", "journal?kind=edit-of-deleted")
    assert [e["lost"]["loser"]["actor"]["path"] for e in entries] == [BOSS, "/Sales/writer"]
    assert entries[0]["lost"]["winner"]["value"] == "deleted"
    assert reinstate(other, entries[0])["id"] and not reinstate(other, entries[1])["id"]
    assert other.values(KIT, "displayName") == ["edited"]


def test_what_a_rejoin_set_aside_has_its_author_and_is_reinstated(c):
    c.put(KIT, "surname", "kept")
    stale = c.replica()
    boss = stale.signed_in(BOSS)
    boss.put(KIT, "displayName", "unsent"), boss.put(KIT, "surname", "unsent")
    new = boss.create("/Sales/new", displayName="unsent")
    key = boss.key("/Sales/new")
    boss.join(STAFF, new)
    boss.delete("/HR/hana")
    rejoin(stale, c)
    entries = c.call("GET", "journal?kind=write-unsent")
    assert {entry["lost"]["loser"]["actor"]["path"] for entry in entries} == {BOSS}
    for entry in entries * 2:
        reinstate(c, entry)
    for path, attribute in (KIT, "displayName"), (KIT, "surname"), ("/Sales/new", "displayName"):
        assert c.values(path, attribute) == ["unsent"]
    assert new in c.values(STAFF, "member") and not c.holding(key["key"]).works()
    assert outcome(c.call, "GET", "path/HR/hana") == "no-such-object"


def test_a_rejoin_raises_an_alarm_for_each_unsent_write_that_leaves_access_behind(c):
    c.join(STAFF, c.create("/Sales/leaver")), c.join(STAFF, c.create("/Sales/gone"))
    erased = c.create("/Sales/erased")
    stale = c.replica()
    stale.put(KIT, "Std-disabled", "true"), stale.put(KIT, "surname", "harmless")
    stale.shred(erased)
    for node, member in (stale, "/Sales/leaver"), (stale, "/Sales/gone"), (c, "/Sales/gone"):
        node.edit(STAFF, "member", remove=[node.id(member)])
    rejoin(stale, c)
    alarms = [alarm["detail"] for alarm in c.call("GET", "alarms")]
    for words in "Std-disabled of 'kit'", "removal of '/Sales/leaver'", f"the shred of {erased}":
        assert sum(words in detail for detail in alarms) == 1
    assert not any("harmless" in detail or "/Sales/gone" in detail for detail in alarms)


def salvage(salvaged, writer, peer):
    """``salvaged`` stands for ``writer`` without the end of its log."""
    writer.history.catch_up()
    store = salvaged.store
    with salvaged.node.bookkeeping(salvaged.now) as tx:
        tx.alarm("log-salvaged", "")
    since_us = unsettled_salvage_us(store)
    salvaged.sync(peer)
    events = writer.history.archive.writes_beyond(
        writer.store.state.machine_id, writes_taken_in(store), since_us
    )
    with salvaged.node.bookkeeping(salvaged.now) as tx:
        settle_salvage(tx, journal_given_up(tx, last_edits(events)))


def test_what_a_salvage_gave_up_is_listed_unless_it_came_back_or_was_replaced(c):
    salvaged, peer = c.replica(), c.replica()
    c.put(KIT, "givenName", "came back"), peer.sync(c)
    c.put(KIT, "surname", "replaced"), c.put(KIT, "surname", "lost")
    salvage(salvaged, c, peer)
    (entry,) = salvaged.call("GET", "journal?kind=write-unsent")
    assert "surname of 'kit': 'lost'" in entry["detail"]
    assert unsettled_salvage_us(salvaged.store) is None


def test_a_salvage_lists_a_lost_shred_but_not_the_values_that_it_erased(c):
    leaver = c.create("/Sales/leaver")
    salvaged, peer = c.replica(), c.replica()
    c.put("/Sales/leaver", "Std-accountExpires", "2020-01-01T00:00:00Z"), c.join(STAFF, leaver)
    c.shred(leaver)
    salvage(salvaged, c, peer)
    details = [one["detail"] for one in salvaged.call("GET", "journal?kind=write-unsent")]
    assert any(f"the shred of {leaver}" in detail for detail in details)
    assert not any("''" in detail for detail in details)


def test_a_write_that_a_rejoin_set_aside_is_in_no_past_and_a_shred_erases_it(c):
    stale = c.replica()
    stale.put(KIT, "displayName", "never sent")
    rejoin(stale, c)
    c.wait(60)
    at = c.moment()
    c.put(KIT, "displayName", "later")
    judge(c)
    assert "never sent" not in str(c.call("GET", f"path{KIT}?at={at}"))
    (entry,) = c.call("GET", "journal")
    assert reinstate(c, entry)["left"] and c.values(KIT, "displayName") == ["later"]
    c.shred(KIT), c.history.catch_up()
    assert b"never sent" not in c.history.archive.db.serialize()


def test_an_entry_is_erased_alike_whichever_of_its_objects_goes_first():
    note = Noted("origin", 0, 1, "machine", 0, "kind", "detail", ("group", "member"), False, None)
    one, other = {"group": 2}, {"member": 2}
    erased = after_erasures(after_erasures(note, one), other)
    assert erased == after_erasures(after_erasures(note, other), one) and erased.detail != "detail"


def test_an_upgrade_lists_once_a_lost_write_that_both_nodes_had_journalled(c):
    kinds = "write-discarded", "clock-skew"
    for node in c.replica(), c.replica():
        with node.node.bookkeeping(node.now) as tx:
            for kind in kinds:
                tx.journal(kind, "the same words")
        c.history.archive.take_stream(*carried_over(node.store, node.now.wall_us))
    assert [len(c.call("GET", f"journal?kind={kind}")) for kind in kinds] == [1, 2]


@contextmanager
def forgotten_by(c):
    """Its memory is put back at the end of the block."""
    snapshot, position = b"".join(snapshot_pieces(c.store, 1)), c.node.log_position
    archive, told = c.history.archive.db.serialize(), dict(c.node.heads_told)
    yield
    c.node.store, c.node.log_position = load_snapshot(snapshot, 1), position
    c.history.archive.db.deserialize(archive)
    c.shared["replicator"], c.node.heads_told = None, told


@pytest.mark.parametrize("attribute", ["displayName", "Std-password"])
def test_a_loss_that_a_reverted_memory_hid_from_the_merge_is_listed(c, attribute):
    lost, won = ("{SHA}" + letter * 26 + "A=" for letter in "BC")
    c.put(KIT, attribute, "{SHA}" + "D" * 26 + "A=")
    holder, rival = c.replica(), c.replica()
    with forgotten_by(c):
        c.wait(1), c.put(KIT, attribute, lost), c.meet(holder)
    c.wait(5), c.put(KIT, "surname", "after"), c.put(KIT, "givenName", "the revert")
    c.meet(rival)  # whose vector now claims the lost write
    rival.wait(10), rival.put(KIT, attribute, "twice" if attribute == "displayName" else won)
    rival.put(KIT, attribute, won)
    rival.sync(holder), holder.sync(rival)
    assert not any(entry.lost for entry in holder.store.journal)
    for one, other in (c, holder), (holder, rival), (c, holder):
        one.meet(other)
    judge(holder)
    assert [e for e in holder.call("GET", "journal") if e["detail"].startswith(attribute)]


@pytest.mark.parametrize("heard", [False, True])
@pytest.mark.parametrize("beaten_by", [2040, 2039])
def test_an_end_date_that_a_fork_hid_is_an_alarm_only_if_it_was_overruled_unseen(
    c, beaten_by, heard, monkeypatch
):
    def end(node, year):
        node.wait(5), node.put(KIT, "Std-accountExpires", f"{year}-01-01T00:00:00Z")

    monkeypatch.setattr(session, "never_had", lambda *arguments: ())  # the samples miss it
    holder, rival = c.replica(), c.replica()
    forked = c.store.state.invocation_id
    with forgotten_by(c):
        end(c, 2040), c.sync(holder), holder.history.copy_from(c.history)
    rival.wait(60), end(rival, beaten_by)
    holder.sync(rival if heard else rival.replica())
    if not heard:
        c.put(KIT, "surname", "after"), end(c, 2040), c.sync(rival)
    end(rival, 2050)
    holder.sync(rival), c.sync(rival)
    assert not holder.store.alarms
    recover_from_fork(holder.node, forked, "a peer's audit log", holder.now)
    for other in rival, c, rival:
        holder.meet(other)
    judge(holder, 5)
    assert ("revocation-discarded" in [a["kind"] for a in holder.call("GET", "alarms")]) != heard


def counting_nodes(c):
    c.put(KIT, "Std-shadowMax", "5"), c.put(BOSS, "Std-uid", "counter")
    c.set_password(BOSS, "heron quilt anchor")
    return c, c.replica()


def modify(node, change, *values):
    line, dn = wire.Line(node), "cn=kit,ou=Sales,dc=ud,dc=internal"
    assert wire.codes(line.ask(wire.bind("counter", "heron quilt anchor"))) == [0]
    for value in values:
        assert wire.codes(line.ask(change(dn, "shadowMax", value))) == [0]


def journals(c, other):
    c.meet(other), judge(c), judge(other), c.meet(other), judge(c, 5), c.meet(other)
    assert c.call("GET", "journal") == other.call("GET", "journal")
    return c.call("GET", "journal")


@pytest.mark.parametrize(
    ("ours", "theirs", "total"), [("1", "1", "6"), ("2", "11", "7"), ("1", "11", "7")]
)
def test_an_increment_that_was_not_counted_is_listed_once_everywhere(c, ours, theirs, total):
    c, other = counting_nodes(c)
    modify(c, wire.increment, *ours), other.wait(5), modify(other, wire.increment, *theirs)
    (entry,) = journals(c, other)
    assert c.values(KIT, "Std-shadowMax") == other.values(KIT, "Std-shadowMax") == [total]
    loser = entry["lost"]["loser"]
    assert (entry["kind"], loser["value"]) == ("write-discarded", str(5 + int(ours)))
    assert c.audit(f"change={loser['change']}")[0]["action"] == "increment"


def test_increments_in_turn_and_equal_replaces_lose_nothing(c):
    c, other = counting_nodes(c)
    modify(c, wire.increment, "1"), c.meet(other), modify(other, wire.increment, "1")
    assert journals(c, other) == [] and c.values(KIT, "Std-shadowMax") == ["7"]
    modify(c, wire.replace, "9"), modify(other, wire.replace, "9")
    assert journals(c, other) == []


SECRET_SETS = "Std-apiKey", "Std-oldPasswords", "Std-passkey", "Std-recoveryCode"


def test_every_set_of_secrets_is_one_whose_keys_are_known_to_be_mere_ids(c):
    sets = {guid for guid, is_single in RivalRules.of(c.store).secrets.items() if not is_single}
    assert sets == {c.store.ids[name] for name in SECRET_SETS}


def write_secret(node, attribute, key, value):
    node.wait(5)
    with node.node.transaction(node.now, action="put") as tx:
        write_value(tx, node.store.entries[node.id(KIT)], attribute, value, key)


@pytest.mark.parametrize("attribute", SECRET_SETS)
def test_a_lost_write_to_one_of_a_set_of_secrets_is_listed_though_its_merge_died(c, attribute):
    for key in "contested", "removed twice":
        write_secret(c, attribute, key, "hush first")
    other, doomed = c.replica(), c.replica()
    write_secret(c, attribute, "contested", None)
    other.wait(60)
    is_access = attribute != "Std-oldPasswords"
    for value in None if is_access else "hush", "hush again":
        write_secret(other, attribute, "contested", value)
    for node, key in (c, "ours"), (other, "theirs"):
        write_secret(node, attribute, "removed twice", None)
        write_secret(node, attribute, key, "hush, no rival")
    merge_on_a_node_that_dies(doomed, c, other)
    (entry,) = journals(c, other)
    assert (entry["lost"]["attribute"], entry["lost"]["key"]) == (attribute, "contested")
    alarms = ["removal-discarded"] if is_access else []
    for node in c, other:
        assert [alarm["kind"] for alarm in node.call("GET", "alarms")] == alarms
        assert b"hush" not in node.history.archive.db.serialize()
    assert not reinstate(c, entry)["id"]


def test_the_id_of_a_secret_is_not_shown_and_a_shred_erases_it(c):
    key_id, change = c.key(KIT)["id"], c.last_change()
    for caller in c, c.signed_in(BOSS):
        (left,) = (plan := caller.undo(change, dryRun=True))["left"]
        assert left["attribute"] == "Std-apiKey" and key_id not in str((plan, caller.audit()))
    assert key_id.encode() in c.history.archive.db.serialize()
    c.shred(KIT), c.history.catch_up()
    assert key_id.encode() not in c.history.archive.db.serialize()


def test_the_history_has_no_part_of_a_recovery_codes_hash(c):
    kit = c.store.entries[c.id(KIT)]
    with c.node.transaction(c.now, action="put") as tx:
        codes = replace_codes(tx, kit)
    hashes = kit.values(c.store.ids["Std-recoveryCode"])
    assert use_code(c.node, kit, codes[3], c.now) and not use_code(c.node, kit, codes[3], c.now)
    change, stored = c.last_change(), c.history.archive.db.serialize()
    assert not any(one[:8].encode() in stored for one in hashes)
    assert len(c.undo(change, c.audit()[-2]["id"])["left"]) == 1


@pytest.mark.parametrize("heard", [False, True])
def test_a_disable_that_an_equal_one_hid_is_an_alarm_only_if_it_was_overruled_unseen(c, heard):
    other, doomed = c.replica(), c.replica()
    c.put(KIT, "Std-disabled", "true"), other.wait(5), other.put(KIT, "Std-disabled", "true")
    if heard:
        c.meet(other)
    other.put(KIT, "Std-disabled", "false")
    merge_on_a_node_that_dies(doomed, c, other)
    assert [e["kind"] for e in journals(c, other)] == ([] if heard else ["revocation-discarded"])


def test_an_overruled_disable_that_a_merge_reported_by_its_equal_is_listed_once(c):
    other, third = c.replica(), c.replica()
    c.put(KIT, "Std-disabled", "true"), other.wait(5), other.put(KIT, "Std-disabled", "true")
    third.meet(other), c.meet(third)
    other.put(KIT, "Std-disabled", "false")
    c.meet(other), c.meet(third)
    assert [e["kind"] for e in journals(c, other)] == ["revocation-discarded"]


def test_a_first_password_that_lost_to_another_first_one_is_listed_though_its_merge_died(c):
    new = c.create("/HR/new")
    other, doomed = c.replica(), c.replica()
    for node, letter in (c, "B"), (other, "C"):
        node.put("/HR/new", "Std-password", "{SHA}" + letter * 26 + "A="), other.wait(5)
    merge_on_a_node_that_dies(doomed, c, other)
    (entry,) = journals(c, other)
    assert (entry["kind"], entry["objects"][0]) == ("revocation-discarded", new)


def test_the_past_has_the_earlier_of_two_first_disables(c):
    other = c.replica()
    c.put(KIT, "Std-disabled", "true")
    between = c.moment()
    other.wait(60), other.put(KIT, "Std-disabled", "true")
    c.meet(other), c.wait(120)
    assert "Std-disabled" in str(c.call("GET", f"path{KIT}?at={between}"))


def test_a_first_password_is_listed_though_the_one_that_beat_it_came_months_later(c):
    new = c.create("/HR/new")
    other, doomed = c.replica(), c.replica()
    for node, letter in (c, "B"), (other, "C"):
        node.put("/HR/new", "Std-password", "{SHA}" + letter * 26 + "A="), other.wait(60 * 86_400)
    merge_on_a_node_that_dies(doomed, c, other)
    assert [e["objects"][0] for e in journals(c, other) if e["kind"] != "clock-skew"] == [new]


def test_an_end_date_that_lost_to_a_removal_is_an_alarm_once_that_is_undone(c):
    other, doomed = c.replica(), c.replica()
    c.join(STAFF, KIT, hours=1), other.wait(5)
    other.edit(STAFF, "member", remove=[c.id(KIT)]), other.join(STAFF, KIT)
    merge_on_a_node_that_dies(doomed, c, other)
    assert [entry["kind"] for entry in journals(c, other)] == ["revocation-discarded"]


def test_a_grants_end_date_is_an_alarm_though_the_grant_that_beat_it_is_dated_a_year_later(c):
    other, doomed, readers = c.replica(), c.replica(), "Std-readers"
    until = {"expiry": [format_timestamp(c.now.wall_us + 3_600_000_000)]}
    c.edit("/HR", readers, add=[{"value": c.id(KIT), "meta": until}])
    other.wait(365 * 86_400), other.edit("/HR", readers, add=[c.id(KIT)])
    merge_on_a_node_that_dies(doomed, c, other)
    assert "revocation-discarded" in [entry["kind"] for entry in journals(c, other)]
