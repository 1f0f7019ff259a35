"""Password policies come along, and so does what a directory only implies."""

import struct
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.data import SUFFIX
from tests.transfer.files import binary, entry, group, members, reasons, signs_in, unit
from tests.transfer.openldap import needs_openldap, search
from tests.transfer.test_import_accounts import PASSWORD, admitted, ago, user
from ud_client import Client
from ud_client.transfer import Options, plan_import, send_plan
from ud_server import ephemeral

DAY = 86_400
ROOT = "dn: dc=x\nobjectClass: domain\n\n"


def ticks(**span):
    since_1601 = datetime.now(UTC) - timedelta(**span) - datetime(1601, 1, 1, tzinfo=UTC)
    return since_1601 // timedelta(microseconds=1) * 10


def policy(dn, *lines):
    return entry(dn, *lines, kind="ldapSubentry")


def rules(client, path):
    held = client.sign_in_status(path).policy
    return held.min_length, held.max_age_seconds, held.passwords_remembered, held.lockout_failures


# Each holds kit to 14 characters, 90 days, 5 passwords and 3 failures, and leaves al free.
SOURCES = {
    "OpenLDAP": ROOT
    + policy("cn=default", "pwdMinLength: 14\npwdMaxAge: 7776000\npwdInHistory: 4")[:-1]
    + "pwdLockout: TRUE\npwdMaxFailure: 3\n\n"
    + policy("cn=lax", "pwdAttribute: userPassword\npwdMaxFailure: 1\npwdMinLength: 4")
    + user("kit,ou=Staff")
    + user("al", "pwdPolicySubentry: cn=lax,dc=x"),
    "389 DS": ROOT
    + policy(
        "cn=cn\\3DnsPwPolicyEntry\\2Cou\\3DStaff\\2Cdc\\3Dx,cn=nsPwPolicyContainer,ou=Staff",
        "passwordMinLength: 14\npasswordExp: on\npasswordMaxAge: 90d\npasswordHistory: on",
        "passwordInHistory: 4\npasswordLockout: on",
    )
    + user("kit,ou=Staff")
    + user("al"),
    "OpenDJ": policy(
        "cn=Staff policy",
        'subtreeSpecification: { base "ou=Staff" }\nds-pwp-max-password-age: 90 d',
        "ds-pwp-length-based-min-password-length: 14\nds-pwp-password-history-count: 4",
        "ds-pwp-lockout-failure-count: 3\nds-pwp-lockout-duration: 5 m",
    )
    + user("kit,ou=Staff")
    + user("al"),
    "FreeIPA": ROOT
    + policy("cn=global_policy,cn=kerberos", "krbPwdMinLength: 8\nkrbMaxPwdLife: 0")
    + policy(
        "cn=admins,cn=kerberos",
        "krbPwdMinLength: 14\nkrbMaxPwdLife: 7776000\nkrbPwdHistoryLength: 5\nkrbPwdMaxFailure: 3",
    )
    + group("cn=admins", "member: uid=kit,ou=Staff,dc=x")
    + user("kit,ou=Staff", "memberOf: cn=admins,dc=x")
    + user("al"),
    "Active Directory": "dn: dc=x\nobjectClass: domain\nmaxPwdAge: -9223372036854775808\n"
    "minPwdLength: 7\nlockoutThreshold: 0\nlockoutDuration: -18000000000\n\n"
    + policy(
        "cn=Strict",
        "msDS-MinimumPasswordLength: 14\nmsDS-MaximumPasswordAge: -77760000000000",
        "msDS-PasswordHistoryLength: 5\nmsDS-LockoutThreshold: 3",
        "msDS-PSOAppliesTo: uid=kit,ou=Staff,dc=x",
    )
    + user("kit,ou=Staff")
    + user("al"),
}


