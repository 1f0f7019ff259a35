"""What a site's scripts and applications do: leavers, polls, presets, sorting and odd groups."""

import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from ldap3 import MODIFY_ADD, MODIFY_DELETE, MODIFY_REPLACE

from tests.ldap.company import (
    ADA,
    DEVS,
    GROUPS,
    KIT,
    PEOPLE,
    STAFF,
    SUFFIX,
    bind,
    code,
    entries,
    read,
)
from ud_client import with_meta

KIT_PATH, ADA_PATH = "/People/Kit Marsh", "/People/Lee, Ada"


@pytest.fixture
def faces(serve):
    with serve() as faces:
        yield faces


def modify(connection, dn, name, operation, *values):
    connection.modify(dn, {name: [(operation, list(values))]})
    return code(connection)


def test_each_idiom_for_a_leaver_acts_on_the_account(faces):
    faces.client.define_attribute("Acme-end", "user", syntax="timestamp", aliases="pwdEndTime")
    faces.client.add("/People", "Std-passwordResetters", ADA_PATH)
    for name, value, undone in (
        ("nsAccountLock", "true", ["FALSE"]),
        ("pwdAccountLockedTime", "000001010000Z", []),
        ("userAccountControl", "514", ["512"]),
        ("pwdEndTime", "20200101000000Z", ["20990101000000Z"]),
        ("shadowExpire", "1", ["-1"]),
        ("shadowExpire", "0", []),
    ):
        assert modify(faces.reader, KIT, name, MODIFY_REPLACE, value) == 50
        assert modify(faces.admin, KIT, name, MODIFY_ADD, value) == 0, faces.admin.result
        assert bind(faces.connect(), KIT) == 49, name
        assert list(entries(faces.reader, "(nsAccountLock=TRUE)")) == [KIT]
        assert (
            modify(faces.admin, KIT, name, MODIFY_REPLACE if undone else MODIFY_DELETE, *undone)
            == 0
        )
        assert bind(faces.connect(), KIT) == 0, name
    locked = {"userPassword": "a-fine-long-phrase", "shadowExpire": "9000"}
    assert faces.admin.add(f"cn=gone,{PEOPLE}", "person", locked)
    assert bind(faces.connect(), f"cn=gone,{PEOPLE}", locked["userPassword"]) == 49
    assert read(faces.reader, f"cn=gone,{PEOPLE}", "*")["shadowExpire"] == ["9000"]
    assert not entries(faces.reader, "(shadowExpire>=20000)")


def test_writing_back_shadow_expire_keeps_the_hour(faces):
    faces.client.set(KIT_PATH, "Std-accountExpires", "2099-01-01T18:00:00Z")
    (day,) = read(faces.admin, KIT, "shadowExpire")["shadowExpire"]
    assert modify(faces.admin, KIT, "shadowExpire", MODIFY_REPLACE, day) == 0
    assert read(faces.admin, KIT, "pwdEndTime") == {"pwdEndTime": ["20990101180000Z"]}


def test_what_an_earlier_import_stored_as_text_is_still_served_and_compared_as_a_number(faces):
    for name in ("shadowExpire", "shadowLastChange"):
        faces.client.define_attribute(f"Imported-{name}", "user", multi_valued=True, aliases=name)
        faces.client.set(KIT_PATH, f"Imported-{name}", "9000")
        faces.client.set(ADA_PATH, f"Imported-{name}", "junk")
        assert read(faces.reader, KIT, "*")[name] == read(faces.reader, KIT, name)[name] == ["9000"]
        assert list(entries(faces.reader, f"(&({name}>=800)({name}<=20000))")) == [KIT]
    assert modify(faces.admin, KIT, "shadowExpire", MODIFY_REPLACE, "50000") == 0
    faces.client.set_password(KIT_PATH, "another-fine-long-phrase")
    shown = read(faces.reader, KIT, "*")
    assert shown["shadowExpire"] == ["50000"]
    (day,) = shown["shadowLastChange"]
    assert abs(int(day) - time.time() / 86_400) < 2


def test_shadow_last_change_follows_the_password(faces):
    dn, given = (
        f"uid=old,{PEOPLE}",
        {"shadowLastChange": "9000", "userPassword": "a-fine-long-phrase"},
    )
    assert faces.admin.add(dn, ["account", "shadowAccount"], given)
    assert list(entries(faces.reader, "(shadowLastChange=9000)")) == [dn]
    assert modify(faces.admin, dn, "userPassword", MODIFY_REPLACE, "another-fine-long-phrase") == 0
    assert list(entries(faces.reader, "(shadowLastChange>=20000)")) == [dn]


