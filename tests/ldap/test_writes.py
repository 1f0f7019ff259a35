from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from ldap3 import MODIFY_ADD, MODIFY_DELETE, MODIFY_INCREMENT, MODIFY_REPLACE

from tests.ldap.company import (
    ADA,
    DEVS,
    GROUPS,
    KIT,
    PASSWORD,
    PEOPLE,
    SUFFIX,
    bind,
    code,
    entries,
    read,
)
from ud_client import with_meta

_numbers = count()


def modify(connection, dn, **changes):
    connection.modify(dn, {name: [change] for name, change in changes.items()})
    return code(connection)


def test_an_entry_lives_and_dies_through_the_command_line_tools(company):
    dn, renamed = f"uid=jo,{PEOPLE}", f"uid=joanna,{GROUPS}"
    given = (
        "objectClass: inetOrgPerson\nobjectClass: posixAccount\ncn: Jo Smith\nsn: Smith\n"
        "uidNumber: 2000\ntelephoneNumber: +1 555 0100\nuserPassword: first-heron-quilt\n"
    )
    assert company.tool("ldapadd", input=f"dn: {dn}\n{given}").returncode == 0
    assert company.tool("ldapadd", input=f"dn: UID=JO,{PEOPLE}\n{given}").returncode == 68
    assert company.client.attributes("/People/jo")["Std-uid"] == ["jo"]
    assert (
        company.tool("ldapwhoami", "-D", "jo", "-w", "first-heron-quilt", dn=None).stdout
        == f"dn:{dn}\n"
    )
    change = (
        "changetype: modify\ndelete: telephoneNumber\ntelephoneNumber: +1-555-0100\n-\n"
        "add: mail\nmail: j@x\n"
    )
    assert company.tool("ldapmodify", input=f"dn: {dn}\n{change}").returncode == 0
    compared = {
        "mail:J@X": 6,
        "mail:k@x": 5,
        "telephoneNumber:1": 16,
        "nope:1": 17,
        "uidNumber:a": 21,
    }
    assert {a: company.tool("ldapcompare", dn, a).returncode for a in compared} == compared
    assert company.tool("ldapmodrdn", "-s", GROUPS, dn, "uid=joanna").returncode == 19
    assert company.tool("ldapmodrdn", "-r", "-s", GROUPS, dn, "uid=joanna").returncode == 0
    assert entries(company.reader, "(uid=joanna)", ["cn"]) == {renamed: {"cn": ["Jo Smith"]}}
    generated = company.tool("ldappasswd", renamed).stdout.split()[-1]
    assert bind(company.connect(), renamed, generated) == 0
    assert company.tool("ldapdelete", GROUPS).returncode == 66
    assert company.tool("ldapdelete", renamed).returncode == 0
    assert not entries(company.reader, "(uid=joanna)")
    company.client.restore("/Groups/joanna")
    assert list(entries(company.reader, "(uid=joanna)")) == [renamed]


@pytest.mark.parametrize(
    ("dn", "attributes", "result"),
    [
        (SUFFIX, {}, 68),
        (f"cn=a,ou=Nowhere,{SUFFIX}", {}, 32),
        ("cn=a,dc=elsewhere", {}, 32),
        (f"cn=Kit  Marsh,{PEOPLE}", {}, 68),
        (f"cn=a+cn=A,{PEOPLE}", {}, 34),
        (f"cn=a,{PEOPLE}", {"objectClass": "unheardOf"}, 65),
        (f"cn=a,{PEOPLE}", {"member": KIT}, 65),
        (f"cn=a,{PEOPLE}", {"nope": "1"}, 17),
        (f"cn=a,{PEOPLE}", {"userPKCS12": "1"}, 17),
        (f"cn=a,{PEOPLE}", {"uidNumber": "x"}, 21),
        (f"cn=a,{PEOPLE}", {"sn": b"\xff"}, 21),
        (f"cn=a,{PEOPLE}", {"sn": ["a", "b"]}, 19),
        (f"cn=a,{PEOPLE}", {"mail": ["a", "A"]}, 20),
        (f"cn=a,{PEOPLE}", {"manager": f"cn=nobody,{SUFFIX}"}, 19),
        (f"cn=a,{PEOPLE}", {"createTimestamp": "20270101000000Z"}, 19),
    ],
)
def test_a_refused_add_writes_nothing(company, dn, attributes, result):
    before = company.client.node().usn
    company.admin.add(dn, attributes={"objectClass": "person"} | attributes)
    assert code(company.admin) == result and company.admin.result["message"]
    assert company.client.node().usn == before


def test_a_missing_entry_names_the_nearest_one(company):
    company.admin.delete(f"cn=a,ou=b,{PEOPLE}")
    assert (code(company.admin), company.admin.result["dn"]) == (32, PEOPLE)
    assert company.tool("ldapdelete", "not a dn").returncode == 34


