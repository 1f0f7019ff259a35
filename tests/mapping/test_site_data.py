"""What a site keeps beside its users: sudo rules, maps, odd DNs, and its own schema."""

from base64 import b64encode
from pathlib import Path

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
from tests.transfer.files import contents
from ud_client.transfer.schema_import import import_schema
from ud_proto.errors import SchemaViolation
from ud_proto.schema.ldap_attributes import OBEYED_BY_HOSTS, STORED, transfer_name

SITE_SCHEMA = Path(__file__).parents[1] / "ldap" / "site.schema"
SAMPLES = {"integer": "7", "timestamp": "20270101000000Z", "binary": b"\xff\0"}
MAPS = f"ou=Maps,{SUFFIX}"
ODD_RDNS = [
    "cn=/home",
    "cn=-home",
    "cn=ssh+ipServiceProtocol=tcp",
    "cn=ssh+ipServiceProtocol=udp",
    "cn=ssh",
    "automountKey=/",
    f"cn={'long' * 70}",
]
SITE = f"dn: {MAPS}\nobjectClass: automountMap\n\n" + "".join(
    f"dn: {rdn},{MAPS}\nobjectClass: automount\nautomountInformation: {number}\n\n"
    for number, rdn in enumerate(ODD_RDNS)
)


@pytest.fixture
def faces(serve):
    with serve() as faces:
        yield faces


def test_every_standard_attribute_is_written_read_and_found(faces):
    given = {
        transfer_name(one): DEVS
        if one.type.equality.startswith("disting")
        else SAMPLES.get(one.type.syntax, "12")
        for one in (*STORED, *OBEYED_BY_HOSTS)
    }
    dn = f"cn=all,{PEOPLE}"
    assert faces.admin.add(dn, "room", given), faces.admin.result
    shown = read(faces.admin, dn, "*")
    for name, value in given.items():
        text = value if isinstance(value, str) else value.decode(errors="surrogateescape")
        assert shown[name] == [text] and faces.admin.compare(dn, name, value), name
    faces.assert_export_is_what_ldap_shows()
    assert "homePhone" not in read(faces.reader, dn, "*")
    assert faces.connect(KIT, schema=True).server.schema.attribute_types["sudoOrder"].ordering


def test_a_sudo_rule_is_no_ou_and_only_an_admin_writes_one(faces):
    rule, now = {"sudoUser": "kit", "sudoHost": "ALL"}, "20270102030405.0Z"
    timed = f"(&(sudoUser=kit)(|(!(sudoNotBefore=*))(sudoNotBefore<={now})))"
    faces.client.add("/People", "Std-writers", "/People/Lee, Ada")
    ada = faces.connect(ADA)
    assert not ada.add(f"cn=mine,{PEOPLE}", "sudoRole", rule) and code(ada) == 50
    assert faces.admin.add(f"cn=now,{PEOPLE}", "sudoRole", rule)
    later = rule | {"sudoNotBefore": "20990101000000Z"}
    assert faces.admin.add(f"cn=later,{PEOPLE}", "sudoRole", later)
    assert entries(faces.reader, timed, ["objectClass"]) == {
        f"cn=now,{PEOPLE}": {"objectClass": ["sudoRole", "top"]}
    }
    assert not entries(faces.reader, "(sudoUser=KIT)")
    assert list(entries(faces.reader, "(objectClass=organizationalUnit)", base=PEOPLE)) == [PEOPLE]


@pytest.mark.parametrize("face", ["by_ldap", "by_import"])
def test_an_entry_keeps_its_exact_dn(faces, face):
    getattr(faces, face)(SITE)
    dns = [f"{rdn},{MAPS}" for rdn in ODD_RDNS]
    assert sorted(entries(faces.reader, "(objectClass=automount)")) == sorted(dns)
    for number, dn in enumerate(dns):
        assert read(faces.reader, dn, "automountInformation") == {
            "automountInformation": [str(number)]
        }
    assert entries(faces.reader, "(cn=/home)", ["cn"]) == {dns[0]: {"cn": ["/home"]}}
    assert read(faces.reader, f"ipServiceProtocol=UDP+commonName=SSH,{MAPS}", "cn") == {
        "cn": ["ssh"]
    }
    faces.assert_export_is_what_ldap_shows()
    before = contents(faces.client)
    for text in (SITE, faces.exported()):
        report = faces.by_import(text, "--update")
        assert (report["created"], report["changed"]) == (0, 0)
    assert contents(faces.client) == before
    for dn in dns:  # none answers for another that has gone
        assert faces.admin.delete(dn)
        assert not faces.admin.delete(dn) and code(faces.admin) == 32