def test_a_timestamp_moves_when_what_the_entry_shows_changes(faces):
    client, ends = faces.client, datetime.now(UTC) + timedelta(seconds=2)
    client.create("/", "Lab", "organizationalUnit")
    changes = {
        "renamed": lambda user: client.move(user, name="renamed now"),
        "deleted": client.delete,
        "relogged": lambda user: client.set(user, "Std-uid", "other"),
        "removed": lambda user: client.remove("/Groups/removed", "member", user),
        "edited": lambda user: client.set(user, "description", "no group shows this"),
        "inside": lambda _: client.move("/Lab", name="Works"),
        "expired": lambda _: None,
    }
    users = {}
    for name in changes:
        users[name] = user = client.create("/Lab" if name == "inside" else "/People", name, "user")
        member = with_meta(user, expiry=ends) if name == "expired" else user
        client.create("/Groups", name, "group", {"member": member})
    entries(faces.reader, attributes=["modifyTimestamp"])
    time.sleep(1.05 - time.time() % 1)
    since = min(datetime.now(UTC), ends)
    for name, change in changes.items():
        change(users[name])
    time.sleep(max(0, ends.timestamp() - time.time()))
    moved = entries(faces.reader, f"(modifyTimestamp>={since:%Y%m%d%H%M%S}Z)")
    groups = {f"CN={name},{GROUPS}" for name in changes if name != "edited"}
    people = {
        f"CN={name},{PEOPLE}"
        for name in ("renamed now", "relogged", "removed", "edited", "expired")
    }
    assert set(moved) == groups | people | {f"OU=Works,{SUFFIX}", f"CN=inside,OU=Works,{SUFFIX}"}


def test_a_user_with_no_grant_finds_itself_and_its_groups_but_gets_no_listing(faces):
    kit = faces.connect(KIT)
    assert list(entries(kit, "(&(objectClass=person)(|(uid=kit)(mail=kit)))")) == [KIT]
    for filter_ in (f"(member={KIT})", "(memberUid=kit)"):
        assert entries(kit, filter_, ["cn", "member"], base=GROUPS) == {DEVS: {"cn": ["devs"]}}
    assert entries(kit, f"(member={KIT})", base=PEOPLE) == {}
    faces.client.create("/", "Secret", "organizationalUnit")
    for base, filter_ in (
        (SUFFIX, "(objectClass=person)"),
        (SUFFIX, "(|(uid=kit)(sn=*))"),
        (SUFFIX, "(uid=ada)"),
        (SUFFIX, f"(member={ADA})"),
        (f"ou=Secret,{SUFFIX}", f"(member={KIT})"),
    ):
        kit.search(base, filter_)
        assert (code(kit), kit.response) == (32, []), filter_


@pytest.mark.parametrize("face", ["by_ldap", "by_import"])
def test_a_local_account_in_a_group_never_becomes_a_member(faces, face):
    write, group = getattr(faces, face), f"cn=ops,{GROUPS}"
    write(f"dn: {group}\nobjectClass: posixGroup\nmemberUid: postgres\nmemberUid: www\n")
    assert read(faces.reader, group, "*")["memberUid"] == ["postgres", "www"]
    faces.client.add("/", "Std-admins", "/Groups/ops")
    late = faces.user("late", **{"Std-uid": "postgres"})
    for lines, logins, members in (
        ("replace: memberUid|memberUid: postgres|memberUid: kit", ["kit", "postgres"], [KIT]),
        ("add: memberUid|memberUid: mail", ["kit", "mail", "postgres"], [KIT]),
        ("delete: memberUid|memberUid: mail", ["kit", "postgres"], [KIT]),
    ):
        write(f"dn: {group}|changetype: modify|{lines}|".replace("|", "\n"))
        assert entries(faces.reader, "(memberUid=postgres)", ["memberUid", "member"]) == {
            group: {"memberUid": logins, "member": members}
        }
    assert modify(faces.connect(late), ADA, "title", MODIFY_ADD, "x") == 32
    assert faces.by_import(faces.exported(), "--update")["changed"] == 0
    assert modify(faces.admin, group, "memberUid", MODIFY_DELETE) == 0
    assert read(faces.reader, group, "memberUid") == {}


