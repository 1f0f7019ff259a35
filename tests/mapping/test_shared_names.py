"""A release builds in an LDAP name under which a domain already has an attribute of its own."""

import ldap3
import pytest
from msgspec.structs import replace

from tests.ldap.company import ADA, DEVS, KIT, PASSWORD, PEOPLE, bind, code, entries, read
from tests.transfer.files import contents
from ud_proto.schema import standard
from ud_proto.schema.builtin import Attribute, Extension, Facet, Policy, Unique
from ud_proto.schema.policies import POLICIES
from ud_server import throwaway

KIT_PATH, ADA_PATH = "/People/Kit Marsh", "/People/Lee, Ada"
LATER = ("Std-mobile", "Std-roomNumber", "Std-ou", "Std-shadowMax", "Std-owner", "Std-macAddress")
BADGE = Attribute("Std-badge", aliases=("badge",), policy=Policy(unique=Unique.EVERYWHERE))


def modify(dn, *lines):
    return "\n".join([f"dn: {dn}", "changetype: modify", *lines]) + "\n\n"


def held(faces, path, *names):
    values = contents(faces.client)[path][2]
    return [[value for value, _ in values.get(name, ())] for name in names]


@pytest.fixture
def upgraded(serve, monkeypatch):
    folder = throwaway.MemoryFolder()
    monkeypatch.setattr(throwaway, "MemoryFolder", lambda: folder)
    today = standard.STANDARD
    earlier = [
        replace(row, optional=tuple(set(row.optional) - set(LATER))) if type(row) is Facet else row
        for row in today
        if row.name not in LATER
    ]
    monkeypatch.setattr(standard, "STANDARD", earlier)
    with serve() as old:
        old.client.define_attribute("Acme-mobile", "user", multi_valued=True, aliases="mobile")
        old.client.define_attribute("Acme-room", "user", aliases=["office", "roomNumber"])
        old.client.set(KIT_PATH, "Acme-mobile", ["1", "both"])
        lines = ("shadowMax: 90", "owner: cn=gone", "macAddress: a", "badge: 7")
        old.by_import(
            "".join(modify(KIT, f"add: {line.split(':')[0]}", line) for line in lines)
            + modify(PEOPLE, "add: ou", "ou: Folk")
        )
    later = (BADGE, Facet("Std-later", (BADGE.name,)), Extension("Std-on", "user", ("Std-later",)))
    monkeypatch.setattr(standard, "STANDARD", (*today, *later))
    monkeypatch.setitem(POLICIES, BADGE.name, BADGE.policy)
    monkeypatch.setattr(throwaway, "new_domain", lambda *_, **__: None)
    with serve(is_new=False) as faces:
        faces.client.set(KIT_PATH, "Std-mobile", ["BOTH", "2"])
        faces.client.set(ADA_PATH, "Std-mobile", "3")
        yield faces


def test_both_are_read_and_found_under_the_name_once(upgraded):
    admin = upgraded.admin
    upgraded.client.set(KIT_PATH, "Std-shadowMax", 90)
    upgraded.client.set(KIT_PATH, "Std-owner", ADA_PATH)
    upgraded.client.set("/People", "Std-ou", ["folk", "Staff"])
    expected = {"mobile": ["1", "2", "both"], "shadowMax": ["90"], "owner": [ADA, "cn=gone"]}
    everything = read(admin, KIT, "*")
    assert {name: everything[name] for name in expected} == expected == read(admin, KIT, *expected)
    assert not [name for name in everything if "-" in name and "badge" not in name]
    assert read(admin, PEOPLE, "*")["ou"] == ["Folk", "People", "Staff"]
    assert list(read(admin, KIT, "mobileTelephoneNumber").values()) == [["1", "2", "both"]]
    assert read(admin, KIT, "Acme-mobile", "mobile")["Acme-mobile"] == ["1", "both"]
    assert read(admin, KIT, "Std-mobile") == {"Std-mobile": ["2", "BOTH"]}
    for filter_, found in {
        "(mobile=1)": [KIT],
        "(mobile=2)": [KIT],
        "(mobile=both)": [KIT],
        "(mobile=*)": [KIT, ADA],
        "(0.9.2342.19200300.100.1.41=3)": [ADA],
        "(&(sn=*)(!(mobile=1)))": [ADA],
        "(mobile:caseExactMatch:=BOTH)": [KIT],
        "(mobile:caseExactMatch:=1)": [KIT],
        "(ou=staff)": [PEOPLE],
    }.items():
        assert sorted(entries(admin, filter_)) == found, filter_
    assert admin.compare(KIT, "mobile", "2") and admin.compare(KIT, "mobile", "1")
    (hit,) = upgraded.client.search("(mobile=1)", attributes=["mobile"])
    assert set(hit.attributes) == {"Acme-mobile", "Std-mobile"}
    types = read(admin, "cn=Subschema", "attributeTypes")["attributeTypes"]
    (definition,) = [text for text in types if "'mobile'" in text]
    assert definition.startswith("( 0.9.2342.19200300.100.1.41 ")
    assert len({text.split()[1] for text in types}) == len(types)
    upgraded.assert_export_is_what_ldap_shows()
    before = contents(upgraded.client)
    assert upgraded.by_import(upgraded.exported(), "--update")["changed"] == 0
    assert contents(upgraded.client) == before


