"""Whom the old directory refuses, this one refuses."""

from base64 import b32encode
from datetime import UTC, datetime, timedelta
from hashlib import sha256

import pyotp
import pytest

from tests.transfer.files import binary, change, entry, reasons, signs_in, ssha
from ud_client import Client
from ud_client.transfer import Options, plan_import, send_plan

PASSWORD = "old secret"
POLICY = entry(
    "cn=default",
    "objectClass: pwdPolicy",
    "pwdAttribute: userPassword",
    "pwdMaxAge: 7776000",
    "pwdMaxIdle: 31536000",
    "pwdLockoutDuration: 900",
    kind="device",
) + entry("cn=lax", "objectClass: pwdPolicy", "pwdAttribute: userPassword", kind="device")
PAST, FUTURE = "20200101000000Z", "20990101000000Z"
SECRET = bytes(range(200, 220))


def ago(**span):
    return f"{datetime.now(UTC) - timedelta(**span):%Y%m%d%H%M%SZ}"


def user(login, *lines):
    return entry(f"uid={login}", f"userPassword: {ssha(PASSWORD)}", *lines)


def admitted(client, logins):
    return [login for login in logins if signs_in(client, login, PASSWORD)]


REFUSED = [
    f"pwdStartTime: {FUTURE}",
    "shadowExpire: 100",
    f"pwdChangedTime: {PAST}",
    f"pwdLastSuccess: {PAST}",
    "pwdAccountLockedTime: 000001010000Z",
    "pwdAccountLockedTime: {just now}",
    f"pwdAccountLockedTime: {PAST}\npwdPolicySubentry: cn=lax,dc=x",
    f"passwordExpirationTime: {PAST}",
    f"accountUnlockTime: {FUTURE}",
    "nsRoleDN: cn=nsManagedDisabledRole,dc=x",
    "nsAccountLock: true\nStd-disabled: FALSE",
    "ds-pwp-account-disabled: true",
    f"ds-pwp-account-expiration-time: {PAST}",
    f"krbPrincipalExpiration: {PAST}\npwdEndTime: {FUTURE}",
    f"krbPasswordExpiration: {PAST}",
    "ipaUserAuthType: radius",
    "oathHOTPToken: cn=token,dc=x",
    "oathTOTPToken: cn=missing,dc=x",
    "userAccountControl: 262656",
    "userWorkstations: desk1",
    "pwdStartTime: soon",
]
ADMITTED = [
    f"pwdStartTime: {PAST}",
    "pwdChangedTime: {just now}",
    f"pwdChangedTime: {PAST}\npwdPolicySubentry: cn=lax,dc=x",
    f"pwdAccountLockedTime: {PAST}",
    f"accountUnlockTime: {PAST}",
    f"krbPasswordExpiration: {FUTURE}",
    "lockoutTime: 0\nuserAccountControl: 512\n" + binary("logonHours", b"\xff" * 21),
]


@pytest.mark.parametrize("lines", REFUSED + ADMITTED)
def test_an_account_signs_in_only_if_it_did(load, client, lines):
    text = POLICY + user("kit", lines.replace("{just now}", ago(minutes=1)))
    report = load(text)
    assert signs_in(client, "kit", PASSWORD) == (lines in ADMITTED)
    assert not [one for one in report["defined"] if "pwd" in one or "oath" in one]
    assert load(text)["changed"] == 0


@pytest.mark.parametrize(
    ("heading", "open_", "closed"),
    [
        ("Enabled", "True", "False"),
        ("status", "ACTIVE", "SUSPENDED"),
        ("Status [READ ONLY]", "Active", "On leave"),
        ("Block sign in (Yes/No) [accountEnabled] Required", "No", "Yes"),
        ("nsAccountLock", "no", "yes"),
    ],
)
def test_a_column_disables(load, client, heading, open_, closed):
    report = load(f"login,password,{heading}\nal,{PASSWORD},{open_}\nbo,{PASSWORD},{closed}\n")
    assert admitted(client, ["al", "bo"]) == ["al"] and report["defined"] == []
    assert ("/bo: is disabled" in reasons(report["notes"])) == (closed == "On leave")


def test_a_status_of_the_sites_own_is_kept_and_disables_only_by_a_known_word(load, client):
    client.define_attribute("Acme-status", "user", aliases="status")
    load(f"login,password,status\nal,{PASSWORD},Part-time\nbo,{PASSWORD},Suspended\n")
    assert admitted(client, ["al", "bo"]) == ["al"]
    assert client.get("/al").values("Acme-status") == ["Part-time"]


@pytest.mark.parametrize(
    "lines", ["pwdReset: TRUE", "pwdLastSet: 0", "pwdPolicySubentry: cn=elsewhere,dc=x"]
)
def test_a_forced_change_comes_along(load, client, lines):
    load(user("kit", lines))
    assert client.get("/kit").values("Std-mustChangePassword") == ["true"]


