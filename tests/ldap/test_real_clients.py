"""What sssd, Keycloak, Gitea and their like send, and the answers that they need."""

import re
from datetime import UTC, datetime, timedelta

import ldap3
import pytest
from ldap3 import BASE, LEVEL, MODIFY_ADD, MODIFY_REPLACE

from tests.ldap.company import (
    ADA,
    DEVS,
    GROUPS,
    KIT,
    PASSWORD,
    PEOPLE,
    READER,
    STAFF,
    SUFFIX,
    bind,
    code,
    entries,
    read,
)
from ud_client import with_meta

PAGED = "1.2.840.113556.1.4.319"


@pytest.mark.parametrize(
    "asked", [["*"], ["+"], ["NAMINGcontexts", "altServer", "supportedcontrol"]]
)
def test_the_root_dse_before_bind(company, asked):
    found = entries(company.connect(), attributes=asked, base="", search_scope=BASE)
    assert list(found) == [""]
    assert found[""]["namingContexts"] == [SUFFIX]
    assert PAGED in found[""]["supportedControl"]


def test_start_tls_is_not_advertised_without_a_certificate(company):
    assert "1.3.6.1.4.1.1466.20037" not in read(company.connect(), "", "+")["supportedExtension"]
    assert company.tool("ldapwhoami", "-ZZ").returncode != 0


def test_ldap3_loads_the_schema_and_finds_every_name_in_it(company):
    company.client.define_attribute("com.acme-badge", ["user"])
    dn = company.user("badged", **{"com.acme-badge": "blue", "Std-objectClass": "OpenLDAPperson"})
    connection = company.connect(READER, schema=True)
    schema = connection.server.schema
    assert connection.search(
        SUFFIX, "(&(com-acme-badge=BLUE)(objectClass=OpenLDAPperson))", attributes=["*"]
    )
    assert connection.entries[0].entry_dn == dn
    for attributes in entries(connection, attributes=["*", "+"]).values():
        assert all(name in schema.attribute_types for name in attributes)
        assert all(name in schema.object_classes for name in attributes["objectClass"])
    for class_ in schema.object_classes.values():
        assert all(name in schema.attribute_types for name in class_.may_contain)
        assert all(name in schema.object_classes for name in class_.superior or ())
    for type_ in schema.attribute_types.values():
        assert type_.syntax in {syntax.oid for syntax in schema.ldap_syntaxes.values()}
        assert all(rule in schema.matching_rules for rule in type_.equality or ())
        assert all(re.fullmatch("[A-Za-z][A-Za-z0-9-]*", name) for name in type_.name)
    connection.search(
        KIT, "(objectClass=*)", BASE, attributes=["uidNumber", "createTimestamp", "jpegPhoto"]
    )
    assert connection.entries[0].uidNumber == 1000
    assert isinstance(connection.entries[0].createTimestamp.value, datetime)


def test_a_browser_walks_one_level_at_a_time(company):
    assert read(company.reader, SUFFIX, "dc", "hasSubordinates") == {
        "dc": ["ud"],
        "hasSubordinates": ["TRUE"],
    }
    level = entries(company.reader, attributes=["hasSubordinates", "ou"], search_scope=LEVEL)
    assert level[PEOPLE] == {"hasSubordinates": ["TRUE"], "ou": ["People"]}
    assert level[READER] == {"hasSubordinates": ["FALSE"]}
    assert SUFFIX not in level and KIT not in level


@pytest.mark.parametrize(
    ("asked", "user", "operational"),
    [
        ([], True, False),
        (["*"], True, False),
        (["+"], False, True),
        (["*", "+"], True, True),
        (["1.1"], False, False),
        (["dn"], False, False),
        (["nope"], False, False),
        ([""], False, False),
        (["1.1", "MAIL", "mail"], True, False),
        (["*", "entryuuid"], True, True),
    ],
)
def test_attribute_lists(company, asked, user, operational):
    lines = company.tool("ldapsearch", "-LLL", "-b", KIT, "(uid=kit)", *asked).stdout.splitlines()
    names = [line.partition(":")[0] for line in lines if line]
    assert (names.count("mail"), names.count("entryUUID")) == (user, operational)
    assert user or operational or names == ["dn"]


def test_attributes_have_their_ldap_names(company):
    assert read(company.reader, KIT, "*", "memberOf") == {
        "objectClass": [
            "inetOrgPerson",
            "organizationalPerson",
            "person",
            "posixAccount",
            "top",
            "user",
        ],
        "cn": ["Kit Marsh"],
        "sn": ["Marsh"],
        "givenName": ["Kit"],
        "mail": ["kit@example.org"],
        "uid": ["kit"],
        "uidNumber": ["1000"],
        "gidNumber": ["500"],
        "homeDirectory": ["/home/kit"],
        "memberOf": [DEVS],
    }
    assert read(company.reader, KIT, "mail", "sn", "cn") == read(
        company.reader, KIT, "MAIL", "SN", "CN"
    )
    types = entries(company.reader, "(uid=kit)", ["cn", "sn", "title"], types_only=True)
    assert types == {KIT: {"cn": [], "sn": []}}


