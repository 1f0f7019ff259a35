"""A running OpenLDAP with ppolicy, otp, sudo, automount and a schema of its own is moved here and
back. Who binds, and what each account sees, is compared on the three servers."""

import json
import shlex
import sys
import time
from base64 import b32encode
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pyotp
import pytest

from benchmarks.data import DOMAIN, SUFFIX
from tests.daemons import Udd, free_port, new_domain
from tests.hosts.host import PROGRAMS
from tests.transfer.files import binary, ssha
from tests.transfer.openldap import binds, loaded_slapd, needs_openldap, run, search

HOST_SCHEMAS = [
    PROGRAMS / "usr/share/doc/sudo-ldap/schema.OpenLDAP",
    PROGRAMS / "etc/ldap/schema/autofs.schema",
]
pytestmark = [
    needs_openldap,
    pytest.mark.skipif(not PROGRAMS.exists(), reason="needs .ci/install-host-programs"),
]

PASSWORD, SECRET = "old secret", bytes(range(200, 220))
SITE_SCHEMA = """
attributetype ( 1.3.6.1.4.1.32473.8.1 NAME 'siteSalary' EQUALITY integerMatch
  SYNTAX 1.3.6.1.4.1.1466.115.121.1.27 )
attributetype ( 1.3.6.1.4.1.32473.8.2 NAME 'siteDesk' SUP name )
objectclass ( 1.3.6.1.4.1.32473.8.3 NAME 'siteEmployee' AUXILIARY MAY ( siteSalary $ siteDesk ) )
"""
CONFIGURATION = [
    "access to attrs=userPassword by anonymous auth by * none",
    "access to attrs=oathSecret,siteSalary by * none",
    f'access to * by dn.exact="cn=wiki,{SUFFIX}" read by self read by anonymous auth',
    *("overlay ppolicy", f'ppolicy_default "cn=default,ou=Policies,{SUFFIX}"', "overlay otp"),
]


def when(**span):
    return f"{datetime.now(UTC) + timedelta(**span):%Y%m%d%H%M%SZ}"


def people():
    lax = f"pwdPolicySubentry: cn=lax,ou=Policies,{SUFFIX}"
    return {
        "plain": ["siteSalary: 98765"],
        "twin": [f"pwdChangedTime: {when(days=-80)}"],
        "exempt": [f"pwdChangedTime: {when(days=-400)}", lax],
        "released": [f"pwdAccountLockedTime: {when(days=-1)}"],
        "started": [f"pwdStartTime: {when(days=-1)}"],
        "reset": ["pwdReset: TRUE"],
        "coded": ["objectClass: oathTOTPUser", f"oathTOTPToken: ou=Token,{SUFFIX}"],
        "stale": [f"pwdChangedTime: {when(days=-100)}"],
        "locked": [f"pwdAccountLockedTime: {when(minutes=-1)}"],
        "barred": ["pwdAccountLockedTime: 000001010000Z"],
        "early": [f"pwdStartTime: {when(days=9)}"],
        "ended": [f"pwdEndTime: {when(days=-9)}"],
        "guessed": [],
    }


def site():
    def entry(rdns, classes, *lines):
        kind, _, name = rdns.partition(",")[0].partition("=")
        listed = [f"objectClass: {one}" for one in classes.split()]
        return "\n".join([f"dn: {rdns},{SUFFIX}", *listed, *lines, f"{kind}: {name}"])

    yield f"dn: {SUFFIX}\nobjectClass: dcObject\nobjectClass: organization\ndc: example\no: Ex"
    for name in ("People", "Policies", "Sudo"):
        yield entry(f"ou={name}", "organizationalUnit")
    yield entry(
        "cn=default,ou=Policies",
        "device pwdPolicy",
        "pwdAttribute: userPassword\npwdMaxAge: 7776000\npwdMinLength: 14\npwdMustChange: TRUE",
        "pwdLockout: TRUE\npwdMaxFailure: 3\npwdLockoutDuration: 900",
    )
    yield entry("cn=lax,ou=Policies", "device pwdPolicy", "pwdAttribute: userPassword")
    yield entry(
        "ou=Token",
        "organizationalUnit oathTOTPParams oathTOTPToken",
        "oathOTPLength: 6\noathHMACAlgorithm: 1.2.840.113549.2.7\noathTOTPTimeStepPeriod: 30",
        f"oathTOTPTimeStepWindow: 1\noathTOTPParams: ou=Token,{SUFFIX}",
        binary("oathSecret", SECRET),
    )
    for number, (login, lines) in enumerate(people().items()):
        yield entry(
            f"uid={login},ou=People",
            "inetOrgPerson posixAccount siteEmployee",
            *lines,
            f"cn: {login} Roe\nsn: Roe\nsiteDesk: {number}b\nuserPassword: {ssha(PASSWORD)}",
            f"uidNumber: {1000 + number}\ngidNumber: 100\nhomeDirectory: /home/{login}",
        )
    yield entry("cn=wiki", "organizationalRole simpleSecurityObject", f"userPassword: {ssha('w')}")
    yield entry("cn=unix", "posixGroup", "gidNumber: 100\nmemberUid: plain\nmemberUid: backup")
    yield entry("cn=staff", "groupOfNames", f"member: uid=plain,ou=People,{SUFFIX}")
    yield entry(
        "cn=ops,ou=Sudo", "sudoRole", "sudoUser: %unix\nsudoHost: ALL\nsudoCommand: /bin/ls"
    )
    yield entry("ou=auto.home", "automountMap")
    yield entry("cn=/,ou=auto.home", "automount", "automountInformation: files:/home/&")