@pytest.mark.parametrize(
    "other",
    [
        KIT.replace(",", "+uid=kit2,", 1),
        KIT.replace("CN=", "ou="),
        KIT.replace("CN=", "x="),
        KIT.replace("OU=", "cn="),
        KIT.replace("dc=ud", "dc=ud+o=x"),
        KIT.replace("dc=ud", "o=ud"),
    ],
)
def test_a_dn_must_match_in_every_part(faces, other):
    admin, before = faces.admin, contents(faces.client)
    assert read(admin, KIT, "uid")  # so that its container is remembered
    for attempt in (
        lambda: admin.delete(other),
        lambda: admin.modify(other, {"title": [(MODIFY_ADD, ["x"])]}),
        lambda: admin.modify_dn(other, "cn=new"),
        lambda: admin.modify_dn(ADA, "cn=new", new_superior=other),
        lambda: admin.add(f"cn=new,{other}", "room"),
        lambda: admin.extend.standard.modify_password(other, new_password="a-fine-long-phrase"),
        lambda: admin.compare(other, "uid", "kit"),
        lambda: admin.search(other, "(objectClass=*)"),
    ):
        assert not attempt() and code(admin) == 32
    assert bind(faces.connect(), other) == 49
    assert not entries(admin, f"(member={other})")
    assert not admin.modify(DEVS, {"member": [(MODIFY_DELETE, [other])]})
    assert not admin.modify(STAFF, {"member": [(MODIFY_ADD, [other])]})
    if other.endswith(SUFFIX) and "x=" not in other:  # a file may have another suffix, or paths
        faces.by_import(f"dn: {other}\nchangetype: delete\n")
    assert contents(faces.client) == before


def test_an_import_links_no_entry_of_another_type(faces):
    group = f"cn=new,{GROUPS}"
    members = f"member: {KIT.replace('CN=', 'ou=')}\nmember: {ADA.lower()}\n"
    faces.by_import(f"dn: {group}\nobjectClass: groupOfNames\n{members}")
    assert read(faces.admin, group, "member") == {"member": [ADA]}


def test_an_update_does_not_take_one_user_for_another_of_the_same_name(faces):
    others = [
        faces.user(name, **{"Std-uid": login}) for name, login in (("Bo", "b2"), ("cy", "cy"))
    ]
    dns = [f"uid={login},{PEOPLE}" for login in ("bo", "cy")]
    text = "".join(f"dn: {dn}\nobjectClass: account\ntitle: new\n\n" for dn in dns)
    for counts in ((1, 1), (0, 0)):
        report = faces.by_import(text, "--update")
        assert (report["created"], report["changed"]) == counts
    assert sorted(entries(faces.reader, "(title=new)")) == dns
    assert read(faces.reader, others[0], "uid", "title") == {"uid": ["b2"]}


def test_siblings_may_differ_only_in_type_or_in_the_case_of_an_exact_value(faces):
    rdns = ("ou=a", "cn=a", "automountKey=a", "automountKey=A")
    dns = [f"{rdn},{GROUPS}" for rdn in rdns]
    records = [f"dn: {dn}\nobjectClass: room\ndescription: {dn}\n\n" for dn in dns]
    assert faces.by_ldap("".join(records)) == 0
    report = faces.by_import("".join(reversed(records)), "--update")
    assert (report["created"], report["changed"]) == (0, 0)
    for dn in dns:
        assert read(faces.reader, dn, "description") == {"description": [dn]}
        assert not faces.admin.add(dn, "room") and code(faces.admin) == 68
        assert faces.admin.delete(dn) and not faces.admin.delete(dn)