def test_a_later_file_closes_an_account(load, client):
    load(user("al") + user("bo"))
    load(POLICY + user("al", f"pwdChangedTime: {PAST}"), "--update")
    load(change("uid=bo", "modify", "replace: pwdStartTime", f"pwdStartTime: {FUTURE}"))
    assert admitted(client, ["al", "bo"]) == []


def openldap_token(secret):
    parameters = "oathOTPLength: 8", "oathTOTPTimeStepPeriod: 60"
    return (
        entry("cn=otp", *parameters, "oathHMACAlgorithm: 1.2.840.113549.2.9", kind="device")
        + user("kit", "oathTOTPToken: cn=token,dc=x")
        + entry(
            "cn=token", binary("oathSecret", secret), "oathTOTPParams: cn=otp,dc=x", kind="device"
        )
    )


def freeipa_token(secret):
    return user("kit") + entry(
        "ipatokenUniqueID=1",
        "ipatokenOwner: uid=kit,dc=x",
        binary("ipatokenOTPkey", secret),
        "ipatokenOTPdigits: 8\nipatokenTOTPtimeStep: 60\nipatokenOTPalgorithm: sha256",
        kind="ipatokenTOTP",
    )


@pytest.mark.parametrize("file_with", [openldap_token, freeipa_token])
def test_a_totp_token_comes_along_and_an_update_replaces_it(load, client, file_with):
    def login(secret):
        app = pyotp.TOTP(b32encode(secret).decode(), digits=8, digest=sha256, interval=60)
        body = {"login": "kit", "password": PASSWORD, "code": app.now()}
        return client.request("POST", "/api/login", body).status

    lost = SECRET[::-1]
    load(file_with(lost))
    assert load(file_with(lost))["changed"] == 0
    assert client.get("/").values("Std-requireLdapCode") == ["true"]
    assert not signs_in(client, "kit", PASSWORD)
    load(file_with(SECRET), "--update")
    assert (login(lost), login(SECRET)) == (401, 200)


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("TOTP secret", b32encode(SECRET).decode()),
        ("mfa_secret", "not-base-32!"),
        ("Password Hash Function [UPLOAD ONLY]", "MD5"),
    ],
)
def test_the_password_cell_alone_is_not_enough(load, client, heading, cell):
    report = load(f"login,password,{heading}\nal,{PASSWORD},\nbo,{PASSWORD},{cell}\n")
    assert admitted(client, ["al", "bo"]) == ["al"] and cell not in str(report)


@pytest.mark.parametrize("file_with", [openldap_token, freeipa_token])
@pytest.mark.parametrize("place", ["/", "/Old"])
def test_a_sync_replaces_and_removes_the_token_that_it_gave(load, client, file_with, place):
    def sync(text, *options, status=0):
        return load(text, "--sync", "--into", place, *options, status=status)

    def takes(secret):
        app = pyotp.TOTP(b32encode(secret).decode(), digits=8, digest=sha256, interval=60)
        body = {"login": "kit", "password": PASSWORD, "code": app.now()}
        return client.request("POST", "/api/login", body).status == 200

    client.create("/", "Old", "organizationalUnit")
    lost = SECRET[::-1]
    sync(file_with(lost))
    sync(file_with(SECRET))
    assert not takes(lost) and takes(SECRET)
    assert "takes back Std-requireLdapCode" in sync(user("kit"), status=1)["message"]
    assert "loses its TOTP secret" in reasons(sync(user("kit"), "--yes")["notes"])
    assert signs_in(client, "kit", PASSWORD)
    assert "Std-requireLdapCode" not in client.attributes("/")
    assert "unit" not in sync(user("kit"))
    sync(file_with(lost))
    assert not signs_in(client, "kit", PASSWORD)


def test_a_sync_leaves_the_second_factors_of_others(load, client):
    def sync(source, login, secret):
        text = f"login,password,TOTP secret\n{login},{PASSWORD},{secret}\n"
        return reasons(load(text, "--sync", "--yes", "--source", source)["notes"])

    sync("hr", "al", b32encode(SECRET).decode())
    sync("lab", "bo", b32encode(SECRET).decode())
    client.set("/al", "Std-totp", b32encode(SECRET[::-1]).decode())
    assert "--ldap-code stays" in sync("hr", "al", "")
    assert admitted(client, ["al", "bo"]) == []
    assert client.get("/").values("Std-requireLdapCode") == ["true"]


