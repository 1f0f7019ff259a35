"""The record of sign-ins, on nodes in memory."""

import json

import pytest

from tests.accounts.company import HOUR, outcome
from tests.history.harness import Historied
from tests.sign_in.people import BOSS, DAY, HANA, KIT, PASSWORD, App, Ldap
from ud_proto.api.history.event_lines import event_lines
from ud_proto.history import sign_ins
from ud_proto.history.archive import Selection

ADDRESS = "127.0.0.77"
LAST = "Std-lastSignIn"


@pytest.fixture
def c(c, tmp_path):
    c.wait(60)
    return Historied.of(c, tmp_path / "history.sqlite")


def listed(caller, query=""):
    """The oldest first."""
    found, cursor = [], ""
    while cursor is not None:
        page = caller.call("GET", f"sign-ins?limit=7&cursor={cursor}&{query}")
        found, cursor = found + page["entries"], page["next"]
    return found[::-1]


def accounts(caller, query=""):
    return [entry["account"] and entry["account"]["path"] for entry in listed(caller, query)]


def attempt(c, login, password, address=ADDRESS):
    c.wait(1)
    return outcome(c.login, login, password, address)


def note(c, account, address, succeeded=False):
    reason = "password" if succeeded else "wrong-password" if account else "unknown-login"
    c.recorder.note(c.now.wall_us, account, address, "ldap", succeeded, reason, None)


def test_every_node_lists_every_attempt_with_its_true_reason_and_nothing_typed(c, tmp_path):
    other, key = c.replica(), c.key(HANA, "read")
    attempt(c, "kit", PASSWORD), attempt(c, "kit", "not it"), attempt(c, PASSWORD, "kit")
    other.wait(10)
    assert Ldap(other).bind(PASSWORD) == 0
    c.wait(20)
    assert Ldap(c).bind(key["key"], "hana") == 0
    c.meet(other)
    assert listed(c) == listed(other)
    fields = "address", "interface", "succeeded", "reason", "key", "count"
    assert [tuple(entry[name] for name in fields) for entry in listed(c)] == [
        (ADDRESS, "http", True, "password", None, 1),
        (ADDRESS, "http", False, "wrong-password", None, 1),
        (ADDRESS, "http", False, "unknown-login", None, 1),
        ("client", "ldap", True, "password", None, 1),
        ("client", "ldap", True, "api-key", key["id"], 1),
    ]
    assert accounts(c) == [KIT, KIT, None, KIT, HANA]
    assert listed(c)[3]["node"]["id"] == other.node.machine_id
    assert accounts(c, "failed=true") == [KIT, None]
    assert accounts(c, f"address=client&account={c.id(KIT)}") == [KIT]
    assert accounts(c, f"since={listed(c)[1]['at']}&until={listed(c)[2]['at']}") == [KIT, None]
    stored = (tmp_path / "history.sqlite").read_bytes()
    assert ADDRESS.encode() in stored and PASSWORD.encode() not in stored


def test_people_see_their_own_and_those_whose_passwords_they_may_reset(c):
    for login in ("kit", "hana", "nobody"):
        attempt(c, login, "not it")
    seen = {
        BOSS: [KIT, HANA, None],
        "/Sales/resetter": [KIT],
        "/Sales/reader": [],
        KIT: [KIT],
        HANA: [HANA],
    }
    for user, expected in seen.items():
        assert accounts(c.signed_in(user)) == expected
        assert accounts(c.signed_in(user), f"account={c.id(HANA)}") == [HANA] * (HANA in expected)
    assert accounts(c.with_key(BOSS, "read")) == []
    c.move(KIT, parent=c.id("/HR"))
    assert accounts(c.signed_in("/Sales/resetter")) == []


def test_a_shred_takes_the_addresses_even_of_attempts_that_were_not_written_yet(c, tmp_path):
    other, kit = c.replica(), c.id(KIT)
    attempt(c, "kit", PASSWORD), attempt(other, "kit", "not it"), attempt(c, "hana", "x", "::1")
    assert len(listed(c)) == 2
    attempt(c, "kit", "not it")
    c.shred(kit)
    c.recorder.write(c.now)
    log = c.node.take_log()
    assert ADDRESS.encode() not in log
    c.history.feed(c.store, log)
    c.meet(other)
    for node in c, other:
        assert sorted(str(entry["address"]) for entry in listed(node)) == ["::1", *["None"] * 3]
    assert ADDRESS.encode() not in (tmp_path / "history.sqlite").read_bytes()