@pytest.mark.parametrize("source", SOURCES)
def test_each_user_is_held_to_the_rules_that_it_was(load, client, source):
    report = load(SOURCES[source])
    assert rules(client, "/Staff/kit") == (14, 90 * DAY, 5, 3)
    assert rules(client, "/al") == (12, None, 0, None)
    assert not [one for one in report["defined"] if "pwd" in one.lower() or "assword" in one]
    again = load(SOURCES[source], "--sync")
    assert (again["created"], again["changed"], again["links"]) == (0, 0, 0)


def test_one_policy_for_all_is_the_domains_and_what_it_loses_is_reported(load, client):
    text = policy("cn=default", "pwdMaxAge: 7776000\npwdMinAge: 60\npwdGraceAuthNLimit: 0")
    report = load(ROOT + text + user("kit"))
    assert report["created"] == 2 and client.get("/").values("Std-maxPasswordAge") == ["7776000"]
    assert "of its password policy, pwdMinAge: there is no" in reasons(report["leftOut"])


def test_a_policy_that_goes_into_a_unit_binds_nobody_else(load, client):
    client.create("/", "Old", "organizationalUnit")
    client.create("/", "Boss", "user")
    load(ROOT + policy("cn=default", "pwdMaxAge: 7776000") + user("kit"), "--into", "/Old")
    assert (rules(client, "/Old/kit")[1], rules(client, "/Boss")[1]) == (90 * DAY, None)


def test_a_sync_follows_the_policies_as_they_change(load, client):
    strict, lax = policy("cn=default", "pwdMaxAge: 7776000"), policy("cn=lax", "pwdMaxAge: 0")
    exempt = "pwdPolicySubentry: cn=lax,dc=x"
    for kit, al, ages in (
        (exempt, "", (None, 90 * DAY)),
        ("", exempt, (90 * DAY, None)),
        (exempt, exempt, (None, None)),
        ("", "", (90 * DAY, 90 * DAY)),
    ):
        users = user("kit", *kit.splitlines()) + user("al", *al.splitlines())
        load(ROOT + strict + lax + users, "--sync", "--yes")
        assert (rules(client, "/kit")[1], rules(client, "/al")[1]) == ages


@pytest.mark.parametrize("own", [[], [str(400 * DAY)]])
@pytest.mark.parametrize("top", [ROOT, ""], ids=["with the suffix", "without"])
def test_a_sync_takes_back_a_policy_that_the_file_has_dropped(load, client, own, top):
    client.set("/", "Std-maxPasswordAge", own)
    for age in (90 * DAY, 80 * DAY):
        limits = policy("cn=default", f"pwdMaxAge: {age}\npwdMinLength: 14")
        load(ROOT + limits + user("kit"), "--sync")
    client.set("/", "Std-minPasswordLength", 20)
    load(ROOT + user("kit"), "--update")
    assert rules(client, "/kit")[:2] == (20, 80 * DAY)
    refused = load(top + user("kit"), "--sync", "--absent", "keep", status=1)
    assert "takes back Std-maxPasswordAge for the whole domain" in refused["message"]
    load(top + user("kit"), "--sync", "--yes")
    assert rules(client, "/kit")[:2] == (20, 400 * DAY if own else None)
    assert "unit" not in load(top + user("kit"), "--sync")


def test_a_limit_that_is_no_number_stops_the_import(load):
    report = load(policy("cn=default", "pwdMaxAge: long") + user("kit"), status=1)
    assert "is no number" in reasons(report["problems"])


def test_age_idleness_and_failures_refuse_as_each_server_works_them_out(load, client):
    limits = "krbMaxPwdLife: 7776000\nkrbPwdMaxFailure: 3\nkrbPwdLockoutDuration: 600"
    failed = "krbLoginFailedCount: 3\nkrbLastFailedAuth: "
    people = {
        "recent": f"pwdLastSet: {ticks(days=80)}\nlastLoginTime: {ago(days=1)}",
        "timed": failed + ago(hours=1),
        "unlocked": f"{failed}{ago(minutes=2)}\nkrbLastAdminUnlock: {ago(minutes=1)}",
        "old": f"pwdLastSet: {ticks(days=100)}",
        "failed": failed + ago(minutes=1),
        "idle": f"lastLoginTime: {ago(days=200)}",
    }
    load(
        policy("cn=global_policy", limits)
        + policy("cn=inactivity", f"accountInactivityLimit: {100 * DAY}")
        + "".join(user(login, lines) for login, lines in people.items())
    )
    assert admitted(client, people) == ["recent", "timed", "unlocked"]