def observed(url):
    """Who binds with the password alone, and what each of those, and the wiki, reads."""
    accounts = {f"uid={login},ou=People": PASSWORD for login in people()} | {"cn=wiki": "w"}
    return {
        dn.partition(",")[0].partition("=")[2]: seen_by(url, dn, password)
        for dn, password in accounts.items()
        if binds(url, dn, password)
    }


def seen_by(url, dn, password):
    if "reset" in dn:  # which may do nothing but change its password
        return set()
    base = [] if dn == "cn=wiki" else ["-b", f"{dn},{SUFFIX}"]
    found = search(url, "-D", f"{dn},{SUFFIX}", "-w", password, *base, "(objectClass=*)", "*")
    return {
        (entry, name.lower(), value)
        for entry, attributes in found.items()
        for name, values in attributes.items()
        for value in values
        if name != "objectClass" and not name.startswith(("pwd", "oath"))
    }


def binds_with_code(url, at):
    code = pyotp.TOTP(b32encode(SECRET).decode()).at(at)
    return binds(url, "uid=coded,ou=People", PASSWORD + code)


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    tmp = tmp_path_factory.mktemp("site")
    (tmp / "site.schema").write_text(SITE_SCHEMA)
    (tmp / "seed.ldif").write_text("\n\n".join(site()) + "\n")
    schemas = [*HOST_SCHEMAS, tmp / "site.schema"]
    modules = ("ppolicy", "otp")
    with loaded_slapd(
        tmp / "old", tmp / "seed.ldif", *schemas, modules=modules, database=CONFIGURATION
    ) as old:
        old.start()
        for _ in range(3):
            assert not binds(old.url, "uid=guessed,ou=People", "wrong")
        run("/usr/sbin/slapcat", "-f", old.folder / "slapd.conf", "-l", tmp / "dump.ldif")
        before = observed(old.url)
        assert binds_with_code(old.url, time.time())

    folder, address = new_domain(tmp / "new", "--domain", DOMAIN), f"127.0.0.1:{free_port()}"

    def ud(*words):
        return run(sys.executable, "-m", "ud_client", "--data-dir", folder, *words)

    with Udd(folder, "--ldap-listen", address):
        ud("schema", "import", tmp / "site.schema")
        report = json.loads(ud("import", tmp / "dump.ldif", "--json"))
        for command in (*report["grants"], *report["unhide"]):
            if "siteSalary" not in command:
                ud(*shlex.split(command)[1:])
        url = f"ldap://{address}"
        yield SimpleNamespace(
            tmp=tmp, schemas=schemas, before=before, after=observed(url), url=url, ud=ud
        )


def test_the_same_accounts_bind(moved):
    admitted = ["plain", "twin", "exempt", "released", "started", "reset", "wiki"]
    assert list(moved.after) == list(moved.before) == admitted
    assert binds_with_code(moved.url, time.time())


def test_each_account_sees_what_it_did_and_no_more(moved):
    assert ("cn=ops,ou=sudo", "sudocommand", "/bin/ls") in moved.before["wiki"]
    for login, before in moved.before.items():
        after = moved.after[login]
        assert before - after == set(), login
        gained = {fact for fact in after - before if not is_our_own(*fact)}
        assert gained == set(), login


def is_our_own(entry, name, value):
    """The state of accounts, the group that carries a policy, and members in each spelling."""
    return (
        name.startswith("std-")
        or entry.startswith("cn=default users,")
        or entry.endswith(("ou=domain controllers", "ou=lostandfound"))
        or (entry, name) == ("uid=ended,ou=people", "shadowexpire")
        or (entry in ("cn=unix", "cn=staff") and "member" in name and "plain" in value)
    )


def test_the_policy_still_locks_out_and_spares_whom_it_did(moved):
    for login, is_spared in (("twin", False), ("exempt", True)):
        for _ in range(3):
            assert not binds(moved.url, f"uid={login},ou=People", "wrong")
        assert binds(moved.url, f"uid={login},ou=People", PASSWORD) == is_spared
    moved.ud("user", "unlock", "twin")


def test_the_way_back_keeps_passwords_rules_and_maps(moved):
    back, schema = moved.tmp / "back.ldif", moved.tmp / "back.schema"
    moved.ud("export", "--passwords", back, "--schema-file", schema)
    modules = ("argon2", "ppolicy", "otp")
    with loaded_slapd(moved.tmp / "again", back, schema, modules=modules) as again:
        again.start()
        after = observed(again.url)
    assert list(after) == list(moved.before)
    assert moved.before["wiki"] - after["wiki"] == set()
