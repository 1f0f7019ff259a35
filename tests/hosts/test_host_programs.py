"""Debian's sssd, sudo-ldap and autofs, set up as the manual says."""

import re
import time

import pytest

from tests.daemons import eventually
from tests.hosts.site_admin import FIRST_PASSWORD
from tests.ldap.company import DEVS, GROUPS, SUFFIX, read

NEW_PASSWORD = "walnut ferry orbit"
PAST, FUTURE = "20200101000000Z", "20990101000000Z"
# Only how long sssd trusts its cache differs from the manual, and that it never asks DNS.
_IMPATIENT = """
entry_cache_timeout = 1
ldap_sudo_hostnames = web1
ldap_sudo_ip = 127.0.0.1

[nss]
memcache_timeout = 0
entry_negative_timeout = 0
entry_cache_nowait_percentage = 0

[pam]
pam_id_timeout = 0
pam_verbosity = 2
"""


@pytest.fixture(scope="module")
def running_sssd(site, host):
    site.posix_user("sam")
    site.sudo_rule("sam-now", "sam", "/usr/bin/id", sudoNotBefore=PAST, sudoNotAfter=FUTURE)
    site.sudo_rule("sam-ended", "sam", "/usr/bin/env", sudoNotAfter=PAST)
    (settings,) = host.documented("sssd")
    host.write("/etc/sssd/sssd.conf", settings + _IMPATIENT, mode="600")
    stack = (f"{kind} required pam_sss.so\n" for kind in ("auth", "account", "password"))
    host.write("/etc/pam.d/trial", "".join(stack))
    host.write("/etc/pam.d/sudo", "account required pam_permit.so\nsession required pam_permit.so")
    host.output("sh", "-c", "sssd --daemon --logger=files </dev/null >/var/log/sssd/start 2>&1")


@pytest.fixture
def sssd(host, running_sssd):
    host.look_up(passwd="files sss", group="files sss", netgroup="sss", sudoers="sss")
    yield host
    print(host.run("sh", "-c", "grep -hv '^ ' /var/log/sssd/* | tail").stdout)


@pytest.fixture
def sudo_ldap(sssd):
    sssd.look_up(passwd="files sss", group="files sss", netgroup="sss", sudoers="ldap")
    sssd.write("/etc/sudo-ldap.conf", *sssd.documented("sudo-ldap"), mode="600")
    return sssd


def as_user(login):
    return "setpriv", f"--reuid={login}", "--regid=devs", "--init-groups"


def pam(host, login, steps, *answers):
    """As root, like sshd, except that sssd lets only its owner change a password."""
    caller = as_user(login) if steps == "chauthtok" else ()
    command = (*caller, "pamtester", "trial", login, *steps.split())
    return host.run(*command, input="\n".join(answers) + "\n")


def signs_in(host, login, password):
    return pam(host, login, "authenticate acct_mgmt", password).returncode == 0


def members(host, group):
    return set(host.output("getent", "group", group).rpartition(":")[2].split(",")) - {""}


def test_sssd_finds_users_nested_groups_and_netgroups(site, sssd):
    site.posix_group("engineers", member=DEVS)
    site.add(f"cn=ops,{GROUPS}", "nisNetgroup", nisNetgroupTriple="(web1,kit,)")
    assert sssd.output("getent", "passwd", "kit") == "kit:*:1000:500:Kit Marsh:/home/kit:"
    assert set(sssd.output("id", "-Gn", "kit").split()) == {"devs", "engineers"}
    assert members(sssd, "engineers") == {"kit"}
    assert sssd.output("getent", "netgroup", "ops").split() == ["ops", "(web1,kit,)"]
    assert sssd.run("getent", "passwd", "ada").returncode == 2  # she has no POSIX ids


def test_sssd_refreshes_a_group_whose_members_were_renamed_or_deleted(site, sssd):
    renamed, deleted = site.posix_user("ann"), site.posix_user("bob")
    site.posix_user("cy")
    site.posix_group("crew", memberUid=["ann", "bob", "cy"])
    assert members(sssd, "crew") == {"ann", "bob", "cy"}
    time.sleep(1)  # sssd keeps what it has while modifyTimestamp, in whole seconds, is the same
    assert site.admin.modify_dn(renamed, "uid=anna") and site.admin.delete(deleted)
    eventually(lambda: members(sssd, "crew") == {"anna", "cy"}, timeout_s=20)


@pytest.mark.parametrize(
    ("name", "value"), [("nsAccountLock", "TRUE"), ("shadowExpire", "1"), ("pwdEndTime", PAST)]
)
def test_sssd_refuses_a_leaver_even_one_who_gives_no_password(site, sssd, name, value):
    dn = site.posix_user(login := name.lower())
    assert signs_in(sssd, login, FIRST_PASSWORD)
    site.change(dn, "replace", **{name: value})
    assert "Permission denied" in pam(sssd, login, "acct_mgmt").stdout
    assert pam(sssd, login, "authenticate", FIRST_PASSWORD).returncode != 0