def test_an_entry_is_found_at_the_dn_that_it_was_given(faces):
    assert faces.admin.add(f"2.5.4.11=a,{GROUPS}", "room")
    assert read(faces.reader, f"ou=a,{GROUPS}", "ou") == {"ou": ["a"]}
    for rdn in ("x=b", "1.2.3=b"):  # types that an entry cannot keep
        assert not faces.admin.add(f"{rdn},{GROUPS}", "room") and code(faces.admin) == 64
        assert not faces.admin.modify_dn(f"ou=a,{GROUPS}", rdn) and code(faces.admin) == 64


def test_a_native_rename_ends_an_exact_dn(faces):
    assert faces.by_ldap(SITE) == 0
    faces.client.move("/Maps/-home", name="homes")
    assert f"cn=homes,{MAPS}" in entries(faces.reader, "(cn=/home)")


@pytest.mark.parametrize("way", ["create", "move", "retype", "restore", "forge"])
def test_no_native_write_takes_over_a_dn(faces, way):
    client, dn = faces.client, f"cn=x,{GROUPS}"
    older = client.create("/Groups", "x", "group")
    client.delete(older) if way == "restore" else client.move(older, name="older")
    if way != "forge":
        assert faces.admin.add(f"ou=x,{GROUPS}", "room")
    assert faces.admin.add(dn, "groupOfNames")
    assert faces.admin.add(f"cn=child,{dn}", "room")
    held = read(faces.reader, dn, "entryUUID")
    if way == "retype":
        client.set("/Groups/x", "Std-rdnType", "cn")
    elif way == "forge":
        client.create("/Groups", "x (cn)", "group", {"Std-rdn": dn.partition(",")[0]})
    else:
        client.delete("/Groups/x")
        if way == "create":
            client.create("/Groups", "x", "group")
        else:
            client.move(older, name="x") if way == "move" else client.restore(older)
    shown = entries(faces.reader, "(cn=x*)", ["entryUUID"])
    assert shown.pop(dn) == held == read(faces.reader, dn, "entryUUID")
    ((other, its),) = shown.items()
    assert other.lower() == f"cn=x+entryUUID={its['entryUUID'][0]},{GROUPS}".lower()
    assert read(faces.reader, other, "entryUUID") == its
    lines = [line.lower() for line in faces.exported().splitlines() if line.startswith("dn:")]
    assert len(set(lines)) == len(lines)
    faces.file.write_text(f"dn: {dn}\nchangetype: delete\n")
    assert "both claim this DN" in faces.ud("import", faces.file, status=1)
    assert faces.admin.delete(f"cn=child,{dn}") and faces.admin.delete(dn)
    assert read(faces.reader, dn, "entryUUID") == its


def test_names_compare_as_rfc_4518_says_and_stay_apart_natively(faces):
    faces.admin.delete(f"cn=nobody,{PEOPLE}")  # so that later names must be noticed as they come
    for name in ("Ann  Lee", "Bo\u00a0Ek"):
        faces.client.create("/People", name, "user")
    for rdn in ("cn=ann lee", "cn=Bo Ek"):
        assert read(faces.admin, f"{rdn},{PEOPLE}", "cn")
        assert not faces.admin.add(f"{rdn},{PEOPLE}", "person") and code(faces.admin) == 68
    assert not faces.admin.modify_dn(KIT, "cn=Ann Lee") and code(faces.admin) == 68
    faces.client.create("/People", "Ann Lee", "user")


def test_a_first_import_brings_the_suffixs_case_and_other_servers_ids(faces):
    suffix, unique = "DC=UD,DC=Internal", "0a1b2c3d-11112222-33334444-55556666"
    guid, ipa = bytes(range(200, 216)), "6f1f3b1e-0000-4000-8000-000000000001"
    faces.by_import(
        f"dn: {suffix}\nobjectClass: domain\n\n"
        f"dn: cn=a,{suffix}\nobjectClass: person\nnsUniqueId: {unique}\nipaUniqueID: {ipa}\n\n"
        f"dn: cn=b,{suffix}\nobjectClass: person\nobjectGUID:: {b64encode(guid).decode()}\n"
    )
    assert entries(
        faces.admin, f"(&(nsUniqueId={unique})(ipaUniqueID={ipa}))", ["ipaUniqueID"]
    ) == {f"cn=a,{suffix}": {"ipaUniqueID": [ipa]}}
    escaped = "".join(f"\\{byte:02x}" for byte in guid)
    assert entries(faces.admin, f"(objectGUID={escaped})", ["objectGUID"]) == {
        f"cn=b,{suffix}": {"objectGUID": [guid.decode(errors="surrogateescape")]}
    }


