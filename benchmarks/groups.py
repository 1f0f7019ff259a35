"""Large and nested groups."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks import data, http_wire, ldap_wire
from benchmarks.data import SUFFIX
from benchmarks.load import Endpoint, check, median_ms
from benchmarks.process import wait_until
from benchmarks.rows import Row
from benchmarks.slapd import NESTED_GROUPS, REPAIR_REFERENCES, Slapd
from benchmarks.udd import Udd

LEVELS = 5
ADDS = 100
RENAMES = 9
RENAME_TARGET = 500


def _group_dn(name: str) -> str:
    return f"cn={name},{SUFFIX}"


def _group_record(name: str, members: Iterable[str]) -> str:
    pairs = [("objectClass", "groupOfNames"), ("cn", name), *(("member", dn) for dn in members)]
    return data.ldif_record(_group_dn(name), pairs)


def _team_dn(number: int, unit: str) -> str:
    return f"cn={data.user_name(number)},ou={unit},{SUFFIX}"


def seed_slapd(slapd: Slapd, users: int) -> range:
    """Everyone is in one group, a tenth as many more in another, and user 0 in a chain.

    Returns the numbers of that tenth.
    """
    team = range(users, users + users // 10)
    chain = [data.user_dn(0), *(_group_dn(f"level{level}") for level in range(LEVELS))]
    more = [
        data.unit_record("team0"),
        *(data.ldif_record(_team_dn(n, "team0"), data.user_pairs(n)) for n in team),
        _group_record("everyone", map(data.user_dn, range(users))),
        _group_record("team", (_team_dn(n, "team0") for n in team)),
        *(_group_record(f"level{level}", [chain[level]]) for level in range(LEVELS)),
    ]
    slapd.seed(data.write_ldif(slapd.folder / "groups.ldif", users, more))
    return team


def rows(folder: Path, users: int) -> Iterator[Row]:
    with Slapd(folder / "slapd") as slapd, Udd(folder / "udd") as udd:
        team = seed_slapd(slapd, users)
        udd.create_domain()
        udd.start()
        udd.seed(users)
        unit = udd.create("/", "team0", "organizationalUnit")
        members = udd.batch({"op": "create", "parent": unit} | data.user_body(n) for n in team)
        everyone = udd.create("/", "everyone", "group", member=map(data.user_guid, range(users)))
        udd.create("/", "team", "group", member=members)
        inner = data.user_guid(0)
        for level in range(LEVELS):
            inner = udd.create("/", f"level{level}", "group", member=[inner])
        udd.rest()
        yield _nested(slapd, udd)
        workload = "Rename an OU of 10,000 group members, until references are right"
        times_ms = rename_ms(slapd, udd.http, udd.token, unit, team[-1])
        yield Row(workload, *times_ms, "ms", RENAME_TARGET)
        yield _member_add(slapd, udd, everyone, dict(zip(team[:ADDS], members, strict=False)))


def _restart(slapd: Slapd, overlays: list[str]) -> None:
    slapd.stop()
    slapd.database = overlays
    slapd.start()


def _nested(slapd: Slapd, udd: Udd) -> Row:
    _restart(slapd, NESTED_GROUPS)
    token, _ = udd.account("reader", "Std-readers")
    outermost = f"level{LEVELS - 1}".encode()
    request = http_wire.request("GET", f"objects/{data.user_guid(0)}/groups", token)
    query = ldap_wire.search(data.user_dn(0), ldap_wire.BASE, attributes=["memberOf"])
    ours = median_ms(udd.http, [(request, outermost)] * 1000)
    peer = median_ms(slapd.ldap, [(query, outermost)] * 100)
    return Row("A user's groups, five levels deep", ours, peer, "ms", 20)


def rename_ms(
    slapd: Slapd, api: Endpoint, token: str, unit: str, member: int
) -> tuple[float, float]:
    """Each side is timed until it answers that the member, by its new name, is in the group."""
    _restart(slapd, REPAIR_REFERENCES)
    ours, peer = [], []
    with api.connect() as http, slapd.ldap.connect() as ldap:
        for turn in range(RENAMES):
            old, new = f"team{turn}", f"team{turn + 1}"
            start = perf_counter()
            http.ask(http_wire.request("PATCH", f"objects/{unit}", token, {"name": new}))
            path = f"path/{new}/{data.user_name(member)}"
            check(http.ask(http_wire.request("GET", path, token)), b'"path":"/team"')
            ours.append(perf_counter() - start)
            listed = ("member", _team_dn(member, new))
            query = ldap_wire.search(_group_dn("team"), ldap_wire.BASE, listed, ["1.1"])
            start = perf_counter()
            ldap.ask(ldap_wire.rename(f"ou={old},{SUFFIX}", f"ou={new}"))
            wait_until(lambda query=query: b"cn=team" in ldap.ask(query), pause_s=0.02)
            peer.append(perf_counter() - start)
    return median(ours) * 1000, median(peer) * 1000


def _member_add(slapd: Slapd, udd: Udd, group: str, joiners: dict[int, str]) -> Row:
    _restart(slapd, [])
    path = f"objects/{group}/attributes/member"
    bodies = [{"add": [{"value": guid}]} for guid in joiners.values()]
    dns = [_team_dn(number, f"team{RENAMES}") for number in joiners]
    requests = [http_wire.request("PATCH", path, udd.token, body) for body in bodies]
    changes = [ldap_wire.modify(_group_dn("everyone"), ldap_wire.ADD, "member", dn) for dn in dns]
    ours = median_ms(udd.http, [(request, group.encode()) for request in requests])
    peer = median_ms(slapd.ldap, [(change, b"") for change in changes])
    return Row("Add one member to a group of every user", ours, peer, "ms", 20)