def test_a_writer_of_one_place_cannot_have_the_code_taken_from_its_users(load, client, server):
    def sync(source, login, secret, *options):
        text = f"login,password,TOTP secret\n{login},{PASSWORD},{secret}\n"
        return load(text, "--sync", "--yes", "--source", source, *options)

    client.create("/", "Lab", "organizationalUnit")
    sync("hr", "al", b32encode(SECRET).decode())
    sync("lab", "bo", b32encode(SECRET).decode(), "--into", "/Lab")
    client.grant("writer", client.create("/", "boss", "user"), "/Lab")
    with Client(server.url, client.create_key("/boss", "write").key) as delegate:
        (stored,) = delegate.get("/Lab").values("Std-importSource")
        delegate.set("/Lab", "Std-importSource", stored.replace("Std-totp", "Std-title"))
    notes = reasons(sync("hr", "al", "")["notes"])
    assert client.get("/").values("Std-requireLdapCode") == ["true"]
    assert "--ldap-code stays, as /Lab/bo" in notes
    sync("lab", "bo", "", "--into", "/Lab")
    client.set("/Lab", "Std-importSource", stored.replace("Std-totp", "Std-title"))
    sync("hr", "al", "")
    assert "Std-requireLdapCode" not in client.attributes("/")


def test_those_whom_a_sync_keeps_still_bind_with_their_codes(load, client):
    load(openldap_token(SECRET) + user("al"), "--sync")
    load(user("al"), "--sync", "--absent", "keep", "--yes")
    assert client.get("/").values("Std-requireLdapCode") == ["true"]


def test_a_sync_adopts_a_totp_secret_and_tells_of_one_that_was_removed_here(load, client):
    def sync(secret):
        text = f"login,password,TOTP secret\nal,{PASSWORD},{secret}\n"
        return load(text, "--sync", "--yes")

    old, new = (b32encode(one).decode() for one in (SECRET, SECRET[::-1]))
    sync("")
    client.set("/al", "Std-totp", old)
    sync(old)
    assert "unit" not in sync(old)
    assert [one["action"] for one in sync(new)["changes"]] == ["set-secret"]
    client.set("/al", "Std-totp", [])
    assert "lacks the file's TOTP secret" in reasons(sync(new)["notes"])


def test_a_change_record_removes_a_totp_secret(load, client):
    load(openldap_token(SECRET))
    load(change("uid=kit", "modify", "delete: Std-totp"))
    assert signs_in(client, "kit", PASSWORD)


def test_a_file_without_its_policy_says_so(load):
    assert "no password policy" in reasons(load(user("kit", f"pwdChangedTime: {PAST}"))["notes"])


@pytest.mark.parametrize("name", ["all.ldif", "all.csv"])
def test_our_own_export_changes_no_account(load, client, ud, tmp_path, name):
    client.define_attribute("Acme-status", "user", aliases="status")
    load(POLICY + user("al", f"pwdChangedTime: {ago(days=1)}", "status: Part-time"))
    ud("export", tmp_path / name)
    assert ud.json("import", tmp_path / name, "--update")["changed"] == 0
    assert signs_in(client, "al", PASSWORD)


def test_an_undo_says_who_is_left_with_the_password_alone(load, client, ud):
    def undo(text):
        left = ud.json("undo", load(text, "--sync", "--yes")["unit"], "--yes")["left"]
        return [one["object"]["path"] for one in left if "password alone" in one["reason"]]

    load(openldap_token(SECRET), "--sync")
    assert undo(openldap_token(SECRET[::-1])) == []
    assert undo(user("kit")) == ["/kit"]


def test_a_delegates_sync_names_the_secrets_and_rules_that_it_cannot_take_back(
    load, client, server
):
    options = Options(format="csv", sync=True, source="hr", into="/Old")
    head, as_admin = "login,password,TOTP secret,title\n", ("--source", "hr", "--into", "/Old")
    client.create("/", "Old", "organizationalUnit")
    load(f"{head}kit,{PASSWORD},{b32encode(SECRET).decode()},Clerk\n", "--sync", *as_admin)
    client.grant("writer", client.create("/", "al", "user"), "/Old")
    client.grant("reader", "/al", "/")
    text = f"{head}kit,,,Boss\n"
    with Client(server.url, client.create_key("/al", "write").key) as delegate:
        plan = plan_import(delegate, text.encode(), options)
        send_plan(delegate, plan)
        assert not plan_import(delegate, text.encode(), options).size()
    notes = "\n".join(map(str, plan.report.notes))
    assert "/kit: keeps any password and TOTP secret that an import gave it" in notes
    assert "keeps Std-requireLdapCode" in notes
    assert client.get("/Old/kit").values("Std-title") == ["Boss"]
    assert "loses its TOTP" in reasons(load(text, "--sync", "--yes", *as_admin)["notes"])
    assert "Std-requireLdapCode" not in client.attributes("/")
