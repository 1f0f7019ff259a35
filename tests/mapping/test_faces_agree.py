"""LDAP, import and export follow the same rules."""

from datetime import UTC, datetime

import pytest

from tests.ldap.company import DEVS, KIT, SUFFIX, entries, read
from tests.transfer.files import contents
from ud_client import with_meta
from ud_proto.mapping.account_states import SHOWN_STATES
from ud_proto.mapping.catalog import catalog_of
from ud_proto.mapping.names import AttributeNames
from ud_proto.mapping.stand_ins import StandIn
from ud_proto.schema.model import Schema


def ldif(*records):
    """Each record is a DN without the suffix and its lines, with ``|`` between them."""
    parts = (record.split("|", 1) for record in records)
    return "".join(f"dn: {dn},{SUFFIX}|{lines}||" for dn, lines in parts).replace("|", "\n")


ENTRIES = ldif(
    "ou=Lab|objectClass: top|objectClass: organizationalUnit|ou: Lab|description: Tests",
    "o=Acme|objectClass: organization|o: Acme",
    "OU=Plain|objectClass: organizationalUnit|ou: Plain|ou: Simple",
    "cn=Al Poe,ou=Lab|objectClass: inetOrgPerson|objectClass: PERSON|cn: Al Poe|cn: Al|sn: Poe"
    "|gn: Al|rfc822Mailbox: al@example.org|Std-disabled: TRUE|jpegPhoto:: /9j/AA=="
    "|Std-accountExpires: 20990102030405+0100|cn;LANG-de: Alf",
    "uid=bo,ou=Lab|objectClass: inetOrgPerson|objectClass: posixAccount|cn: bo|uidNumber: 2001"
    f"|objectClass: shadowAccount|manager: cn=al poe,ou=lab,{SUFFIX}",
    "uid=cy,ou=Lab|objectClass: account|uid: cy|cn: Cy Young",
    "cn=wiki,ou=Lab|objectClass: organizationalRole|objectClass: simpleSecurityObject|cn: Wiki",
    "uid=printer,ou=Lab|objectClass: account|objectClass: siteLocal|cn: printer",
    "cn=box,ou=Lab|objectClass: device|cn: box",
    "cn=none,ou=Lab|objectClass: groupOfNames|member: cn=empty-membership-placeholder",
    "cn=blank,ou=Lab|objectClass: groupOfNames|member:",
    f"cn=unique,ou=Lab|objectClass: groupOfUniqueNames|uniqueMember: uid=cy,ou=Lab,{SUFFIX}",
    f"cn=bits,ou=Lab|objectClass: groupOfUniqueNames|uniqueMember: uid=cy,ou=Lab,{SUFFIX}#'01'B",
    "cn=posix,ou=Lab|objectClass: posixGroup|gidNumber: 2001|memberUid: bo|memberUid: kit",
)


def rename(dn, new_rdn, delete_old):
    return f"{dn}|changetype: modrdn|newrdn: {new_rdn}|deleteoldrdn: {delete_old}"


CHANGES = [
    rename("cn=Al Poe,ou=Lab", "cn=Al Roe", 0),
    rename("cn=Al Roe,ou=Lab", "uid=al", 1),
    rename("uid=bo,ou=Lab", "uid=bob", 1),
    rename("cn=box,ou=Lab", "CN=crate", 1),
    rename("OU=Plain", "ou=Bare", 0),
    rename("o=Acme", "OU=Acme Ltd", 1),
    "cn=wiki,ou=Lab|changetype: modify|add: cn|cn: docs|-|add: objectClass|objectClass: uidObject",
    "cn=posix,ou=Lab|changetype: modify|delete: memberUid|memberUid: kit",
    "cn=unique,ou=Lab|changetype: modify|replace: member|member: cn=empty-membership-placeholder",
]


def prepare(faces):
    faces.client.define_attribute("Acme-nick", "user", aliases=["cn;lang-de"])
    faces.client.define_attribute("Acme-ou", "organizationalUnit", multi_valued=True, aliases="ou")
    photo = f"dn: {KIT}\nchangetype: modify\nadd: jpegPhoto\njpegPhoto:: /w==\n"
    faces.by_import(photo)


def objects(faces):
    return {path: found[1:] for path, found in contents(faces.client).items()}


