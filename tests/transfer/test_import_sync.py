"""``--sync`` makes what came from a source match the source's latest file."""

import json
from types import SimpleNamespace

import pytest

from tests.transfer.files import (
    change,
    contents,
    entry,
    given_values,
    group,
    members,
    reasons,
    signs_in,
    ssha,
    unit,
)

HEAD = "Employee number,Name,Login,Parent,Title,Groups\n"
STAFF = [f"{number},User {number},u{number},Sales,Clerk,Staff\n" for number in range(20)]
OLD, NEW, OWN = "old secret", "new secret", "plum tractor vinyl"


def feed(rows):
    return HEAD + "".join(rows)


def is_disabled(client, path):
    return client.attributes(path).get("Std-disabled") == [True]


@pytest.fixture
def sync(load, client):
    for name in ("Staff", "Admins"):
        client.create("/", name, "group")
    return lambda text, *options, status=0: load(text, "--sync", *options, status=status)


def test_a_days_changes_are_listed_made_and_undone(sync, client, ud):
    sync(feed(STAFF))
    before = contents(client)
    text = feed([*STAFF[2:], "0,Kit Roe,kit,IT,,Admins\n", "20,Ann,ann,Sales,Boss,\n"])
    rehearsed = sync(text, "--dry-run")
    assert contents(client) == before
    kit, ann = "/Sales/User 0", {"Std-employeeNumber": ["20"], "Std-uid": ["ann"]}
    expected = [
        {"object": "/Sales/User 1", "action": "edit", "attribute": "Std-disabled", "add": ["true"]},
        {"object": "/IT", "action": "create", "class": "organizationalUnit", "values": {}},
        {"object": kit, "action": "move", "to": "/IT/Kit Roe"},
        {"object": kit, "action": "edit", "attribute": "Std-title", "remove": ["Clerk"]},
        {"object": kit, "action": "edit", "attribute": "Std-uid", "add": ["kit"], "remove": ["u0"]},
        {"object": "/Sales/Ann", "action": "create", "class": "user"}
        | {"values": ann | {"Std-title": ["Boss"]}},
        {"object": "/Admins", "action": "edit", "attribute": "member", "add": [kit]},
        {"object": "/Staff", "action": "edit", "attribute": "member", "remove": [kit]},
    ]
    report = sync(text)
    assert rehearsed["changes"] == report["changes"] == expected
    assert members(client, "/Admins") == ["/IT/Kit Roe"] and is_disabled(client, "/Sales/User 1")
    usn = client.node().usn
    assert sync(text)["changes"] == [] and client.node().usn == usn
    ud("undo", report["unit"], "--yes")
    assert contents(client) == before
    assert sync(feed(STAFF))["changes"] == []


def test_the_plan_is_printed_by_object_and_value(sync, ud, tmp_path):
    sync(feed(STAFF))
    (tmp_path / "input").write_text(feed(STAFF).replace("u3,Sales,Clerk", "u3,Sales,Boss"))
    printed = ud("import", tmp_path / "input", "--sync", "--dry-run")
    assert "/Sales/User 3: Std-title: remove 'Clerk'; add 'Boss'\n" in printed


@pytest.mark.parametrize(
    "rows",
    [
        STAFF[:17],
        [row.replace("Clerk", "") for row in STAFF],
        [row.replace("Staff", "Admins") for row in STAFF[:3]] + STAFF[3:],
    ],
    ids=["cut short", "a blank column", "memberships"],
)
def test_taking_from_over_a_tenth_needs_yes(sync, client, rows):
    sync(feed(STAFF))
    usn = client.node().usn
    assert "over a tenth" in sync(feed(rows), status=1)["message"]
    assert "needs --yes" in reasons(sync(feed(rows), "--dry-run")["notes"])
    assert client.node().usn == usn
    assert sync(feed(rows), "--yes")["changes"]


