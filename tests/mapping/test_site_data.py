"""What a site keeps beside its users: sudo rules, maps, odd DNs, and its own schema."""

from base64 import b64encode
from pathlib import Path

import pytest
from ldap3 import MODIFY_ADD, MODIFY_DELETE, MODIFY_REPLACE

from tests.ldap.company import ADA, DEVS, KIT, PEOPLE, SUFFIX, bind, code, entries, read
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


def test_a_dn_must_match_in_every_part(faces):
    other = KIT.replace(",", "+uid=kit2,", 1)
    faces.admin.delete(other)
    assert code(faces.admin) == 32 and bind(faces.connect(), other) == 49
    assert not entries(faces.admin, f"(member={other})")
    assert not faces.admin.modify(DEVS, {"member": [(MODIFY_DELETE, [other])]})
    faces.admin.search(KIT.replace("dc=ud", "dc=ud+o=x"), "(objectClass=*)")
    assert code(faces.admin) == 32
    faces.by_import(f"dn: {other}\nchangetype: delete\n")
    assert read(faces.admin, DEVS, "member") == {"member": [KIT]}


def test_a_native_rename_ends_an_exact_dn_and_none_can_be_forged(faces):
    assert faces.by_ldap(SITE) == 0
    faces.client.move("/Maps/-home", name="homes")
    faces.client.create("/Groups", "devs (cn)", "group", {"Std-rdn": "CN=devs"})
    assert f"cn=homes,{MAPS}" in entries(faces.reader, "(cn=/home)")
    assert sorted(entries(faces.reader, "(cn=devs*)")) == [DEVS.replace("devs", "devs (cn)"), DEVS]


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
