"""A site's export: POSIX users in groups under one OU, and a service account that may read it."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha1
from pathlib import Path

from benchmarks import data
from benchmarks.data import SUFFIX, ldif_record
from ud_proto.syntax.password_hashes import SALT_BYTES, hash_password

SITE_DN = f"ou=Site,{SUFFIX}"
SERVICE_DN = f"cn=apps,{SUFFIX}"
GROUP_SIZE = 50
SIGNING_IN = 300  # how many users have a password

_TEXT, _FLAG = (
    "EQUALITY caseExactIA5Match SYNTAX 1.3.6.1.4.1.1466.115.121.1.26",
    "EQUALITY booleanMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.7",
)
# As RFC 2307bis has them, and the two flags that applications' filters name.
SLAPD_SCHEMA = [
    "moduleload argon2",
    f"attributetype ( 1.3.6.1.1.1.1.2 NAME 'gecos' {_TEXT} )",
    f"attributetype ( 1.3.6.1.1.1.1.3 NAME 'homeDirectory' {_TEXT} )",
    f"attributetype ( 1.3.6.1.1.1.1.4 NAME 'loginShell' {_TEXT} )",
    f"attributetype ( 2.16.840.1.113730.3.1.610 NAME 'nsAccountLock' {_FLAG} )",
    f"attributetype ( 1.3.6.1.4.1.42.2.27.8.1.22 NAME 'pwdReset' {_FLAG} )",
    "objectclass ( 1.3.6.1.1.1.2.0 NAME 'posixAccount' AUXILIARY"
    " MUST ( uid $ uidNumber $ gidNumber $ homeDirectory ) MAY ( loginShell $ gecos ) )",
    "objectclass ( 1.3.6.1.1.1.2.2 NAME 'posixGroup' AUXILIARY MUST gidNumber )",
]
SLAPD_DATABASE = [
    "index uidNumber,gidNumber,uniqueMember,memberOf eq",
    "access to attrs=userPassword by anonymous auth",
    f"access to dn.subtree={SITE_DN} by dn.exact={SERVICE_DN} read",
]


def login(number: int) -> str:
    """Of several lengths, as real ones are."""
    return f"{'abcdefgh'[: 1 + number % 7]}{number}"


def user_dn(number: int) -> str:
    return f"uid={login(number)},ou=People,{SITE_DN}"


def team_dn(user: int) -> str:
    return f"cn=team{user // GROUP_SIZE},ou=Groups,{SITE_DN}"


def project_dn(user: int) -> str:
    return f"cn=project{user // (2 * GROUP_SIZE)},ou=Groups,{SITE_DN}"


def write_ldif(path: Path, users: int, with_member_of: bool = False) -> Path:
    """``with_member_of`` adds what slapd's overlay would have stored, which ``slapadd`` skips."""
    with path.open("w") as file:
        file.writelines(_top())
        file.writelines(_users(users, with_member_of))
        file.writelines(_groups(users))
    return path


def _top() -> Iterator[str]:
    yield next(data.ldif_records(0))
    for dn in (SITE_DN, f"ou=People,{SITE_DN}", f"ou=Groups,{SITE_DN}"):
        yield ldif_record(dn, [("objectClass", "organizationalUnit"), _naming(dn)])
    salt = b"salt"
    salted = b64encode(sha1(data.PASSWORD.encode() + salt).digest() + salt).decode()
    person = [("objectClass", "person"), ("cn", "apps"), ("sn", "apps")]
    yield ldif_record(SERVICE_DN, [*person, ("userPassword", "{SSHA}" + salted)])


def _users(users: int, with_member_of: bool) -> Iterator[str]:
    hashed = hash_password(data.PASSWORD.encode(), bytes(SALT_BYTES))
    for number in range(users):
        values = data.user_values(number)
        pairs = [
            *(("objectClass", "inetOrgPerson"), ("objectClass", "posixAccount")),
            *(("uid", login(number)), ("cn", values["displayName"]), *values.items()),
            *(("uidNumber", str(10_000 + number)), ("gidNumber", "5000")),
            *(("homeDirectory", f"/home/{login(number)}"), ("loginShell", "/bin/bash")),
        ]
        if number < SIGNING_IN:
            pairs.append(("userPassword", hashed))
        if with_member_of:
            pairs += ("memberOf", team_dn(number)), ("memberOf", project_dn(number))
        yield ldif_record(user_dn(number), pairs)


def _groups(users: int) -> Iterator[str]:
    gid = 1_000_000
    for dn_of, size in ((team_dn, GROUP_SIZE), (project_dn, 2 * GROUP_SIZE)):
        for first in range(0, users, size):
            gid += 1
            pairs = [("objectClass", "groupOfNames"), ("objectClass", "posixGroup")]
            pairs += _naming(dn_of(first)), ("gidNumber", str(gid))
            pairs += (("member", user_dn(n)) for n in range(first, min(first + size, users)))
            yield ldif_record(dn_of(first), pairs)


def _naming(dn: str) -> tuple[str, str]:
    type_, _, value = dn.partition(",")[0].partition("=")
    return type_, value
