"""The way out: ``ud export --passwords`` into a real OpenLDAP."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.data import SUFFIX
from tests.transfer.files import ssha
from tests.transfer.openldap import binds, loaded_slapd, needs_openldap, search
from ud_client import with_meta
from ud_client.transfer.openldap_schema import _is_stock
from ud_proto.schema.ldap_attributes import OBEYED_BY_HOSTS, STORED
from ud_proto.schema.ldap_classes import STANDARD_CLASSES

PASSWORD = "sésame"
SOON, PAST = (datetime.now(UTC) + timedelta(days=days) for days in (9, -9))
SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"
ADMITTED = {
    "ssha": {},
    "bcrypt": {
        "Std-password": "{BCRYPT}$2b$04$abcdefghijklmnopqrstuuRYHuwq6VOVEg5t5gHn6M9LpGL5NoXYi"
    },
    "ending": {"Std-accountExpires": SOON},
    "posix": {"Std-uidNumber": 5, "Std-gidNumber": 5, "Std-homeDirectory": "/home/p"},
    "half posix": {"Std-uidNumber": 6},
}
REFUSED = {
    "disabled": {"Std-disabled": True, "Std-sshPublicKey": SSH_KEY},
    "ended": {"Std-accountExpires": PAST},
    "early": {"Std-accountStarts": SOON},
    "locked": {"Std-lockedUntil": SOON},
    "stale": {"Std-passwordChanged": PAST},
    "coded": {"Std-totp": "JBSWY3DPEHPK3PXP" * 2},
}


@pytest.fixture
def firm(client):
    client.set("/Configuration", "Std-ldapSuffix", SUFFIX)
    client.set("/", "Std-maxPasswordAge", 86_400)
    client.set("/", "Std-requireLdapCode", True)
    client.create("/", "People", "organizationalUnit")
    for name, values in (ADMITTED | REFUSED).items():
        client.create(
            "/People", name, "user", {"Std-uid": name, "Std-password": ssha(PASSWORD)} | values
        )
    kit = client.create("/People", "Kit, Jr", "user", {"email": "kit@x"})
    client.set_password(kit, "plum tractor vinyl")
    client.grant("reader", kit, "/")
    client.create("/", "Empty", "group")
    client.create("/", "Desk", "computer")
    unix = client.create("/", "Unix", "group", {"Std-gidNumber": 5, "member": "/People/posix"})
    client.add(unix, "member", with_meta(kit.id, expiry=SOON))
    client.define_attribute("Acme-desk", "user", aliases="desk")
    client.set(kit, "Acme-desk", "4b")
    return client


@needs_openldap
def test_slapadd_loads_it_and_only_those_bind_who_do_here(firm, ud, tmp_path):
    ud("export", "--passwords", tmp_path / "out.ldif")
    assert all(f"/People/{name}: its password is locked" in ud.err for name in REFUSED)
    for said in ("ending: binds without its end date", "hashes: argon2.", "define", "desk (1)"):
        assert said in ud.err
    assert "/Unix: /People/Kit, Jr is left out" in ud.err
    with loaded_slapd(tmp_path / "slapd", tmp_path / "out.ldif") as slapd:
        slapd.start()
        admitted = [
            name
            for name in ADMITTED | REFUSED
            if binds(slapd.url, f"cn={name},ou=People", PASSWORD)
        ]
        assert admitted == list(ADMITTED)
        assert binds(slapd.url, "cn=Kit\\, Jr,ou=People", "plum tractor vinyl")
        assert not binds(slapd.url, "cn=Kit\\, Jr,ou=People", PASSWORD)
        (unix,) = search(slapd.url, "(objectClass=posixGroup)").values()
        assert (unix["memberUid"], len(unix["member"])) == (["posix"], 1)
        assert [*search(slapd.url, "(objectClass=posixAccount)")] == ["cn=posix,ou=people"]


@needs_openldap
def test_a_schema_file_keeps_the_sites_own_attributes(firm, ud, tmp_path):
    firm.set("/People/ssha", "Std-sshPublicKey", SSH_KEY)
    ud("export", "--passwords", tmp_path / "out.ldif", "--schema-file", tmp_path / "own.schema")
    with loaded_slapd(tmp_path / "slapd", tmp_path / "out.ldif", tmp_path / "own.schema") as slapd:
        slapd.start()
        assert [*search(slapd.url, "(desk=4b)")] == ["cn=kit\\2c jr,ou=people"]
        assert [*search(slapd.url, "(sshPublicKey=*)")] == ["cn=ssha,ou=people"]


@needs_openldap
def test_rfc2307bis_keeps_a_posix_group_a_group_of_names(firm, ud, tmp_path):
    firm.create("/", "Nobody", "group", {"Std-gidNumber": 6})
    ud("export", "--passwords", "--rfc2307bis", tmp_path / "out.ldif")
    nis = Path("/etc/ldap/schema/nis.schema").read_text()
    bis, changes = re.subn(r"(?s)(NAME 'posixGroup'.*?)STRUCTURAL", r"\1AUXILIARY", nis)
    assert changes == 1
    (tmp_path / "bis.schema").write_text(bis)
    with loaded_slapd(
        tmp_path / "slapd", tmp_path / "out.ldif", nis=tmp_path / "bis.schema"
    ) as slapd:
        slapd.start()
        found = search(slapd.url, "(&(objectClass=posixGroup)(objectClass=groupOfNames))")
    assert sorted(found) == ["cn=nobody", "cn=unix"]
    assert (found["cn=unix"]["memberUid"], len(found["cn=unix"]["member"])) == (["posix"], 1)


@needs_openldap
def test_what_counts_as_stock_is_what_slapd_has(tmp_path):
    (tmp_path / "none.ldif").touch()
    with loaded_slapd(tmp_path / "slapd", tmp_path / "none.ldif") as slapd:
        slapd.start()
        (found,) = search(slapd.url, "-b", "cn=Subschema", "-s", "base", "+").values()
    defined = " ".join(found["attributeTypes"] + found["objectClasses"]).lower()
    ours = (*STORED, *OBEYED_BY_HOSTS, *STANDARD_CLASSES.values())
    assert [
        one.name for one in ours if _is_stock(one) and f"'{one.name.lower()}'" not in defined
    ] == []


def test_the_audit_records_it_and_holds_no_hash(firm, ud):
    assert "userPassword" not in ud("export")
    assert "export-passwords" not in [one.action for one in firm.audit()]
    for _ in range(2):
        assert ud("export", "--passwords", "--base", "/People/ssha").count("userPassword") == 1
    entries = list(firm.audit())
    assert [one.action for one in entries[:2]] == ["export-passwords"] * 2
    assert "SSHA" not in repr(entries)


def test_only_an_admin_of_the_root_gets_it(firm, ud, server, tmp_path):
    firm.grant("admin", "/People/ssha", "/People")
    ud.server = SimpleNamespace(url=server.url, token=firm.create_key("/People/ssha", "admin").key)
    ud("export", "--passwords", "--base", "/People", tmp_path / "out.ldif", status=1)
    assert not (tmp_path / "out.ldif").exists()


@pytest.mark.parametrize("options", [["--format", "csv"], ["--at", "1m"]])
def test_it_is_ldif_of_the_present(ud, options):
    ud("export", "--passwords", *options, status=1)
    assert "only of the present" in ud.err


def test_a_contested_posix_id_is_only_where_ldap_shows_it(load, ud):
    def rows(*lines):
        return "name,class,uidNumber,gidNumber\n" + "".join(f"{line}\n" for line in lines)

    load(rows("first,user,7,9", "twin1,user,8,9", "twin2,user,8,9", "Old,group,,9"))
    load(rows("later,user,7,9", "New,group,,9"))
    ids = {
        found[1]: re.findall(r"(?m)^([ug])idNumber: (\d+)", text)
        for text in ud("export", "--passwords").split("\n\n")
        if (found := re.search(r"(?im)^dn: cn=(\w+)", text))
    }
    assert sorted(ids.pop("first")) == [("g", "9"), ("u", "7")] and ids.pop("New") == []
    assert ids == {name: [("g", "9")] for name in ("twin1", "twin2", "later", "Old")}
    assert all(f"/{name}: its uidNumber" in ud.err for name in ("twin1", "twin2", "later"))
    assert "/New: its gidNumber 9 is left out" in ud.err
    assert "uidNumber" not in ud("export", "--passwords", "--base", "/later")