def test_sssd_finds_a_user_and_then_its_groups(company):
    user = "(&(uid={})(objectClass=posixAccount)(uidNumber=*)(!(uidNumber=0)))"
    assert list(entries(company.reader, user.format("kit"))) == [KIT]
    assert not entries(company.reader, user.format("ada"))
    assert list(entries(company.reader, "(&(uidNumber>=999)(uidNumber<=10000))")) == [KIT]
    groups = "(&(memberuid=kit)(objectClass=posixGroup)(cn=*)(&(gidNumber=*)(!(gidNumber=0))))"
    found = entries(company.reader, groups, ["*"])
    assert list(found) == [DEVS] and found[DEVS]["memberUid"] == ["kit"]


def test_an_unknown_control_is_ignored_unless_it_is_critical(company):
    assert company.tool("ldapwhoami", "-e", "1.2.3.4").returncode == 0
    connection = company.connect(READER)
    connection.search(KIT, "(uid=kit)", controls=[("1.2.3.4", True, None)])
    assert code(connection) == 12
    connection.bind(controls=[("1.2.3.4", True, None)])
    assert code(connection) == 12 and connection.extend.standard.who_am_i() is None


def test_paging_with_other_searches_and_writes_between_the_pages(company):
    client, reader = company.client, company.reader
    client.create("/", "Paged", "organizationalUnit")
    steady = [client.create("/Paged", f"u{n}", "user").id for n in range(40)]

    def page(size, cookie):
        found = entries(
            reader,
            "(objectClass=person)",
            ["entryUUID"],
            f"ou=Paged,{SUFFIX}",
            paged_size=size,
            paged_cookie=cookie,
        )
        guids = [attributes["entryUUID"][0] for attributes in found.values()]
        return guids, reader.result["controls"][PAGED]["value"]["cookie"]

    seen, cookie = page(7, None)
    assert len(seen) == 7 and page(0, cookie) == ([], b"")
    while cookie:
        client.move(steady[len(seen) % 40], name=f"a{len(seen)}")
        client.create("/Paged", f"new{len(seen)}", "user")
        client.delete(seen[-1])
        assert list(entries(reader, "(uid=kit)", paged_size=1)) == [KIT]
        client.restore(seen[-1])
        guids, cookie = page(7, cookie)
        seen += guids
    assert len(seen) == len(set(seen)) and set(steady) <= set(seen)
    reader.search(SUFFIX, "(cn=*)", paged_size=5, paged_cookie=b"junk")
    assert code(reader) == 2


def test_nextcloud_probes_member_of_and_keeps_the_uuid(company):
    assert {KIT, ADA, DEVS} <= set(entries(company.reader, "(memberOf=*)"))
    guid = company.client.create("/People", "before", "user").id
    company.client.move(guid, name="after")
    company.client.delete(guid)
    assert not entries(company.reader, f"(entryUUID={guid})")
    company.client.restore(guid)
    found = entries(company.reader, f"(entryuuid={guid.upper()})", ["entryUUID"])
    assert found == {f"CN=after,{PEOPLE}": {"entryUUID": [guid]}}


def test_an_admin_filter_on_an_unknown_attribute_matches_nobody(company):
    assert not entries(company.reader, "(isAdministrator=true)")
    assert not entries(company.reader, "(!(isAdministrator=true))")


def test_authelia_finds_groups(company):
    filter_ = f"(&(|(member={KIT})(uniqueMember={KIT}))(!(pwdReset=TRUE)))"
    assert list(entries(company.reader, filter_)) == [DEVS]
    locked = company.user("locked", **{"Std-disabled": True})
    for unlocked in ("(!(pwdAccountLockedTime=*))", "(!(pwdAccountLockedTime=000001010000Z))"):
        found = entries(company.reader, unlocked)
        assert KIT in found and locked not in found


def test_gitea_follows_nested_groups(company):
    client, past = company.client, datetime.now(UTC) - timedelta(seconds=1)
    ring, expired, deleted, nested = (company.user(name) for name in ("r", "e", "d", "n"))
    inner = client.create("/Groups", "inner", "group", {"member": ["/People/n", "/People/d"]})
    members = [inner, "/People/r", with_meta("/People/e", expiry=past)]
    client.add(inner, "member", client.create("/Groups", "outer", "group", {"member": members}))
    client.delete("/People/d")
    chain = f"(&(objectClass=person)(memberOf:1.2.840.113556.1.4.1941:=cn=outer,{GROUPS}))"
    assert set(entries(company.reader, chain)) == {ring, nested}
    shown = entries(company.reader, "(|(cn=inner)(cn=outer))", ["member"]).values()
    assert {expired, deleted}.isdisjoint(dn for group in shown for dn in group["member"])


def test_identity_follows_each_bind_on_one_connection(company):
    connection = company.connect(READER)
    (dn,) = entries(connection, "(uid=kit)")
    assert bind(connection, dn) == 0
    assert connection.extend.standard.who_am_i() == f"dn:{KIT}"
    assert read(connection, KIT, "memberOf") == {"memberOf": [DEVS]}
    assert not connection.search(ADA, "(objectClass=*)") and code(connection) == 32
    assert bind(connection, READER) == 0 and ADA in entries(connection)
    assert bind(connection, dn, "wrong") == 49
    assert connection.extend.standard.who_am_i() is None
    assert not connection.search(SUFFIX, "(uid=kit)") and code(connection) == 32