def test_an_application_that_binds_all_day_adds_an_entry_an_hour_and_no_bind_is_lost(c):
    kit = c.id(KIT)
    for _ in range(DAY // 20):
        c.wait(20)
        note(c, kit, ADDRESS, succeeded=True)
        c.recorder.write(c.now)
    counts = [entry["count"] for entry in listed(c)]
    assert sum(counts) == DAY // 20 and counts[:10] == [1] * 10 and len(counts) < 10 + 4 + 24
    for _ in range(3):
        c.wait(HOUR)
        c.recorder.write(c.now)
    for _ in range(2):  # it had stopped, so they are kept singly again
        c.wait(1)
        note(c, kit, ADDRESS, succeeded=True)
    assert [entry["count"] for entry in listed(c)] == [*counts, 1, 1]


def test_a_flood_from_everywhere_is_bounded_and_counted_and_blurs_no_success(c, monkeypatch):
    monkeypatch.setattr(sign_ins, "MAX_FAILURE_KINDS", 20)
    monkeypatch.setattr(sign_ins, "MAX_UNKNOWN_LOGIN_KINDS", 5)
    for number in range(3000):
        note(c, f"account {number % 1000}", f"address {number}")
        note(c, None, f"address {number}")
    note(c, c.id(KIT), ADDRESS, succeeded=True)
    entries = listed(c)
    assert sum(entry["count"] for entry in entries) == 6001 and len(entries) < 100
    assert [entry["address"] for entry in entries if entry["succeeded"]] == [ADDRESS]
    for _ in range(6):
        c.wait(HOUR)
        c.recorder.write(c.now)
    note(c, c.id(KIT), ADDRESS)
    assert listed(c)[-1]["address"] == ADDRESS


def test_one_account_cannot_flood_by_changing_its_address_or_by_reading(c):
    kit = c.id(KIT)
    for number in range(1000):
        note(c, kit, f"address {number}", succeeded=True)
        c.recorder.write(c.now, for_reader=True)
    c.recorder.write(c.now, stopping=True)
    entries = listed(c, f"account={kit}")
    assert sum(entry["count"] for entry in entries) == 1000 and len(entries) < 250


def test_attempts_wait_in_memory_while_the_disk_refuses_them(c):
    c.history.catch_up()
    c.node.fail_storage("the disk is full")
    assert attempt(c, "kit", PASSWORD) == "ok"
    c.recorder.write(c.now)
    c.node.resume_storage()
    assert accounts(c) == [KIT]


def test_sign_ins_expire_with_the_history_and_are_no_part_of_the_audit(c):
    attempt(c, "kit", PASSWORD)
    assert accounts(c) == [KIT]
    archive, machine = c.history.archive, c.node.machine_id
    others = len(archive.select(Selection(), 1000)[0])
    events, place = archive.events_of(machine, 0, 1000)
    assert len(events) == others + 1
    for days in 0, 500:
        archive.expire(c.now.wall_us + days * DAY * 10**6, days * DAY * 10**6, DAY * 10**6)
    assert (accounts(c), archive.summary().dropped) == ([], others)
    attempt(c, "kit", "not it"), c.history.catch_up()
    assert len(archive.events_of(machine, place, 1000)[0]) == 1


def test_a_collector_gets_values_but_no_hidden_one(c):
    c.hide("Std-title")
    c.history.catch_up()
    _, place = c.history.archive.events_of(c.node.machine_id, 0, 1000)
    c.put(KIT, "Std-title", "Spy"), c.put(KIT, "surname", "Two\nlines")
    c.history.catch_up()
    events, _ = c.history.archive.events_of(c.node.machine_id, place, 1000)
    lines = [*map(json.loads, event_lines(c.store, events).splitlines())]
    values = [line["changes"][0]["values"][0] for line in lines]
    assert [(v["new"], v.get("withheld")) for v in values] == [("", True), ("Two\nlines", None)]


def last_sign_in(c, user=KIT):
    return c.store.entries[c.id(user)].value(c.store.ids[LAST])


def marks(c):
    """All by which a program that follows the directory would notice a change to Kit.

    A cursor is opaque, and also says how far the node had come when it was made.
    """
    query = "search?filter=(uid=kit)&attributes=modifyTimestamp"
    return [
        (
            caller.call("GET", query)["objects"][0]["attributes"],
            caller.call("GET", f"objects/{c.id(KIT)}")["usnChanged"],
            [change | {"cursor": ""} for change in caller.call("GET", "changes")["changes"]],
            caller.call("GET", "audit")["entries"],
        )
        for caller in (c, c.signed_in("/Sales/reader"))
    ]


def test_signing_in_changes_nothing_that_a_follower_sees_on_any_node(c):
    c.policy(lockoutFailures=3)
    app = App(c.signed_in(KIT))
    c.hide("Std-title"), c.put(KIT, "Std-title", "Spy")
    other = c.replica()
    before = marks(c), marks(other)
    for _ in range(2):
        c.wait(DAY), other.wait(DAY)
        assert attempt(c, "kit", "not it") == attempt(c, "kit", "nor this") == "unauthorized"
        c.login("kit", PASSWORD, code=app.code())
        c.meet(other)
        assert last_sign_in(c) == last_sign_in(other) == c.in_hours(0)[:10] + "T00:00:00Z"
        assert (marks(c), marks(other)) == before


def test_the_day_is_written_once_for_a_password_or_a_key_and_never_goes_back(c):
    attempt(c, "kit", "not it")
    assert last_sign_in(c) is None
    key = c.with_key(HANA, "read")
    attempt(c, "kit", PASSWORD), key.works()
    assert last_sign_in(c) == last_sign_in(c, HANA) is not None
    usn = c.store.state.usn
    attempt(c, "kit", PASSWORD), key.works()
    assert c.store.state.usn == usn
    assert outcome(c.signed_in("/Sales/admin").put, KIT, LAST, c.in_hours(100)) == "forbidden"
    c.put(KIT, LAST, later := c.in_hours(100))
    assert c.audit()[-1]["changes"][0]["attributes"] == [LAST]
    attempt(c, "kit", PASSWORD)
    assert last_sign_in(c) == later


def test_signing_in_on_two_sides_of_a_partition_is_no_conflict(c):
    other = c.replica()
    attempt(c, "kit", PASSWORD)
    c.wait(2 * DAY), other.wait(2 * DAY)
    attempt(other, "kit", PASSWORD), Ldap(other).bind(PASSWORD)
    later = last_sign_in(other)
    c.meet(other)
    assert last_sign_in(c) == later and c.call("GET", "journal") == []