@pytest.mark.parametrize(
    ("change", "result"),
    [
        ({"mail": (MODIFY_ADD, ["KIT@example.org"])}, 20),
        ({"mail": (MODIFY_DELETE, ["x"])}, 16),
        ({"title": (MODIFY_DELETE, [])}, 16),
        ({"sn": (MODIFY_ADD, ["Other"])}, 19),
        ({"cn": (MODIFY_REPLACE, ["Other"])}, 67),
        ({"uid": (MODIFY_REPLACE, ["ada"])}, 20),
        ({"objectClass": (MODIFY_REPLACE, ["groupOfNames"])}, 69),
        ({"sn": (MODIFY_INCREMENT, ["1"])}, 19),
        ({"userPassword": (MODIFY_DELETE, ["wrong"])}, 49),
    ],
)
def test_a_modify_is_all_or_nothing(company, change, result):
    assert modify(company.admin, KIT, description=(MODIFY_ADD, ["first"]), **change) == result
    assert read(company.admin, KIT, "description") == {}


def test_classes_and_extra_names(company):
    dn, admin = f"cn=backup,{PEOPLE}", company.admin
    assert admin.add(dn, ["account", "simpleSecurityObject"], {"cn": ["Backup", "tape"]})
    assert not entries(admin, "(&(cn=tape)(objectClass=person))")
    assert (
        modify(admin, dn, objectClass=(MODIFY_ADD, ["shadowAccount"]), cn=(MODIFY_DELETE, ["TAPE"]))
        == 0
    )
    assert modify(admin, dn, objectClass=(MODIFY_DELETE, ["simplesecurityobject"])) == 0
    expected = {"objectClass": ["account", "shadowAccount", "top", "user"], "cn": ["Backup"]}
    assert read(admin, dn, "*") == expected


@pytest.mark.parametrize(("delete_old", "expected"), [(True, ["new"]), (False, ["new", "old"])])
def test_a_rename_keeps_or_drops_the_old_value(company, delete_old, expected):
    unit = f"ou=unit{next(_numbers)},{SUFFIX}"
    assert company.admin.add(unit, "organizationalUnit") and company.admin.add(
        f"cn=old,{unit}", "person"
    )
    assert company.admin.modify_dn(f"cn=old,{unit}", "cn=new", delete_old)
    assert entries(company.admin, "(sn=*)", base=unit) == {}
    assert read(company.admin, f"cn=new,{unit}", "cn") == {"cn": expected}
    login = unit[3:8]
    assert company.admin.modify_dn(f"cn=new,{unit}", f"uid={login}", False)
    assert entries(company.admin, f"(uid={login})", ["cn"]) == {
        f"uid={login},{unit}": {"cn": expected}
    }


def test_references_follow_the_rename_of_a_container(company):
    company.client.create("/", "Old", "organizationalUnit")
    group = f"cn=followers,{GROUPS}"
    assert company.admin.add(group, "groupOfNames", {"member": company.user("u", "/Old")})
    assert read(company.admin, group, "member") == {"member": [f"CN=u,OU=Old,{SUFFIX}"]}
    assert company.admin.modify_dn(f"ou=old,{SUFFIX}", "ou=New")
    assert read(company.admin, group, "member") == {"member": [f"CN=u,OU=New,{SUFFIX}"]}


def test_the_three_spellings_of_membership(company):
    group, admin = f"cn=mixed,{GROUPS}", company.admin
    given = {"uniqueMember": [KIT, ""], "memberUid": "kit", "gidNumber": 600}
    assert admin.add(group, ["groupOfUniqueNames", "posixGroup"], given)
    assert (
        modify(admin, group, member=(MODIFY_ADD, [ADA, DEVS]), memberUid=(MODIFY_ADD, ["ada"])) == 0
    )
    assert modify(admin, group, member=(MODIFY_ADD, [KIT])) == 20
    assert modify(admin, group, member=(MODIFY_ADD, [f"cn=nobody,{SUFFIX}"])) == 19
    assert modify(admin, group, memberUid=(MODIFY_REPLACE, ["ada"])) == 0
    shown = read(admin, group, "*")
    assert shown["member"] == shown["uniqueMember"] == [ADA, DEVS] and shown["memberUid"] == ["ada"]
    assert modify(admin, group, uniqueMember=(MODIFY_DELETE, [KIT])) == 16
    assert modify(admin, group, member=(MODIFY_DELETE, [])) == 0
    assert read(admin, group, "member") == {}