def test_a_base_that_the_account_cannot_read_is_not_an_empty_success(company):
    connection = company.connect(KIT)
    answers = []
    for base in (SUFFIX, PEOPLE, f"ou=Nowhere,{SUFFIX}"):
        connection.search(base, "(objectClass=*)")
        answers.append(connection.result)
    assert answers[0] == answers[1] == answers[2] and code(connection) == 32


def test_keycloak_syncs_by_class_chain_and_timestamp(company):
    classes = ("inetOrgPerson", "organizationalPerson", "person", "top")
    chain = "".join(f"(objectclass={name})" for name in classes)
    (modified,) = read(company.reader, KIT, "modifyTimestamp")["modifyTimestamp"]
    assert re.fullmatch(r"\d{14}Z", modified)
    assert KIT in entries(company.reader, f"(&{chain}(modifyTimestamp>={modified[:-1]}.0Z))")
    assert KIT in entries(company.reader, f"(modifyTimestamp<={modified})")
    assert not entries(company.reader, "(modifyTimestamp>=29990101000000.0Z)")


def test_grafana_binds_with_an_empty_password(company):
    def attempt(dn, password):
        done = company.tool("ldapwhoami", "-D", dn, "-w", password, dn=None)
        return done.returncode, done.stderr

    assert attempt(KIT, "")[0] == 53
    assert attempt(KIT, "wrong")[0] == 49
    assert (
        attempt(KIT, "wrong")
        == attempt(f"cn=nobody,{PEOPLE}", PASSWORD)
        == attempt("cn=a,dc=b", "c")
    )


def test_openldaps_tools_read_the_password_policy_control(company):
    dn, first, second = company.user("starter"), "plum tractor vinyl", "heron quilt basalt"
    company.client.set_password("/People/starter", first, must_change=True)

    def said(tool, password, *more):
        done = company.tool(tool, "-e", "ppolicy", "-D", dn, "-w", password, *more, dn=None)
        return done.stdout + done.stderr

    assert "Password must be changed" in said("ldapwhoami", first)
    assert "Password is too short" in said("ldappasswd", first, "-a", first, "-s", "short")
    assert "own names" in said("ldappasswd", first, "-a", first, "-s", "Starter-2027!")
    said("ldappasswd", first, "-a", first, "-s", second)
    assert said("ldapwhoami", second) == f"dn:{dn}\n"


def test_a_new_entrys_password_is_not_made_from_its_names(company):
    names = {"sn": "Quarmby", "givenName": "Zbigniewa", "userPassword": "ZbigniewaQuarmby1"}
    assert not company.admin.add(f"uid=zq,{PEOPLE}", "inetOrgPerson", names)
    assert code(company.admin) == 19 and "own names" in company.admin.result["message"]


def test_both_ways_of_changing_a_password_work_and_hash(company):
    dn = company.user("changer")
    connection, other = company.connect(dn), company.connect()
    assert not connection.extend.standard.modify_password(old_password="wrong", new_password="x")
    assert connection.extend.standard.modify_password(dn, PASSWORD, "second heron quilt")
    assert bind(other, dn, "second heron quilt") == 0
    assert connection.modify(dn, {"userPassword": [(MODIFY_REPLACE, ["third heron quilt"])]})
    assert not other.search(dn, "(cn=*)") and code(other) == 49
    assert (bind(other, dn, "second heron quilt"), bind(other, dn, "third heron quilt")) == (49, 0)
    assert "userPassword" not in read(company.admin, dn, "*", "+", "userPassword", "Std-password")
    assert (
        not company.admin.compare(dn, "userPassword", "third heron quilt")
        and code(company.admin) == 50
    )


@pytest.mark.parametrize(
    "spelling",
    [
        r"CN=Lee\, Ada, OU=People",
        r"cn=lee\2c ada,ou=people",
        r"commonName=LEE\, ADA,2.5.4.11=People",
    ],
)
def test_dns_compare_parsed_and_come_back_in_one_spelling(company, spelling):
    dn = f"{spelling},DC=ud, dc=Internal"
    assert company.tool("ldapwhoami", dn=dn).stdout == f"dn:{ADA}\n"
    assert f"dn: {ADA}" in company.tool("ldapsearch", "-b", dn, "1.1").stdout
    asserted = ldap3.utils.conv.escape_filter_chars(dn)
    assert ADA in entries(company.reader, f"(member={asserted})", ["member"])[STAFF]["member"]


def test_admin_tools_replace_nothing_and_write_member_of(company):
    assert company.admin.modify(
        KIT, {"title": [(MODIFY_REPLACE, [])], "mobile": [(MODIFY_REPLACE, [])]}
    )
    assert not company.admin.modify(KIT, {"memberOf": [(MODIFY_ADD, [STAFF])]})
    assert code(company.admin) == 19 and "group's member" in company.admin.result["message"]
