"""``--update`` takes away too."""

import json

import pytest

from tests.transfer.files import entry, given_values, group, members, signs_in, ssha
from ud_client import Client
from ud_client.transfer import Options, plan_import
from ud_client.transport.blocking import HttpTransport

KIT = entry("uid=kit")


@pytest.mark.parametrize("left", [[], ["member: cn=empty-membership-placeholder"], ["member:"]])
@pytest.mark.parametrize("line", ["member: uid=kit,dc=x", "memberUid: local"])
def test_a_group_loses_its_last_member(load, client, line, left):
    load(KIT + group("cn=g", line))
    load(KIT + group("cn=g", *left))
    assert given_values(client, "/g").keys() & {"member", "Std-localMember"}
    load(KIT + group("cn=g", *left), "--update")
    assert not given_values(client, "/g").keys() & {"member", "Std-localMember"}


def test_skipped_members_stay(load, client):
    load(KIT + group("cn=g", "member: uid=kit,dc=x"))
    load(group("cn=g") + group("cn=h", "member: uid=kit,dc=x"), "--update", "--skip", "member")
    assert members(client, "/g") == ["/kit"]


def test_a_groups_cell_is_all_of_a_users_groups(load, client):
    for name in ("Staff", "Admins"):
        client.create("/", name, "group")
    load("Login,Groups\nkit,Staff;Admins\nann,Admins\n")
    load("Login,Title\nkit,Boss\n", "--update")
    assert members(client, "/Admins") == ["/ann", "/kit"]
    report = load("Login,Groups\nkit,Staff\n", "--update")
    removal = {"object": "/Admins", "action": "edit", "attribute": "member", "remove": ["/kit"]}
    assert report["changes"] == [removal] and members(client, "/Admins") == ["/ann"]
    load("Login,Groups\nkit,\n", "--update")
    assert members(client, "/Staff") == []


def test_a_blank_cell_clears_and_a_missing_column_does_not(load, client):
    load("Login,Title,Phone,Manager,First name,First name\nkit,Boss,1,kit,Kit,Kat\n")
    blank = "Login,Title,Manager,First name\nkit,,,\n"
    assert load(blank)["changes"] == []
    load(blank, "--update")
    assert given_values(client, "/kit") == {"Std-uid": ["kit"], "Std-telephoneNumber": ["1"]}


def test_a_blank_cell_removes_only_an_imported_password(load, client):
    load(f"Login,Password\nkit,{ssha('old secret')}\nann,{ssha('old secret')}\n")
    client.set_password("/ann", "plum tractor vinyl")
    load("Login,Password\nkit,\nann,\n", "--update")
    assert not signs_in(client, "kit", "old secret")
    assert signs_in(client, "ann", "plum tractor vinyl")


def test_a_new_expiry_counts(load, client):
    def until(time):
        meta = {"attribute": "member", "value": "uid=kit,dc=x", "meta": {"expiry": [time]}}
        return KIT + group("cn=g", "member: uid=kit,dc=x", f"udMeta: {json.dumps(meta)}")

    load(until("2099-01-01T00:00:00Z"))
    assert load(until("2098-01-01T01:00:00+01:00"), "--update")["changed"] == 1
    (held,) = (one for one in client.get("/g").attributes if one.name == "member")
    assert held.values[0].meta == {"expiry": ["2098-01-01T00:00:00Z"]}
    assert load(until("2098-01-01T01:00:00+01:00"), "--update")["changes"] == []
    load(until("2001-01-01T00:00:00Z"), "--update")
    assert list(client.groups("/kit")) == []


@pytest.mark.parametrize(
    ("locked", "unlocked"),
    [
        ("nsAccountLock: true", "nsAccountLock: false"),
        ("userAccountControl: 514", "userAccountControl: 512"),
        ("status: suspended", "status: active"),
        ("shadowExpire: 5", "shadowExpire: -1"),
    ],
)
def test_an_account_is_unlocked(load, client, locked, unlocked):
    password = f"userPassword: {ssha('old secret')}"
    load(entry("uid=kit", password, locked))
    load(entry("uid=kit", password, unlocked))
    load(entry("uid=kit", password), "--update")
    assert not signs_in(client, "kit", "old secret")
    load(entry("uid=kit", password, unlocked), "--update")
    assert signs_in(client, "kit", "old secret")


def test_a_small_file_reads_only_what_it_names(load, server):
    load("".join(entry(f"uid=u{number},ou=People") for number in range(50)))
    seen = []

    class Recording(HttpTransport):
        def send(self, call, timeout):
            seen.append(call.target)
            return super().send(call, timeout)

    text = entry("uid=new,ou=People", "mail: n@x", "manager: uid=u7,ou=People,dc=x")
    with Client(server.url, server.token, transport=Recording(server.url)) as client:
        plan_import(client, text.encode(), Options(update=True))
        answers = b"".join(client.request("GET", target).body for target in list(seen))
    assert b"/People/u7" in answers and b"/People/u8" not in answers
