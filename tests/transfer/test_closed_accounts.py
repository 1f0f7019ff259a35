"""What was closed stays closed, and the report says who is let in."""

import pytest

from tests.transfer.files import entry, given_values, group, members, reasons, signs_in, ssha
from tests.transfer.test_import_sync import is_disabled
from ud_client import Client

SYNC = ("--sync", "--yes")
AT_WORK, LEFT = (f"login,Parent,Status\nal,Sales,{status}\n" for status in ("active", "left"))


@pytest.mark.parametrize("how", ["disable", "enable and disable", "offboard", "delegate"])
def test_a_disable_by_hand_outlasts_the_feeds(load, client, server, how):
    load(LEFT, *SYNC)
    if how == "offboard":
        client.offboard("/Sales/al")
    elif how == "delegate":
        client.grant("writer", client.create("/", "boss", "user"), "/Sales")
        with Client(server.url, client.create_key("/boss", "write").key) as delegate:
            delegate.set("/Sales/al", "Std-disabled", True)
    else:
        for step in how.split(" and "):
            client.set("/Sales/al", "Std-disabled", step == "disable")
    assert "did not disable it" in reasons(load(AT_WORK, *SYNC)["notes"])
    assert is_disabled(client, "/Sales/al")


def test_an_update_or_an_undo_leaves_the_disable_with_the_feed(load, client, ud):
    load(LEFT, *SYNC)
    load(LEFT, "--update")
    unit = load(AT_WORK, *SYNC)["unit"]
    assert not is_disabled(client, "/Sales/al")
    ud("undo", unit, "--yes")
    assert is_disabled(client, "/Sales/al")
    load(AT_WORK, *SYNC)
    assert not is_disabled(client, "/Sales/al")


def test_nobody_is_told_to_skip_the_status(load):
    notes = reasons(load("login,Status\nal,On leave\n")["notes"])
    assert "is disabled: Status 'On leave'" in notes and "--skip" not in notes


@pytest.mark.parametrize("cell", ["########", "?"])
def test_a_date_that_cannot_be_seen_is_not_never(load, cell):
    report = load(f"login,End date\nal,{cell}\nkit,-\nbo,#N/A\n", status=1)
    assert reasons(report["problems"]).count("is no date") == 1


def test_whoever_only_samba_refused_is_named(load, client):
    report = load(
        entry("uid=al", "sambaAcctFlags: [UD ]")
        + entry("uid=bo", "sambaKickoffTime: 1000")
        + entry("uid=kit", "sambaAcctFlags: [UX ]", "sambaKickoffTime: 0")
    )
    named = [note["entry"] for note in report["notes"] if "Samba" in note["reason"]]
    assert named == ["uid=al,dc=x", "uid=bo,dc=x"]
    assert given_values(client, "/al")["Imported-sambaAcctFlags"] == ["[UD ]"]


def test_a_lock_mark_is_not_called_an_unknown_hash(load):
    report = load(entry("uid=al", "userPassword: {CRYPT}!$6$salt$hash"))
    assert "a mark for a locked account" in reasons(report["leftOut"])


def test_an_undo_brings_back_a_local_member(load, client, ud):
    load(group("cn=ops", "memberUid: root"), *SYNC)
    ud("undo", load(group("cn=ops"), *SYNC)["unit"], "--yes")
    assert given_values(client, "/ops")["Std-localMember"] == ["root"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("login,Status\nal,left\n", "Status"),
        ("login,End date\nal,2020-02-03\n", "End date"),
        (entry("uid=al", "nsAccountLock: true"), "nsAccountLock"),
    ],
    ids=["status", "date", "ldif"],
)
def test_a_sync_asks_once_before_it_skips_what_closed_accounts(load, text, name):
    load(text, "--sync")
    load(text, "--skip", name)
    assert "can open accounts" in load(text, "--sync", "--skip", name, status=1)["message"]
    load(text, *SYNC, "--skip", name)
    assert "unit" not in load(text, "--sync", "--skip", name)


def test_a_source_may_skip_its_status_from_the_start(load):
    load(LEFT, "--skip", "Status")
    assert load(LEFT, "--sync", "--skip", "Status")["changes"] == []