def test_writing_a_group_back_keeps_what_ldap_cannot_show(company):
    client, tomorrow = company.client, datetime.now(UTC) + timedelta(days=1)
    gone = company.user("gone")
    members = [with_meta("/People/Kit Marsh", expiry=tomorrow), "/People/gone", "/Groups/devs"]
    group = client.create("/Groups", "oncall", "group", {"member": members})
    client.delete("/People/gone")
    assert modify(company.admin, f"cn=oncall,{GROUPS}", member=(MODIFY_REPLACE, [KIT, ADA])) == 0
    client.restore("/People/gone")
    assert read(company.admin, f"cn=oncall,{GROUPS}", "member") == {"member": [KIT, ADA, gone]}
    (held,) = client.get(group).attributes
    assert [value.ref_path for value in held.values if value.meta] == ["/People/Kit Marsh"]


def test_typed_and_binary_values_make_the_round_trip(company):
    client, dn = company.client, company.user("typed")
    client.define_attribute("Acme-since", "user", syntax="timestamp")
    client.define_attribute("Acme-nick", "user", aliases=["cn;lang-de"])
    shape = {"syntax": "string", "singleValued": True, "matching": "exact", "Std-binary": True}
    namespace = "/Configuration/Schema/Acme"
    photo = client.create(
        namespace, "photo", "attributeDefinition", shape | {"aliases": "jpegPhoto"}
    )
    client.add(
        "/People/typed",
        "attachedFacets",
        client.create(namespace, "pictured", "facetDefinition", {"attributes": photo}),
    )
    values = {
        "Acme-since": "202701010100+01",
        "cn;LANG-de": "Getippt",
        "jpegPhoto": b"\xff\0",
        "Std-disabled": "FALSE",
    }
    assert modify(company.admin, dn, **{name: (MODIFY_ADD, [v]) for name, v in values.items()}) == 0
    assert client.attributes("/People/typed")["Acme-photo"] == ["/wA="]
    found = entries(
        company.admin,
        r"(jpegPhoto=\ff\00)",
        ["acme-since", "cn", "jpegPhoto;binary", "Std-disabled"],
    )
    assert found[dn] == {
        "Acme-since": ["20270101000000Z"],
        "cn": ["typed"],
        "cn;lang-de": ["Getippt"],
        "jpegPhoto": ["\udcff\0"],
        "Std-disabled": ["FALSE"],
    }


def test_writes_need_the_same_rights_as_over_json(company):
    client = company.client
    client.create("/", "Sales", "organizationalUnit")
    writer, boss = company.user("writer", "/Sales"), company.user("boss", "/Sales")
    client.grant("writer", "/Sales/writer", "/Sales")
    client.grant("admin", "/Sales/boss", "/")
    delegate, new = company.connect(writer), f"cn=new,ou=Sales,{SUFFIX}"
    assert delegate.add(new, "person", {"userPassword": PASSWORD})
    assert modify(delegate, boss, userPassword=(MODIFY_REPLACE, ["mine heron quilt"])) == 50
    assert (
        not delegate.extend.standard.modify_password(boss, None, "mine heron quilt")
        and code(delegate) == 50
    )
    assert modify(delegate, new, userPassword=(MODIFY_REPLACE, ["{SHA}" + "A" * 27 + "="])) == 50
    assert modify(delegate, new, manager=(MODIFY_ADD, [KIT])) == 19
    assert modify(delegate, KIT, title=(MODIFY_ADD, ["x"])) == 32
    assert modify(company.reader, DEVS, member=(MODIFY_ADD, [KIT])) == 50
    assert modify(company.connect(), KIT, title=(MODIFY_ADD, ["x"])) == 50


def test_what_a_caller_cannot_read_does_not_exist(company):
    client = company.client
    client.create("/", "Lab", "organizationalUnit")
    viewer = company.user("viewer", "/Lab", **{"Std-manager": "/People/Kit Marsh"})
    other = company.user("other", "/Lab")
    client.grant("reader", "/Lab/viewer", "/Lab")
    client.create("/Lab", "open", "group", {"member": ["/Lab/other", "/People/Kit Marsh"]})
    client.create(
        "/Groups", "own", "group", {"member": ["/Lab/viewer", "/Lab/other"], "description": "x"}
    )
    connection, lab, own = company.connect(viewer), f"OU=Lab,{SUFFIX}", f"CN=own,{GROUPS}"
    found = entries(connection, "(|(cn=*))", ["member", "memberUid", "memberOf", "manager"], lab)
    assert found == {
        viewer: {"memberOf": [own]},
        other: {"memberOf": [f"CN=open,{lab}"]},
        f"CN=open,{lab}": {"member": [other]},
    }
    for hidden in (f"(member={KIT})", "(memberUid=kit)", "(manager=*)"):
        assert not entries(connection, hidden, base=lab)
    for rule in ("", ":1.2.840.113556.1.4.1941:"):
        assert list(entries(connection, f"(memberOf{rule}={own})", base=lab)) == [viewer]
    assert set(read(connection, own, "*")) == {"objectClass", "cn"}
    assert not entries(connection, f"(|(description=x)(member={other}))", base=own)
