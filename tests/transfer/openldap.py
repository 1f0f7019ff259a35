"""A real slapd with the schemas and overlays that a test names."""

import shutil
import subprocess

import pytest

from benchmarks.data import SUFFIX
from benchmarks.slapd import Slapd
from ud_proto.mapping.ldif import read_ldif

needs_openldap = pytest.mark.skipif(
    not (shutil.which("/usr/sbin/slapd") and shutil.which("ldapsearch")), reason="needs OpenLDAP"
)


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def loaded_slapd(
    folder, ldif, *schemas, modules=("argon2",), database=(), nis="/etc/ldap/schema/nis.schema"
):
    """Loaded with every check that slapadd has, and not started."""
    slapd = Slapd(folder)
    slapd.top += [f"include {path}" for path in (nis, *schemas)]
    slapd.top += [f"moduleload {name}" for name in modules]
    slapd.database += database
    slapd.command()  # which writes the configuration
    checks = ("-o", "schema-check=yes", "-o", "value-check=yes")
    run("/usr/sbin/slapadd", "-f", folder / "slapd.conf", *checks, "-l", ldif)
    return slapd


def binds(url, dn, password):
    command = ["ldapwhoami", "-x", "-H", url, "-D", f"{dn},{SUFFIX}", "-w", password]
    done = subprocess.run(command, capture_output=True)
    assert done.returncode in (0, 49), done.stderr
    return done.returncode == 0


def search(url, *words):
    """Each entry's values, by its DN in lower case and without the suffix."""
    command = ["ldapsearch", "-LLL", "-x", "-H", url, "-b", SUFFIX, *words]
    done = subprocess.run(command, capture_output=True)
    assert done.returncode in (0, 32), done.stderr
    return {
        record.dn.lower().removesuffix(SUFFIX).rstrip(","): record.attributes
        for record in read_ldif(done.stdout)
    }