@pytest.mark.parametrize("face", ["by_ldap", "by_import"])
def test_writes_go_to_the_domains_own_and_removals_to_both(upgraded, face):
    write, names = getattr(upgraded, face), ("Acme-mobile", "Std-mobile")
    for lines, expected in (
        (["add: mobile", "mobile: 4"], [["1", "4", "both"], ["2", "BOTH"]]),
        (["delete: mobile", "mobile: both"], [["1", "4"], ["2"]]),
        (["replace: mobile", "mobile: 2", "mobile: 5"], [["5"], ["2"]]),
        (["replace: Acme-mobile", "Acme-mobile: 6"], [["6"], ["2"]]),
        (["delete: mobile"], [[], []]),
    ):
        write(modify(KIT, *lines))
        assert held(upgraded, KIT_PATH, *names) == expected, lines
    upgraded.client.set(KIT_PATH, "Std-owner", [ADA_PATH, "/People"])
    write(modify(KIT, "delete: owner", f"owner: {ADA}"))  # the two differ in syntax
    assert held(upgraded, KIT_PATH, "Imported-owner", "Std-owner") == [["cn=gone"], ["/People"]]
    write(modify(ADA, "replace: mobile", "mobile: 7"))
    assert held(upgraded, ADA_PATH, *names) == [["7"], []]
    write(modify(DEVS, "add: mobile", "mobile: 8"))  # only the built-in is on groups
    assert held(upgraded, "/Groups/devs", *names) == [[], ["8"]]
    write(f"dn: cn=new,{PEOPLE}\nobjectClass: person\nmobile: 9\nmacAddress: b\n")
    assert held(upgraded, "/People/new", *names, "Std-macAddress") == [["9"], [], ["b"]]
    write(f"dn: {PEOPLE}\nchangetype: modrdn\nnewrdn: ou=Folk\ndeleteoldrdn: 1\n")
    assert read(upgraded.admin, PEOPLE.replace("People", "Folk"), "ou") == {"ou": ["Folk"]}


def test_result_codes_count_the_values_of_both(upgraded):
    for lines, result in (
        (["add: mobile", "mobile: 2"], 20),
        (["add: mobile", "mobile: 1"], 20),
        (["delete: mobile", "mobile: 1", "mobile: 3"], 16),
    ):
        assert upgraded.by_ldap(modify(KIT, *lines)) == result
    assert read(upgraded.admin, KIT, "mobile") == {"mobile": ["1", "2", "both"]}
    upgraded.client.add("/", "Std-readers", ADA_PATH)
    ada = upgraded.connect(ADA)
    for value in ("2", "absent"):
        ada.modify(KIT, {"mobile": [(ldap3.MODIFY_DELETE, [value])]})
        assert code(ada) == 50


def test_a_spreadsheet_updates_both(upgraded):
    upgraded.by_import(f"path,Mobile\n{KIT_PATH},5\n", "--format", "csv", "--update")
    assert held(upgraded, KIT_PATH, "Acme-mobile", "Std-mobile") == [["5"], []]


def test_a_shared_name_is_guarded_as_its_built_in_is(upgraded):
    upgraded.client.add("/People", "Std-writers", ADA_PATH)
    ada, plain = upgraded.connect(ADA), upgraded.user("plain")
    for name, result in (("mobile", 0), ("macAddress", 50), ("Imported-macAddress", 50)):
        ada.modify(plain, {name: [(ldap3.MODIFY_ADD, ["x"])]})
        assert code(ada) == result, name
    upgraded.client.define_attribute("Acme-mac", "user", aliases="1.3.6.1.1.1.1.22")
    ada.modify(plain, {"Acme-mac": [(ldap3.MODIFY_ADD, ["x"])]})
    assert code(ada) == 50
    assert read(upgraded.admin, KIT, "macAddress") == {"macAddress": ["a"]}
    # Nothing could keep the domain's own values unique, so that name is not shared.
    assert not entries(upgraded.admin, "(badge=7)")
    assert read(upgraded.admin, KIT, "*")["Imported-badge"] == ["7"]


def test_an_attribute_keeps_its_usual_name_when_another_of_its_names_is_shared(upgraded):
    upgraded.client.define_attribute("Acme-town", "user", aliases=["city", "l"])
    upgraded.client.set(ADA_PATH, "Acme-room", "4")
    upgraded.client.set(ADA_PATH, "Std-roomNumber", "5")
    upgraded.client.set(ADA_PATH, "Acme-town", "Oslo")
    assert read(upgraded.admin, ADA, "*")["office"] == ["4"]
    assert read(upgraded.admin, ADA, "roomNumber") == {"roomNumber": ["4", "5"]}
    upgraded.assert_export_is_what_ldap_shows()


def test_an_alias_never_takes_over_the_login(serve):
    with serve() as faces:
        faces.client.define_attribute("Acme-other", "user", aliases=["uid", "userPassword", "mail"])
        faces.client.set(ADA_PATH, "Acme-other", "kit")
        assert list(entries(faces.admin, "(|(uid=kit)(mail=kit))")) == [KIT]
        assert read(faces.admin, ADA, "uid") == {"uid": ["ada"]}
        connection = faces.connect()
        assert bind(connection, "kit", PASSWORD) == 0
        assert connection.extend.standard.who_am_i() == f"dn:{KIT}"
        faces.by_import("name,uid,mail\nNew,new,new@example.org\n", "--format", "csv")
        assert held(faces, "/New", "Std-uid", "email", "Acme-other") == [
            ["new"],
            ["new@example.org"],
            [],
        ]
        faces.assert_export_is_what_ldap_shows()