def as_config_ldif(text):
    body = "\n".join(line for line in text.splitlines() if line and not line.startswith("#"))
    for word, name in (
        ("objectidentifier", "olcObjectIdentifier"),
        ("attributetype", "olcAttributeTypes"),
        ("objectclass", "olcObjectClasses"),
    ):
        body = body.replace(f"{word} ", f"{name}: {{0}}")
    head = "dn: cn={4}site,cn=schema,cn=config\nobjectClass: olcSchemaConfig\n"
    return head + body.replace("\n\t", "\n  ") + "\n"


@pytest.mark.parametrize(
    "form", [lambda text: "\ufeff" + text.replace("\n", "\r\n"), as_config_ldif]
)
def test_a_sites_schema_is_imported_once_and_travels_with_an_export(serve, faces, form):
    faces.file.write_bytes(form(SITE_SCHEMA.read_text()).encode())
    usn = faces.client.node().usn
    assert len(faces.ud.json("schema", "import", faces.file, "--dry-run")["attributes"]) == 7
    assert faces.client.node().usn == usn
    assert faces.ud.json("schema", "import", faces.file)["classes"] == ["siteThing", "siteEmployee"]
    usn = faces.client.node().usn
    again = faces.ud.json("schema", "import", faces.file)
    assert (again["known"], "notes" in again, faces.client.node().usn) == (9, False, usn)
    dn = f"cn=eve,{PEOPLE}"
    assert faces.admin.add(
        dn, "siteEmployee", {"rank": "9000", "sitePassword": "x", "siteNick": "E"}
    )
    with serve() as other:
        other.client.delete("/Groups")
        other.by_import(faces.exported(), "--new-ids")
        for one in (faces, other):
            found = "(&(objectClass=person)(1.3.6.1.4.1.32473.7.1.1<=20000)(siteNick=e))"
            assert list(entries(one.reader, found)) == [dn]
            assert read(one.reader, dn, "siteLevel", "sitePassword") == {"siteLevel": ["9000"]}
            schema = one.connect(KIT, schema=True).server.schema
            assert schema.object_classes["siteEmployee"].superior == ["inetOrgPerson"]
            assert one.admin.add(f"cn=thing,{PEOPLE}", "siteThing", {"siteBlob": b"\xff"})
    assert faces.admin.delete(f"cn=thing,{PEOPLE}")
    for name in ("Imported-siteThingObjectClass", "Imported-siteFlag"):
        assert "Deleted" in faces.ud("schema", "undefine", name)
    assert not faces.admin.add(f"cn=late,{PEOPLE}", "siteThing") and code(faces.admin) == 65
    assert faces.admin.modify(dn, {"siteLevel": [(MODIFY_REPLACE, ["1"])]})


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("attributetype ( 1.2.3 NAME 'a' SUP gone )", "line 1: a: its superior gone"),
        ("attributetype ( 1.2.3 NAME 'a' SUP a )", "its superior a"),
        ("attributetype ( 1.2.3 NAME 'a )", "paired quotes"),
        ("attributetype ( No:1 NAME 'a' SUP name )", "no objectidentifier"),
        ("objectclass ( 1.2.3 NAME 'a' MAY ( cn $ gone ) )", "its attribute gone"),
        ("\n\ninclude other.schema", "line 3: .*included files"),
    ],
)
def test_a_schema_with_a_fault_writes_nothing(faces, fault, reason):
    usn, files = faces.client.node().usn, {"good": SITE_SCHEMA.read_bytes(), "bad": fault.encode()}
    with pytest.raises(SchemaViolation, match=reason):
        faces.client.run(import_schema(files, "Site", dry_run=False))
    assert faces.client.node().usn == usn


def test_a_binary_attribute_can_be_defined(faces):
    faces.ud("schema", "define", "Acme-scan", "--class", "user", "--syntax", "binary")
    assert faces.admin.modify(KIT, {"Acme-scan": [(MODIFY_ADD, [b"\xff\0"])]})
    assert faces.client.get("/People/Kit Marsh").values("Acme-scan") == ["/wA="]
