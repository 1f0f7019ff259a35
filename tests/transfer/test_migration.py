"""Moving from a real OpenLDAP to a real daemon, and back."""

import json
import shlex
import sys

from benchmarks.data import DOMAIN, SUFFIX
from benchmarks.slapd import Slapd
from tests.daemons import Udd, free_port, new_domain
from tests.transfer.openldap import needs_openldap, run
from ud_proto.mapping.ldif import read_ldif

pytestmark = needs_openldap

SCHEMES = {
    "ssha": ["-h", "{SSHA}"],
    "sha512crypt": ["-h", "{CRYPT}", "-c", "$6$%.16s"],
    "argon2": ["-o", "module-path=/usr/lib/ldap", "-o", "module-load=argon2", "-h", "{ARGON2}"],
}


def old_directory():
    yield f"dn: {SUFFIX}\nobjectClass: dcObject\nobjectClass: organization\ndc: example\no: Ex\n"
    yield f"dn: ou=People,{SUFFIX}\nobjectClass: organizationalUnit\nou: People\n"
    for login, options in SCHEMES.items():
        hashed = run("/usr/sbin/slappasswd", *options, "-s", f"{login} pass").decode().strip()
        yield (
            f"dn: uid={login},ou=People,{SUFFIX}\nobjectClass: inetOrgPerson\nuid: {login}\n"
            f"cn: Zoë {login}\nsn: Doe\ncn;lang-de: Zoe\njpegPhoto:: /9j/AA==\n"
            f"roomNumber: 007\nuserPassword: {hashed}\n"
        )
    yield (
        f"dn: cn=All\\, Staff,{SUFFIX}\nobjectClass: groupOfNames\ncn: All, Staff\n"
        f"member: uid=ssha,ou=People,{SUFFIX}\n"
    )
    yield (
        f"dn: cn=wiki,{SUFFIX}\nobjectClass: organizationalRole\n"
        "objectClass: simpleSecurityObject\ncn: wiki\nuserPassword: wiki pass\n"
    )


def seen(url, *bind):
    """What an application reads below the suffix, by UUID."""
    wanted = ["entryUUID", "cn", "sn", "uid", "ou", "member", "jpegPhoto", "roomNumber"]
    chosen = "(|(objectClass=inetOrgPerson)(objectClass=groupOfNames)(ou=People))"
    found = run("ldapsearch", "-x", "-H", url, *bind, "-b", SUFFIX, chosen, *wanted)
    return {
        record.attributes["entryUUID"][0]: (record.dn.replace("\\2C", "\\,"), record.attributes)
        for record in read_ldif(found)
    }


def test_applications_keep_their_dns_uuids_and_passwords(tmp_path):
    (tmp_path / "seed.ldif").write_text("\n".join(old_directory()), encoding="utf-8")
    with Slapd(tmp_path / "old") as old:
        old.seed(tmp_path / "seed.ldif")
        run("/usr/sbin/slapcat", "-f", old.folder / "slapd.conf", "-l", tmp_path / "dump.ldif")
        old.start()
        before = seen(old.url)
    assert len(before) == 5

    folder, address = new_domain(tmp_path / "new", "--domain", DOMAIN), f"127.0.0.1:{free_port()}"
    ud = [sys.executable, "-m", "ud_client", "--data-dir", folder]
    with Udd(folder, "--ldap-listen", address):
        report = json.loads(run(*ud, "import", tmp_path / "dump.ldif", "--json"))
        (grant,) = report["grants"]
        for command in (grant, *report["unhide"]):
            run(*ud, *shlex.split(command)[1:])
        assert seen(f"ldap://{address}", "-D", f"cn=wiki,{SUFFIX}", "-w", "wiki pass") == before
        for login in SCHEMES:
            dn = f"uid={login},ou=People,{SUFFIX}"
            bind = ["-D", dn, "-w", f"{login} pass"]
            assert dn.encode() in run("ldapwhoami", "-x", "-H", f"ldap://{address}", *bind)
        run(*ud, "export", tmp_path / "back.ldif", "--base", "/People", "--no-schema")

    top = next(old_directory())
    (tmp_path / "back.ldif").write_text(f"{top}\n{(tmp_path / 'back.ldif').read_text()}")
    with Slapd(tmp_path / "again") as again:
        again.seed(tmp_path / "back.ldif")
        again.start()
        people = {uuid: found for uuid, found in before.items() if "People" in found[0]}
        assert seen(again.url) == people