def test_a_dynamic_group_shows_its_members_and_gives_them_no_right(faces):
    group = f"cn=leads,{GROUPS}"
    url = f"ldap:///{PEOPLE}??sub?(|(title=lead)(homePhone=1)(memberOf={group}))"
    urls = f"memberURL: {url}\nmemberURL: ldap://localhost/{SUFFIX}??sub\n"
    notes = str(faces.by_import(f"dn: {group}\nobjectClass: groupOfURLs\n{urls}")["notes"])
    assert "gain no right" in notes and "finds no member" in notes
    faces.client.add("/", "Std-admins", "/Groups/leads")
    faces.client.set(KIT_PATH, "Std-title", "Lead")
    faces.client.set(ADA_PATH, "Std-homePhone", "1")
    assert read(faces.admin, group, "member") == {"member": [KIT, ADA]}
    reader = faces.reader  # from whom the telephone number is hidden
    assert read(reader, group, "*")["member"] == [KIT]
    assert read(reader, KIT, "memberOf") == {"memberOf": [DEVS, group]}
    assert list(entries(reader, f"(memberOf={group})")) == [KIT]
    for filter_ in (f"(member={KIT})", "(memberUid=kit)"):
        assert sorted(entries(reader, filter_)) == [DEVS, group]
    assert list(entries(reader, f"(member={ADA})")) == [STAFF]
    assert modify(faces.admin, group, "member", MODIFY_REPLACE, KIT, ADA) == 0
    assert modify(faces.admin, group, "member", MODIFY_DELETE, KIT) == 53
    assert modify(faces.connect(KIT), ADA, "title", MODIFY_ADD, "x") == 32
    assert "member:" not in faces.exported().partition("cn=leads")[2].partition("\n\n")[0]
    faces.client.set(KIT_PATH, "Std-title", "Led")
    assert read(reader, group, "member") == {}
    faces.client.add("/Groups", "Std-admins", KIT_PATH)
    assert modify(faces.connect(KIT), group, "description", MODIFY_ADD, "mine") == 0
    assert modify(faces.connect(KIT), group, "memberURL", MODIFY_ADD, "ldap:///??sub") == 50
    assert modify(faces.admin, group, "memberURL", MODIFY_DELETE, f" {url}") == 0
    assert read(faces.admin, group, "member") == {}


def test_the_filters_of_active_directory_presets(faces):
    faces.client.define_attribute("Imported-short", "user", aliases="sAMAccountName")
    faces.client.set(ADA_PATH, "Imported-short", "alee")
    for filter_, found in {
        "(&(objectCategory=Person)(objectClass=user)(sAMAccountName=KIT))": [KIT],
        "(&(sAMAccountType=805306368)(userPrincipalName=kit@ud.internal))": [KIT],
        f"(objectCategory=CN=Group,CN=Schema,CN=Configuration,{SUFFIX})": [DEVS, STAFF],
        "(&(sAMAccountType=268435456)(sAMAccountName=devs))": [DEVS],
        "(sAMAccountName=alee)": [ADA],
        "(sAMAccountName=ada)": [],
    }.items():
        assert sorted(entries(faces.reader, filter_)) == found, filter_
    assert read(faces.reader, KIT, "sAMAccountName") == {"sAMAccountName": ["kit"]}
    assert "sAMAccountName" not in read(faces.reader, KIT, "*", "+")
    assert modify(faces.admin, KIT, "objectCategory", MODIFY_REPLACE, "x") == 19


def test_sorting_with_and_without_pages(faces):
    for name, number in (("a", 10), ("B", 9), ("c", 10), ("d", None)):
        faces.client.create("/Groups", name, "Std-entry", {"Std-sudoOrder": number or []})

    def names(*controls):
        options = [word for control in controls for word in ("-E", control)]
        found = faces.tool(
            "ldapsearch", "-b", GROUPS, *options, "(!(member=*))", "-s", "one", "1.1"
        )
        lines = found.stdout.splitlines()
        return found.returncode, "".join(line[7] for line in lines if line.startswith("dn: "))

    assert names("!sss=cn") == (0, "aBcd")
    assert names("!sss=cn:caseExactOrderingMatch") == (0, "Bacd")
    assert names("!sss=sudoOrder/-cn", "pr=1/noprompt") == (0, "Bcad")
    assert names("!sss=-sudoOrder/cn") == (0, "dacB")
    assert names("!sss=unheardOf") == (16, "") and names("!sss=member") == (18, "")
    assert len(names("sss=unheardOf")[1]) == 4


def test_a_posix_user_is_made_whole_or_not_at_all(faces):
    faces.ud("user", "add", "/People/bo", "--posix", "--set", "Std-loginShell=/bin/zsh")
    wanted = "(&(objectClass=posixAccount)(homeDirectory=/home/bo)(loginShell=/bin/zsh))"
    assert len(entries(faces.reader, wanted)) == 1
    faces.client.add("/People", "Std-admins", KIT_PATH)
    key = faces.client.create_key(KIT_PATH, "admin")
    faces.ud.server = SimpleNamespace(url=faces.ud.server.url, token=key.key)
    faces.ud("whoami")  # the key's first use of the day is itself a write
    usn = faces.client.node().usn
    assert "admin of the root" in faces.ud("user", "add", "/People/cy", "--posix", status=1)
    assert faces.client.node().usn == usn
