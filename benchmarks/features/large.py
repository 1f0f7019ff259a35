"""Features that touch much of a directory whose users all share one OU and one group."""

from collections.abc import Iterator

from benchmarks import data, ldap_wire
from benchmarks.data import SUFFIX
from benchmarks.features.interfaces import Feature
from benchmarks.ldap_wire import BASE, ONE_LEVEL, SUBTREE
from benchmarks.udd import Udd

CROWD = "crowd"
EVERYONE_DN = f"cn=everyone,{SUFFIX}"


def member_dn(number: int) -> str:
    return f"cn={data.user_name(number)},ou={CROWD},{SUFFIX}"


def populate(udd: Udd, users: int) -> None:
    unit = udd.create("/", CROWD, "organizationalUnit")
    udd.batch(
        {"op": "create", "parent": unit, "id": data.user_guid(n)} | data.user_body(n)
        for n in range(users)
    )
    udd.create("/", "everyone", "group", member=map(data.user_guid, range(users)))


def cycles(udd: Udd, users: int) -> Iterator[list[Feature]]:
    yield from ([feature] for feature in _reads(udd, users))
    yield [
        Feature(
            "Define an attribute for every user",
            lambda client: client.define_attribute("Acme-floor", ["user"]),
            ["schema", "define", "Acme-floor", "--class", "user"],
        ),
        Feature(
            "Undefine it",
            lambda client: client.undefine_attribute("Acme-floor"),
            ["schema", "undefine", "Acme-floor"],
        ),
    ]
    yield [Feature("Collect garbage", lambda client: client.collect_garbage())]
    yield _delete_and_restore(udd.guid(f"/{CROWD}"), users)
    yield _load_and_shred(udd, users // 10)


def _reads(udd: Udd, users: int) -> Iterator[Feature]:
    last, group = data.user_name(users - 1), udd.guid("/everyone")
    yield Feature(
        f"List {users:,} children",
        lambda client: client.children(f"/{CROWD}"),
        ["ls", f"/{CROWD}"],
        ldap_wire.search(f"ou={CROWD},{SUFFIX}", ONE_LEVEL, attributes=["1.1"]),
        last,
    )
    yield Feature(
        f"Read a group of {users:,}",
        lambda client: client.get(group),
        ["get", group],
        ldap_wire.search(EVERYONE_DN, BASE),
        last,
    )
    yield Feature(
        "Its effective members",
        lambda client: client.members(group, attributes=["cn"]),
        ["group", "members", group],
        ldap_wire.search(SUFFIX, SUBTREE, ("memberOf", EVERYONE_DN), ["cn"]),
        last,
    )
    yield Feature(
        "Search for every user",
        lambda client: client.search("(objectClass=user)"),
        ["search", "(objectClass=user)"],
        ldap_wire.search(SUFFIX, SUBTREE, ("objectClass", "user")),
        last,
    )
    scan = f"(description=*number {users - 1})"
    yield Feature(
        "Search by a substring",
        lambda client: client.search(scan),
        ["search", scan],
        shows=last,
    )
    yield Feature("Digest", lambda client: client.digest(), ["digest"])
    yield Feature("Export as LDIF", None, ["export"], shows=last)
    one = data.user_name(0)
    yield Feature("Export one user", None, ["export", "--base", f"/{CROWD}/{one}"], shows=one)
    ldif = udd.folder / "one.ldif"
    ldif.write_text(data.ldif_record(member_dn(0), data.user_pairs(0)))
    yield Feature("Import one user", None, ["import", "--dry-run", str(ldif)], shows="Dry run")
    yield Feature("Back up", None, ["backup", str(udd.folder / "backup")], once=True)


def _delete_and_restore(unit: str, users: int) -> list[Feature]:
    last = data.user_name(users - 1)
    return [
        Feature(
            f"Delete an OU of {users:,}",
            lambda client: client.delete(unit),
            ["delete", "--yes", unit],
        ),
        Feature("List the morgue", lambda client: client.morgue(), ["morgue"], shows=CROWD),
        Feature(
            "Search the morgue",
            lambda client: client.morgue(text=last),
            ["morgue", last],
            shows=last,
        ),
        Feature(
            "Restore the OU",
            lambda client: client.restore(unit, subtree=True),
            ["restore", "--subtree", unit],
        ),
    ]


def _load_and_shred(udd: Udd, users: int) -> list[Feature]:
    def load() -> None:
        unit = udd.create("/", "visitors", "organizationalUnit")
        udd.batch({"op": "create", "parent": unit} | data.user_body(n) for n in range(users))

    return [
        Feature(
            f"Shred an OU of {users:,}",
            lambda client: client.shred("/visitors"),
            ["shred", "--yes", "/visitors"],
            prepare=load,
        )
    ]
