"""Features that touch little, and should cost little however full the directory is."""

from collections.abc import Iterator

from benchmarks import data, ldap_wire
from benchmarks.data import SUFFIX
from benchmarks.features.interfaces import Feature
from benchmarks.features.large import CROWD, EVERYONE_DN, member_dn
from benchmarks.ldap_wire import ADD, BASE, DELETE, REPLACE, SUBTREE
from benchmarks.udd import Udd
from ud_client.calls import fetch
from ud_proto.api.payloads.accounts import LoginReply

UNIT, NAME = "Ζυρίχη 東京", "Zoë Müller-Straße"
DEPTH = 200


def populate(udd: Udd) -> None:
    udd.create(udd.create("/", UNIT, "organizationalUnit"), NAME, "user")
    parent = "/"
    for level in range(DEPTH):
        parent = udd.create(parent, f"level{level}", "organizationalUnit")
    udd.create(parent, "diver", "user")


def cycles(udd: Udd, users: int) -> Iterator[list[Feature]]:
    n = users // 2
    guid, name, dn, mail = data.user_guid(n), data.user_name(n), member_dn(n), data.user_mail(n)
    deep = [f"level{level}" for level in range(DEPTH)]
    deep_dn = ",".join(["cn=diver", *(f"ou={level}" for level in reversed(deep)), SUFFIX])
    yield [_read("Read a user", guid, dn, name)]
    shouted = f"/{UNIT}/{NAME}".upper(), f"cn={NAME},ou={UNIT},{SUFFIX}".upper()
    yield [_read("Read by a non-ASCII name, in another case", *shouted, NAME)]
    yield [_read(f"Read {DEPTH} levels down", "/".join(["", *deep, "diver"]), deep_dn, "diver")]
    udd.call("GET", "search?filter=(mail=nobody)")  # builds the index
    yield [
        Feature(
            "Search by mail",
            lambda client: client.search("(mail={})", mail),
            ["search", f"(mail={mail})"],
            ldap_wire.search(SUFFIX, SUBTREE, ("mail", mail)),
            name,
        )
    ]
    yield [
        Feature(
            "A user's groups",
            lambda client: client.groups(guid, attributes=["cn"]),
            ["search", f"(member={dn})", "cn"],
            ldap_wire.search(dn, BASE, attributes=["memberOf"]),
            "everyone",
        )
    ]
    credentials = {"login": "operator", "password": data.PASSWORD}
    yield [
        Feature(
            "Check a password",
            lambda client: client.run(fetch(LoginReply, "POST", "/api/login", credentials)),
            ldap=ldap_wire.bind(f"cn=operator,{SUFFIX}", data.PASSWORD),
        )
    ]
    yield _life_of_a_user()
    yield _membership(udd.guid("/everyone"), guid, dn)
    yield _large_value(guid, dn)
    yield _rename(udd.guid(f"/{CROWD}"), users)
    yield [Feature("Node status", lambda client: client.node(), ["status"])]
    yield [
        Feature("One user's audit trail", lambda client: client.audit(object=guid), ["audit", guid])
    ]


def _read(feature: str, target: str, dn: str, shows: str) -> Feature:
    search = ldap_wire.search(dn, BASE)
    return Feature(feature, lambda client: client.get(target), ["get", target], search, shows)


def _life_of_a_user() -> list[Feature]:
    path, dn = f"/{CROWD}/Åsa", f"cn=Åsa,ou={CROWD},{SUFFIX}"
    return [
        Feature(
            "Create a user in the full OU",
            lambda client: client.create(f"/{CROWD}", "Åsa", "user", {"surname": "Öberg"}),
            ["create", "user", path, "surname=Öberg"],
            ldap_wire.add(dn, [("objectClass", "inetOrgPerson"), ("cn", "Åsa"), ("sn", "Öberg")]),
        ),
        Feature(
            "Set a value",
            lambda client: client.set(path, "surname", "Ångström"),
            ["set", path, "surname", "Ångström"],
            ldap_wire.modify(dn, REPLACE, "sn", "Ångström"),
        ),
        Feature(
            "Delete a user",
            lambda client: client.delete(path),
            ["delete", path],
            ldap_wire.delete(dn),
        ),
    ]


def _membership(group: str, guid: str, dn: str) -> list[Feature]:
    return [
        Feature(
            "Remove one member of the full group",
            lambda client: client.remove(group, "member", guid),
            ["group", "remove", group, guid],
            ldap_wire.modify(EVERYONE_DN, DELETE, "member", dn),
        ),
        Feature(
            "Add one member",
            lambda client: client.add(group, "member", guid),
            ["group", "add", group, guid],
            ldap_wire.modify(EVERYONE_DN, ADD, "member", dn),
        ),
    ]


def _large_value(guid: str, dn: str) -> list[Feature]:
    """No command line has room for it."""
    value = "Größe " * (1_000_000 // 8) + "end"
    return [
        Feature(
            "Write a 1 MB value",
            lambda client: client.set(guid, "description", value),
            ldap=ldap_wire.modify(dn, REPLACE, "description", value),
        ),
        _read("Read it", guid, dn, "Größe end"),
        Feature(
            "Replace it with a short one",
            lambda client: client.set(guid, "description", "short"),
            ["set", guid, "description", "short"],
            ldap_wire.modify(dn, REPLACE, "description", "short"),
        ),
    ]


def _rename(unit: str, users: int) -> list[Feature]:
    def rename(feature: str, old: str, new: str) -> Feature:
        return Feature(
            feature,
            lambda client: client.move(unit, name=new),
            ["move", unit, "/", "--name", new],
            ldap_wire.rename(f"ou={old},{SUFFIX}", f"ou={new}"),
        )

    return [
        rename(f"Rename an OU of {users:,}", CROWD, "throng"),
        rename("Rename it back", "throng", CROWD),
    ]