def test_those_who_left_earlier_do_not_dull_the_guard(sync):
    sync(feed(STAFF))
    sync(feed(STAFF[:5]), "--yes")
    assert "1 of the 5 objects" in sync(feed(STAFF[:4]), status=1)["message"]


def test_the_absent_are_kept_disabled_or_deleted(sync, client):
    sync(feed([*STAFF[1:], "0,Kit,kit,Old/Older,,\n"]))
    assert sync(feed(STAFF[1:]), "--absent", "keep")["changes"] == []
    assert sync(feed(STAFF[1:]))["disabled"] == 1 and is_disabled(client, "/Old/Older/Kit")
    assert sync(feed(STAFF[1:]), "--absent", "delete")["deleted"] == 3
    assert "/Old" not in contents(client)


def test_a_sync_enables_only_those_whom_it_disabled(sync, load, client):
    sync(feed(STAFF))
    client.set("/Sales/User 0", "Std-disabled", True)
    load("Login,Status\nu2,suspended\n", "--update", "--source", "security")
    sync(feed(STAFF[3:]))
    assert is_disabled(client, "/Sales/User 1")
    sync(feed(STAFF))
    report = sync("Status," + "active,".join([HEAD, *STAFF]))
    assert reasons(report["notes"]).count("stays disabled") == 2
    assert [is_disabled(client, f"/Sales/User {n}") for n in range(3)] == [True, False, True]


@pytest.mark.parametrize(
    ("column", "closed"), [("Status", "Terminated"), ("accountExpires", "2001-02-03T00:00:00Z")]
)
def test_a_feed_that_loses_a_column_which_closes_accounts_needs_yes(sync, client, column, closed):
    others = "active," if column == "Status" else ","
    sync(f"{column},{HEAD}{closed}," + others.join(STAFF))
    before = client.attributes("/Sales/User 0")
    assert "has lost a column" in sync(feed(STAFF), status=1)["message"]
    assert client.attributes("/Sales/User 0") == before
    assert sync(feed(STAFF), "--yes")["changed"] == 1
    assert "unit" not in sync(feed(STAFF))


def test_what_came_from_elsewhere_is_not_touched(sync, load, client):
    client.create("/", "Boss", "user", {"Std-uid": "boss"})
    load("Login,Groups\ntemp,Staff\n", "--source", "contractors")
    sync(feed(STAFF))
    client.add("/Admins", "member", client.resolve("/Sales/User 0"))
    client.set("/Sales/User 0", "description", "set here")
    before = contents(client)
    text = feed([*STAFF, "30,Boss,boss,Sales,Clerk,Staff\n"])
    assert "--adopt" in reasons(sync(text, "--absent", "delete")["leftOut"])
    assert contents(client) == before
    sync(text, "--adopt")
    assert "/Sales/Boss" in members(client, "/Staff")
    sync(feed(STAFF))
    assert is_disabled(client, "/Sales/Boss")


def test_a_file_continues_the_source_that_it_resembles(sync, client, ud, tmp_path):
    def run(name, text, *options):
        (tmp_path / name).write_text(text)
        return ud.json("import", tmp_path / name, *options)

    assert run("hr-2031-02-03.csv", feed(STAFF))["source"] == "hr.csv"
    assert run("hr-2031-02-04.csv", feed(STAFF[1:]), "--sync")["disabled"] == 1
    assert run("latest.csv", feed(STAFF[2:]), "--sync")["disabled"] == 1
    for name, text in [("desks.csv", "Login,Desk\nu5,1\n"), ("temps.csv", feed(["99,T,t,,,\n"]))]:
        report = run(name, text, "--sync", "--yes")
        assert (report["source"], report["changed"]) == (name, 0)