@pytest.mark.parametrize("login", ["reset", "expired"])
def test_sssd_asks_for_a_new_password_when_the_policy_control_says_so(site, sssd, login):
    dn = site.posix_user(login)
    if login == "reset":
        site.client.set("/People/reset", "Std-mustChangePassword", True)
    else:
        site.posix_group("rotating", member=dn)
        site.client.set("/Groups/rotating", "Std-maxPasswordAge", 86_400)
        site.client.set("/People/expired", "Std-passwordChanged", "2020-01-01T00:00:00Z")
    asked = pam(sssd, login, "authenticate acct_mgmt", FIRST_PASSWORD)
    assert "new one required" in asked.stdout
    refused = pam(sssd, login, "chauthtok", FIRST_PASSWORD, "short", "short")
    assert refused.returncode != 0 and "at least 12 characters" in refused.stdout
    changed = pam(sssd, login, "chauthtok", FIRST_PASSWORD, NEW_PASSWORD, NEW_PASSWORD)
    assert changed.returncode == 0, changed.stdout
    assert signs_in(sssd, login, NEW_PASSWORD) and not signs_in(sssd, login, FIRST_PASSWORD)
    assert int(*read(site.admin, dn, "shadowLastChange")["shadowLastChange"]) > 20_000


def test_sudo_obeys_dated_rules_through_sssd(sssd):
    eventually(lambda: sssd.may_sudo("sam", "/usr/bin/id"), timeout_s=30)
    assert not sssd.may_sudo("sam", "/usr/bin/env")


def test_sudo_ldap_obeys_a_rules_dates(site, sudo_ldap):
    site.posix_user("tim")
    rule = site.sudo_rule("timed", "tim", "/usr/bin/id")
    for before, after, allowed in [
        ([], [], True),
        (PAST, FUTURE, True),
        (FUTURE, [], False),
        ([], PAST, False),
        ("2020010100Z", "2099010100Z", True),  # sudo's manual lets minutes and seconds go
    ]:
        site.change(rule, "replace", sudoNotBefore=before, sudoNotAfter=after)
        assert sudo_ldap.may_sudo("tim", "/usr/bin/id") == allowed, (before, after)


def test_sudo_ldap_runs_a_command_by_the_rules_of_groups_and_netgroups(site, sudo_ldap):
    site.posix_user("gus")
    site.posix_group("wheel", memberUid="gus")
    site.add(f"cn=oncall,{GROUPS}", "nisNetgroup", nisNetgroupTriple="(,gus,)")
    site.sudo_rule(r"\+oncall", "+oncall", "/usr/bin/env")
    site.sudo_rule("elsewhere", "gus", "/usr/bin/tee", sudoHost="db1")
    wheel = site.sudo_rule(
        "%wheel", "%wheel", "/usr/bin/id", sudoOption="!authenticate", sudoOrder=9
    )
    assert sudo_ldap.may_sudo("gus", "/usr/bin/env")
    assert not sudo_ldap.may_sudo("gus", "/usr/bin/tee")
    assert sudo_ldap.output(*as_user("gus"), "sudo", "-n", "id", "-un") == "root"
    veto = site.sudo_rule("veto", "gus", "!/usr/bin/id", sudoOrder=10)
    assert not sudo_ldap.may_sudo("gus", "/usr/bin/id")
    assert site.admin.delete(veto) and sudo_ldap.may_sudo("gus", "/usr/bin/id")
    assert site.admin.delete(wheel) and not sudo_ldap.may_sudo("gus", "/usr/bin/id")


@pytest.mark.parametrize(
    ("map_class", "map_name", "entry_class", "key", "value"),
    [
        ("automountMap", "ou", "automount", "cn", "automountInformation"),
        ("automountMap", "automountMapName", "automount", "automountKey", "automountInformation"),
        ("nisMap", "nisMapName", "nisObject", "cn", "nisMapEntry"),
    ],
)
def test_autofs_reads_its_maps(site, host, map_class, map_name, entry_class, key, value):
    maps = {
        "auto.master": {"/home": "auto.home", "/-": "auto.direct"},
        "auto.home": {"kit": "-rw localhost:/homes/kit", "/": "localhost:/homes/&"},
        "auto.direct": {"/srv/data": "localhost:/data", "/srv-data": "localhost:/other"},
    }
    site.add(base := f"ou=by {map_name},{SUFFIX}", "organizationalUnit")
    for name, entries in maps.items():
        parent = site.add(f"{map_name}={name},{base}", map_class)
        for point, target in entries.items():
            site.add(f"{key}={point},{parent}", entry_class, **{value: target})
    settings, account = host.documented("autofs")
    host.look_up(automount="ldap")
    host.write("/etc/autofs.conf", settings.replace(SUFFIX, base))
    host.write("/etc/autofs_ldap_auth.conf", account, mode="600")
    dump = host.output("automount", "--dumpmaps")
    assert sorted(re.findall("Mount point: (.*)", dump)) == ["/-", "/home"], dump
    assert dict(re.findall(r"^ +(\S+) \| (.*)", dump, re.MULTILINE)) == {
        "kit": "-rw localhost:/homes/kit",
        "*": "localhost:/homes/&",
        **maps["auto.direct"],
    }