def test_ldap_and_import_make_the_same_objects_and_export_shows_what_ldap_does(serve):
    with serve() as added, serve() as imported:
        prepare(added)
        prepare(imported)
        for text in (ENTRIES, *map(ldif, CHANGES)):
            assert added.by_ldap(text) == 0, added.admin.result
            assert imported.by_import(text)["leftOut"] == []
            assert objects(imported) == objects(added), text
            added.assert_export_is_what_ldap_shows()
        assert read(added.admin, f"uid=bob,ou=Lab,{SUFFIX}", "cn") == {"cn": ["bo"]}
        assert added.by_import(added.exported(), "--update")["changed"] == 0


def import_export_without(faces, *lines):
    text = faces.exported().replace("\n ", "")
    for line in lines:
        assert f"\n{line}\n" in text
        text = text.replace(f"\n{line}\n", "\n")
    faces.by_import(text, "--update")


def test_a_member_whose_line_is_deleted_from_an_export_leaves_the_group(serve):
    group = f"cn=both,ou=Lab,{SUFFIX}"
    bo, cy = (f"uid={login},ou=Lab,{SUFFIX}" for login in ("bo", "cy"))
    with serve() as faces:
        prepare(faces)
        both = ldif(
            "cn=both,ou=Lab|objectClass: groupOfUniqueNames|objectClass: posixGroup"
            f"|gidNumber: 2002|member: {bo}|member: {cy}"
        )
        assert faces.by_ldap(ENTRIES + both) == 0
        import_export_without(faces, f"member: {bo}")
        assert read(faces.admin, group, "member") == {"member": [cy]}


def test_a_naming_value_or_class_whose_line_is_deleted_from_an_export_goes(serve):
    with serve() as faces:
        prepare(faces)
        assert faces.by_ldap(ENTRIES) == 0
        import_export_without(faces, "cn: Al", "ou: Simple", "objectClass: shadowAccount")
        assert not entries(faces.admin, "(objectClass=shadowAccount)", base=SUFFIX)
        assert read(faces.admin, f"cn=Al Poe,ou=Lab,{SUFFIX}", "cn")["cn"] == ["Al Poe"]
        assert read(faces.admin, f"OU=Plain,{SUFFIX}", "ou") == {"ou": ["Plain"]}
        assert faces.by_import(faces.exported(), "--update")["changed"] == 0


def test_an_update_that_does_not_list_classes_or_naming_values_keeps_them(serve, tmp_path):
    with serve() as faces:
        prepare(faces)
        assert faces.by_ldap(ENTRIES) == 0
        sheet = tmp_path / "people.csv"
        sheet.write_text(
            "path,class\n/Lab/wiki,User\n/Lab/Al Poe,user\n/Plain,organizationalUnit\n"
        )
        assert faces.ud.json("import", sheet, "--update")["changed"] == 0
        unit = ldif("OU=Plain|objectClass: organizationalUnit")
        assert faces.by_import(unit, "--update")["changed"] == 0


@pytest.mark.parametrize("placeholder", ["", "cn=empty-membership-placeholder"])
def test_a_group_with_only_a_placeholder_is_emptied_by_update_alone(serve, placeholder):
    with serve() as faces:
        emptied = f"dn: {DEVS}\nobjectClass: groupOfNames\nmember: {placeholder}\n"
        faces.by_import(emptied)
        assert KIT in read(faces.admin, DEVS, "member")["member"]
        assert faces.by_import(emptied, "--update")["leftOut"] == []
        assert "member" not in contents(faces.client)["/Groups/devs"][2]


def test_skipping_an_attribute_skips_its_metadata(serve):
    with serve() as faces:
        until = datetime(2099, 1, 1, tzinfo=UTC)
        faces.client.add("/Groups/devs", "member", with_meta("/People/Lee, Ada", expiry=until))
        text = faces.exported()
        faces.client.remove("/Groups/devs", "member", "/People/Lee, Ada")
        assert faces.by_import(text, "--update", "--skip", "member")["changed"] == 0


def test_an_alias_that_the_view_has_taken_is_not_used_in_an_export(serve):
    with serve() as faces:
        catalog = catalog_of(Schema())
        taken = [
            names[0]
            for field, names in catalog.ldap_names.items()
            if field.operational and (field.name in SHOWN_STATES or not isinstance(field, StandIn))
        ]
        assert "name" in taken and AttributeNames(()).meanings("name") == ()
        faces.client.define_attribute("Acme-label", "user", aliases=taken)
        faces.client.set("/People/Kit Marsh", "Acme-label", "blue")
        assert "Acme-label: blue\n" in faces.exported()
        faces.assert_export_is_what_ldap_shows()