def test_a_dump_takes_away_what_it_no_longer_has(sync, client):
    kit = "uid=kit,ou=a"
    lines = ["title: Boss", "nsAccountLock: true", f"userPassword: {ssha(OLD)}"]
    sync(unit("ou=a") + entry(kit, *lines) + group("cn=g", f"member: {kit},dc=x"))
    client.set("/a/kit", "description", "set here")
    sync(entry("uid=kit", lines[2]), "--yes")
    assert given_values(client, "/kit").keys() == {"Std-uid", "Std-rdnType", "description"}
    assert signs_in(client, "kit", OLD) and not {"/a", "/g"} & contents(client).keys()
    sync(entry("uid=kit"), "--yes")
    assert not signs_in(client, "kit", OLD)


def test_a_dn_that_passes_to_someone_else_is_a_new_account(sync, client):
    sync(entry("cn=Al Poe", "uid: al", f"userPassword: {ssha(OLD)}"))
    al = client.resolve("/Al Poe")
    sync(entry("cn=Al Poe", "uid: apoe2"), "--yes")
    assert client.resolve("/Al Poe") != al and is_disabled(client, al)
    assert not signs_in(client, "apoe2", OLD)


@pytest.mark.parametrize("form", [ssha, str], ids=["hashed", "clear"])
def test_a_password_that_was_changed_here_is_kept(sync, load, client, form):
    def dump(password):
        return "".join(entry(f"uid={one}", f"userPassword: {password}") for one in ("kit", "ann"))

    load(dump(form(OLD)))
    assert signs_in(client, "ann", OLD)  # which strengthens its hash, and is no change
    client.set_password("/kit", OWN)
    assert sync(dump(form(OLD)))["changes"] == []
    report = sync(dump(form(NEW)))
    assert "uid=kit,dc=x: keeps its password" in reasons(report["notes"])
    assert report["changes"] == [
        {"object": "/ann", "action": "set-secret", "attribute": "Std-password"}
    ]
    assert signs_in(client, "kit", OWN) and signs_in(client, "ann", NEW)
    load(dump(form(NEW)), "--update")
    assert reasons(sync(dump("!"), "--yes")["notes"]).count("is removed") == 2
    assert not signs_in(client, "kit", NEW)


def test_one_undo_takes_back_swaps_and_deletions(sync, client, ud):
    sync(feed(["1,A,a,X,,Staff\n", "2,B,b,X,,\n", "3,C,c,Y,,Staff\n"]))
    before = contents(client)
    after = feed(["1,B,b,X,,\n", "2,A,a,X,,Staff\n", "4,C,c,Y,,\n"])
    ud("undo", sync(after, "--yes", "--absent", "delete")["unit"], "--yes")
    assert contents(client) == before


def test_change_records_cannot_be_synced(sync):
    assert "whole entries" in reasons(sync(change("cn=a", "delete"), status=1)["problems"])


def test_a_delegate_syncs_their_own_unit(ud, client, server, tmp_path):
    sales = client.create("/", "Sales", "organizationalUnit")
    boss = client.create(sales, "Boss", "user", {"Std-uid": "boss"})
    client.add(sales, "Std-writers", boss)
    key = client.request("POST", f"/api/objects/{boss.id}/keys", {"scope": "write"})
    ud.server = SimpleNamespace(url=server.url, token=json.loads(key.body)["key"])
    for text in ("login,password\nkit,\nann,\n", "login,password\nkit,\n"):
        (tmp_path / "team.csv").write_text(text)
        ud("import", tmp_path / "team.csv", "--into", "/Sales", "--sync", "--yes")
    assert is_disabled(client, "/Sales/ann") and not is_disabled(client, "/Sales/Boss")


def test_a_new_attribute_that_names_a_leaver_is_text_as_in_a_first_import(load, client):
    options = "--sync", "--yes", "--source", "old"
    load(entry("cn=Kit") + entry("cn=Al"), *options)
    load(entry("cn=Kit", "mentor: cn=Al,dc=x"), *options)
    assert client.attributes("/Kit")["Imported-mentor"] == ["cn=Al,dc=x"]
