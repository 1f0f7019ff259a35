"""What sites' own scripts and files do beyond the textbook: counters, lock marks and comments."""

import pytest
from ldap3 import MODIFY_ADD, MODIFY_INCREMENT, MODIFY_REPLACE

from tests.ldap.company import DEVS, GROUPS, KIT, PEOPLE, SUFFIX, bind, code, entries, read
from ud_proto.mapping.schema_files import read_schema_file

NEW_PASSWORD = "walnut ferry orbit"


@pytest.fixture
def faces(serve):
    with serve() as faces:
        yield faces


def replace(faces, dn, **values):
    faces.admin.modify(dn, {name: [(MODIFY_REPLACE, [value])] for name, value in values.items()})
    return code(faces.admin)


def test_a_dn_with_one_login_never_means_a_user_with_another(faces):
    own = faces.user("sam", **{"Std-uid": "sam2"})
    for other in (f"uid=sam,{PEOPLE}", f"userid = SAM,{PEOPLE}"):
        assert bind(faces.connect(), other) == 49
        assert not faces.admin.delete(other) and code(faces.admin) == 32
        assert not faces.admin.modify(DEVS, {"member": [(MODIFY_ADD, [other])]})
    assert replace(faces, own, uid="Sam") == 0
    assert bind(faces.connect(), f"uid=sam,{PEOPLE}") == 49
    faces.ud("set", "/People/sam", "Std-rdnType", "uid")
    assert bind(faces.connect(), f"uid=sam,{PEOPLE}") == 0
    # An entry's own DN finds it, whatever its login has become.
    assert faces.admin.add(dn := f"uid=lou,{PEOPLE}", "account")
    faces.client.set("/People/lou", "Std-uid", "lou2")
    assert read(faces.admin, dn, "uid") == {"uid": ["lou2"]}


@pytest.mark.parametrize("class_", ["organizationalUnit", "room", "ipNetwork", "groupOfNames"])
def test_entries_that_are_no_users_have_telephones_and_managers(faces, class_):
    given = {"telephoneNumber": ["555 0100"], "manager": [KIT]}
    assert faces.admin.add(dn := f"ou=desk,{SUFFIX}", class_, given), faces.admin.result
    assert read(faces.reader, dn, *given) == given
    assert "Std-telephoneNumber" in faces.ud("schema", "show", "user")


@pytest.mark.parametrize("face", ["by_ldap", "by_import"])
def test_a_counter_of_ids_takes_none_from_a_user(faces, face):
    dn = f"cn=last id,{SUFFIX}"
    getattr(faces, face)(
        f"dn: {dn}\nobjectClass: device\nobjectClass: extensibleObject\n"
        "uidNumber: 1000\ngidNumber: 500\n"
    )
    assert faces.admin.modify(dn, {"uidNumber": [(MODIFY_INCREMENT, [1])]}), faces.admin.result
    for login, result in (("new", 0), ("twin", 20)):
        faces.admin.add(f"uid={login},{PEOPLE}", "posixAccount", {"uidNumber": 1001})
        assert code(faces.admin) == result
    assert set(entries(faces.reader, "(uidNumber=1001)")) == {dn, f"uid=new,{PEOPLE}"}
    assert list(entries(faces.reader, "(&(objectClass=posixGroup)(gidNumber=500))")) == [DEVS]


@pytest.mark.parametrize("mark", ["{CRYPT}!", "{crypt}x", "{CRYPT}*", "{CRYPT}!$6$salt$hash"])
def test_a_lock_mark_is_no_password(faces, mark):
    faces.reader.modify(KIT, {"userPassword": [(MODIFY_REPLACE, [mark])]})
    assert code(faces.reader) == 50
    assert replace(faces, KIT, userPassword=mark) == 0
    assert (bind(faces.connect(), KIT), bind(faces.connect(), KIT, mark)) == (49, 49)
    assert faces.admin.add(f"cn=g,{GROUPS}", "posixGroup", {"userPassword": mark})


def test_an_entry_of_another_class_with_a_password_is_an_account(faces):
    assert faces.admin.add(dn := f"cn=lobby,{SUFFIX}", "room", {"userPassword": NEW_PASSWORD})
    assert bind(faces.connect(), dn, NEW_PASSWORD) == 0
    assert not entries(faces.reader, "(&(cn=lobby)(objectClass=person))")
    faces.admin.add(f"ou=x,{SUFFIX}", "organizationalUnit", {"userPassword": NEW_PASSWORD})
    assert (code(faces.admin), faces.admin.result["message"]) == (65, "only a user has a password")


def test_pwd_reset_forces_a_new_password(faces):
    assert replace(faces, KIT, userPassword=NEW_PASSWORD, pwdReset="TRUE") == 0
    assert list(entries(faces.reader, "(pwdReset=TRUE)")) == [KIT]
    assert bind(kit := faces.connect(), KIT, NEW_PASSWORD) == 0
    assert not kit.search(KIT, "(uid=kit)") and code(kit) == 50
    assert kit.extend.standard.modify_password(new_password="plum gravel otter")
    assert read(faces.reader, KIT, "+", "pwdReset").get("pwdReset") is None
    faces.by_import(f"dn: cn=new,{PEOPLE}\nobjectClass: person\npwdReset: TRUE\n")
    assert read(faces.reader, f"cn=new,{PEOPLE}", "+")["pwdReset"] == ["TRUE"]


def test_a_user_with_no_grant_finds_its_posix_groups(faces):
    found = entries(faces.connect(KIT), "(&(objectClass=posixGroup)(memberUid=kit))", ["*"])
    assert list(found) == [DEVS] and "gidNumber" not in found[DEVS]


def test_a_hash_before_a_definitions_first_line_takes_all_of_it_out():
    text = (
        "attributetype ( 1.2.3 NAME 'a'\n# SINGLE-VALUE\n\tSUP name )\n"
        "#attributetype ( 1.2.4 NAME 'b'\n\tSUP cn )\n"
        "attributetype ( 1.2.5 NAME 'c' SUP a )\n"
    )
    assert [one.terms for one in read_schema_file(text.encode(), {})] == [
        {"OID": ["1.2.3"], "NAME": ["a"], "SUP": ["name"]},
        {"OID": ["1.2.5"], "NAME": ["c"], "SUP": ["a"]},
    ]