def test_a_password_that_outlives_the_sources_is_named(load, client):
    password = "plum tractor vinyl"
    load(entry("uid=al", f"userPassword: {ssha('old')}"), *SYNC)
    client.set_password("/al", password)
    assert "though the file has none" in reasons(load(entry("uid=al"), *SYNC)["notes"])
    assert signs_in(client, "al", password)


def test_a_delegates_undo_leaves_the_mark_that_it_may_not_set(load, client, server):
    load(LEFT, *SYNC)
    client.set("/Sales/al", "Std-disabled", False)
    client.grant("writer", client.create("/", "boss", "user"), "/Sales")
    with Client(server.url, client.create_key("/boss", "write").key) as delegate:
        delegate.unit("slip").set("/Sales/al", "Std-disabled", True)
        left = delegate.undo("slip").left
    assert [one.attribute for one in left] == ["Std-disabledByImport"]
    assert not is_disabled(client, "/Sales/al")


@pytest.mark.parametrize("mode", [SYNC, ("--update",)])
def test_whoever_loses_an_end_or_gets_a_later_one_is_named(load, client, mode):
    load("login,End date\nal,\nbo,2090-02-03\nkit,2090-02-03\n", *SYNC)
    client.set("/al", "Std-accountExpires", "2020-01-01T00:00:00Z")
    notes = load("login,End date\nal,\nbo,2091-02-03\nkit,2089-02-03\n", *mode)["notes"]
    named = {one["entry"]: one["reason"] for one in notes if "was to end" in one["reason"]}
    assert [*named] == ["/al", "/bo"]
    assert "2020-01-01" in named["/al"] and "2091-02-04" in named["/bo"]


def test_a_disable_that_was_undone_does_not_keep_an_import_from_being_undone(load, client):
    unit = load(AT_WORK, *SYNC)["unit"]
    client.unit("slip").set("/Sales/al", "Std-disabled", True)
    client.undo("slip")
    client.undo(unit)
    assert not [*client.search("(Std-uid=al)")]


@pytest.mark.parametrize("absent", ["disable", "delete"])
def test_a_member_uid_is_a_member_just_while_its_user_is_in_the_file(load, client, absent):
    ops, options = group("cn=ops", "memberUid: kit"), (*SYNC, "--absent", absent)
    for has_kit in (True, False, True):
        load(ops + entry("uid=kit") * has_kit, *options)
        held = given_values(client, "/ops")
        assert ("member" in held, "Std-localMember" in held) == (has_kit, not has_kit)


def test_a_local_member_stays_so_when_a_user_from_elsewhere_takes_its_login(load, client):
    load(group("cn=ops", "memberUid: root"), *SYNC)
    client.create("/", "Root", "user", {"Std-uid": "root"})
    load(group("cn=ops", "memberUid: root"), *SYNC)
    assert members(client, "/ops") == []


@pytest.mark.parametrize(("absent", "is_named"), [("disable", False), ("keep", True)])
def test_no_reference_names_a_user_who_has_left_the_file(load, client, absent, is_named):
    load(entry("uid=kit") + entry("uid=al"), *SYNC)
    later = entry("uid=al", "manager: uid=kit,dc=x") + group("cn=ops", "member: uid=kit,dc=x")
    report = load(later, *SYNC, "--absent", absent)
    assert members(client, "/ops") == ["/kit"] * is_named
    assert len(report["leftOut"]) == (0 if is_named else 2)


def test_a_leavers_name_or_login_passes_to_a_namesake_only_within_the_file(load, client):
    headings, stayers = "Class,Login,Name,Parent,Members\n", "user,al2,Al,B,\nuser,jo2,Jo,B,\n"
    leavers = "user,al1,Al,A,\nuser,jo,Joanna,A,\nuser,li1,Li,A,\nuser,bo,Boris,A,\n"
    load(headings + stayers + leavers, *SYNC)
    for name in ("Li", "Bo"):
        client.create("/", name, "user")
    report = load(headings + stayers + "group,,Ops,,Al;Jo;Li;Bo\n", *SYNC)
    assert members(client, "/Ops") == ["/B/Al", "/B/Jo"]
    assert len(report["leftOut"]) == 2