def test_a_password_ends_when_it_would_have_or_the_report_says_not(load, client):
    end = ago(days=-10)
    load(policy("cn=all", "passwordExp: on") + user("kit", f"passwordExpirationTime: {end}"))
    ends = datetime.fromisoformat(client.sign_in_status("/kit").password_expires_at)
    assert f"{ends:%Y%m%d%H%M%SZ}" == end and signs_in(client, "kit", PASSWORD)
    report = load(user("al", f"passwordExpirationTime: {end}"))
    assert "uid=al,dc=x: keeps its password after" in reasons(report["notes"])


def test_freeipas_way_of_signing_in_for_the_whole_domain_counts(load, client):
    config = entry("cn=ipaConfig", "ipaUserAuthType: radius", kind="nsContainer")
    load(config + user("al", "ipaUserAuthType: password") + user("bo"))
    assert admitted(client, ["al", "bo"]) == ["al"]


def sid(*parts):
    return binary("objectSid", b"\1\3\0\0\0\0\0\5" + struct.pack("<3I", 21, *parts))


def test_a_primary_group_gains_its_member_or_is_reported(load, client):
    report = load(
        unit("ou=Staff")
        + group("cn=Domain Users", sid(200, 513))
        + user("kit", sid(200, 1104), "primaryGroupID: 513")
        + user("other", sid(201, 1104), "primaryGroupID: 513")
    )
    assert members(client, "/Domain Users") == ["/kit"] and report["defined"] == []
    assert "primaryGroupID 513 (1): its group is not in the file" in reasons(report["leftOut"])


def test_shared_posix_ids_arrive_as_conflicts(load, client):
    text = "".join(
        entry(f"uid={name}", "uidNumber: 7") + group(f"cn={name}s", "gidNumber: 7") for name in "ab"
    )
    assert reasons(load(text)["notes"]).count("`ud conflicts` lists them") == 2
    assert sorted(one.path.endswith("s") for one in client.conflicts()) == [False, True]
    assert load(text)["changed"] == 0
    shared = {"name": "c", "class": "user", "attributes": {"Std-uidNumber": [{"value": "7"}]}}
    operations = [{"op": "create", "parent": "/", **shared}]
    assert client.request("POST", "/api/batch", {"operations": operations}).status >= 400


@needs_openldap
def test_hosts_see_an_id_that_a_file_shares_only_on_whoever_had_it_before():
    with ephemeral(ldap=True) as server, Client(server.url, server.token) as client:
        client.set("/Configuration", "Std-ldapSuffix", SUFFIX)
        client.grant("reader", client.create("/", "host", "user", {"Std-uid": "host"}), "/")
        client.set_password("/host", "plum tractor vinyl")

        def shown_after(**numbers):
            text = "".join(
                entry(f"uid={name}", f"uidNumber: {number}")
                + group(f"cn={name}s", f"gidNumber: {number}")
                for name, number in numbers.items()
            )
            send_plan(client, plan_import(client, text.encode(), Options(update=True)))
            bind = ("-D", f"cn=host,{SUFFIX}", "-w", "plum tractor vinyl")
            found = search(server.ldap_url, *bind, "(objectClass=*)", "uidNumber", "gidNumber")
            shown = sorted(dn.partition("=")[2] for dn, values in found.items() if values)
            assert len(search(server.ldap_url, *bind, "(|(uidNumber=*)(gidNumber=*))")) == len(
                shown
            )
            return " ".join(shown)

        assert shown_after(a=7, b=7, c=8) == "c cs"
        assert shown_after(a=7, b=7, c=8, d=8, e=7) == "c cs"
        assert shown_after(a=7, b=9, c=8, d=9, e=10) == "a as c cs e es"
