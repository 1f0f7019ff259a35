"""What a sync does about policies, grants and offboardings that its source knows nothing of."""

import pytest

from tests.transfer.files import entry, group, members, reasons
from tests.transfer.test_stopped_syncs import RULE

SYNC = ("--sync", "--yes")
FREED = "is freed of the sign-in rules"


@pytest.fixture
def groups(client):
    for name in ("Secure", "Staff"):
        client.create("/", name, "group")
    client.set("/Secure", "Std-requireSecondFactor", "true")


def staff(kit):
    return f'login,groups\nkit,"{kit}"\nann,\n'


@pytest.mark.parametrize("mode", [SYNC, ("--update",)])
@pytest.mark.parametrize("name", ["Secure", "/Secure"])
def test_a_name_that_means_no_group_lifts_no_policy(load, client, groups, name, mode):
    load(staff(f"{name}\nStaff"), *mode)
    client.move("/Secure", name="MFA")
    report = load(staff(name), *mode)
    assert (members(client, "/MFA"), members(client, "/Staff")) == (["/kit"], [])
    assert "/kit: stays in /MFA" in reasons(report["notes"])
    assert load(staff(name), *mode)["changes"] == []
    report = load(staff("Staff"), *mode)
    assert members(client, "/MFA") == []
    assert f"/kit: {FREED} Std-requireSecondFactor of /MFA" in reasons(report["notes"])


def test_a_mistyped_name_lifts_no_policy_of_a_group_further_up(load, client, groups):
    client.set("/Secure", "member", [client.get("/Staff").id])
    load(staff("Staff"), *SYNC)
    load(staff("Stafff"), *SYNC)
    assert members(client, "/Staff") == ["/kit"]


KIT, TEAM, STRICT = "member: cn=Kit,dc=x", "member: cn=Team,dc=x", f"{RULE}: 3"


@pytest.mark.parametrize(
    ("after", "is_freed"),
    [
        (group("cn=Team", "member: cn=Kitt,dc=x") + group("cn=Top", TEAM, STRICT), True),
        (group("cn=Team", KIT) + group("cn=Top", STRICT), True),
        (group("cn=Team", KIT) + group("cn=Top", TEAM), True),
        (group("cn=Team", KIT), True),
        (group("cn=Team") + group("cn=Top", KIT, STRICT), False),
    ],
)
def test_the_report_names_whoever_is_freed_of_a_policy(load, after, is_freed):
    people = entry("cn=Kit") + entry("cn=Al")
    load(people + group("cn=Team", KIT) + group("cn=Top", TEAM, STRICT), *SYNC)
    notes = load(people + after, *SYNC)["notes"]
    assert [one["entry"] for one in notes if FREED in one["reason"]] == ["/Kit"] * is_freed


def test_an_emptied_ou_stays_while_it_holds_a_grant_made_here(load, client):
    load("login,parent\nkit,EU/Sales\nann,IT\n", *SYNC)
    client.grant("reader", "/IT/ann", "/EU/Sales")
    moved = "login,parent\nkit,IT\nann,IT\n"
    assert "/EU/Sales: is not in the file, but" in reasons(load(moved, *SYNC)["notes"])
    assert load(moved, *SYNC)["changes"] == []
    client.revoke("reader", "/IT/ann", "/EU/Sales")
    assert load(moved, *SYNC)["deleted"] == 2


def test_a_deleted_group_is_reported_with_what_it_was_given_here(load, client, groups):
    load(entry("cn=Kit") + group("cn=Team", KIT), *SYNC)
    client.grant("reader", "/Team", "/Staff")
    client.grant("writer", "/Kit", "/Team")
    client.set("/Team", RULE, "3")
    client.set("/Staff", "member", [client.get("/Team").id])
    report = load(entry("cn=Kit"), *SYNC)
    (note,) = (one["reason"] for one in report["notes"] if one["entry"] == "/Team")
    assert report["deleted"] == 1 and RULE in note
    assert "member of /Staff" in note and note.count(" of /Staff") == 2 and note.count("its ") == 2


@pytest.mark.parametrize(
    "file", [staff("Staff"), entry("uid=kit") + group("cn=Team", "member: uid=kit,dc=x")]
)
def test_an_offboarded_user_gets_no_group_back_until_enabled(load, client, groups, file):
    team = "/Team" if "Team" in file else "/Staff"
    load(file, *SYNC)
    client.offboard("/kit")
    report = load(file, *SYNC)
    assert (report["changes"], report["changed"], report["links"]) == ([], 0, 0)
    assert f"/kit: was disabled here, so it is not made member of {team}" in reasons(
        report["notes"]
    )
    client.set("/kit", "Std-disabled", [])
    load(file, *SYNC)
    assert members(client, team) == ["/kit"]


def test_a_user_who_was_disabled_here_still_comes_under_their_policy(load, client, groups):
    load(staff(""), *SYNC)
    client.set("/kit", "Std-disabled", "true")
    notes = reasons(load(staff("Secure;Staff"), *SYNC)["notes"])
    assert (members(client, "/Secure"), members(client, "/Staff")) == (["/kit"], [])
    assert "but joins /Secure" in notes


def test_a_user_whom_the_source_disabled_follows_the_file(load, client, groups):
    load("login,status,groups\nkit,suspended,\n", *SYNC)
    load("login,status,groups\nkit,suspended,Staff\n", *SYNC)
    assert members(client, "/Staff") == ["/kit"]


def test_the_guard_has_a_code(load):
    load(staff(""), *SYNC)
    assert load("login\nann\n", "--sync", status=1)["error"] == "needs-confirmation"


def test_a_sudo_rule_goes_though_it_holds_a_grant_made_here(load, client):
    rule = entry("cn=all", "sudoUser: kit", "sudoHost: ALL", "sudoCommand: ALL", kind="sudoRole")
    load(entry("uid=kit") + rule, *SYNC)
    client.grant("reader", "/kit", "/all")
    report = load(entry("uid=kit"), *SYNC)
    assert report["deleted"] == 1
    assert "/all: is deleted, and with it what was set here" in reasons(report["notes"])


def test_an_offboarded_user_gets_no_group_back_by_adoption(load, client, groups):
    load(staff("Staff"), "--source", "old")
    client.offboard("/kit")
    load(staff("Staff"), *SYNC, "--adopt", "--source", "hr")
    assert members(client, "/Staff") == []


def test_a_user_who_was_enabled_here_needs_no_change(load, ud):
    file = "login,status\nkit,Active\nal,Terminated\n"
    load(file, *SYNC)
    ud("user", "disable", "kit")
    ud("user", "enable", "kit")
    assert load(file, *SYNC)["changes"] == []


def test_a_grant_that_is_withheld_is_not_counted(load, client):
    people = entry("uid=kit") + entry("uid=al")
    load(people, *SYNC)
    client.set("/al", "Std-disabled", "true")
    grants = (f"Std-readers: uid={login},dc=x" for login in ("kit", "al"))
    notes = reasons(load(people + group("cn=Ops", *grants), *SYNC)["notes"])
    assert "grants Std-readers to 1" in notes


def test_a_policys_limit_is_not_said_to_be_unenforced(load):
    policy = entry("cn=default", "pwdAttribute: userPassword", "pwdMaxAge: 86400", kind="pwdPolicy")
    left_out = reasons(load(policy + entry("uid=kit"))["leftOut"])
    assert "pwdMaxAge (1): read as part of a password policy" in left_out
