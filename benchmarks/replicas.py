"""Two writable replicas. The peer is a multi-provider slapd pair on delta-syncrepl."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

from benchmarks import data, http_wire, ldap_wire
from benchmarks.data import PASSWORD, SUFFIX
from benchmarks.load import Endpoint, Exchange, check
from benchmarks.process import wait_until
from benchmarks.rows import Row
from benchmarks.slapd import ADMIN_DN, Slapd
from benchmarks.udd import Udd

WRITES = 1000
ADDS = 20
ADD_TARGET = 20
GROUP_DN = f"cn=everyone,{SUFFIX}"
# After each member add, so that the bytes counted include every late acknowledgement.
SETTLE_S = 0.4
# So that each write finds both servers idle, with nothing of the last one to share a packet.
WRITE_GAP_S = 0.005
# For the first slapd's next try at following the second.
RECONNECT_S = 3

Trial = tuple[bytes, Exchange]
"""A write, and the read that shows it on the replica."""


def rows(folder: Path, users: int) -> Iterator[Row]:
    with (
        Slapd(folder / "slapd1") as slapd1,
        Slapd(folder / "slapd2") as slapd2,
        Udd(folder / "udd1") as udd1,
        Udd(folder / "udd2") as udd2,
    ):
        pair_and_seed(slapd1, slapd2, users)
        slapd1.start()
        udd1.create_domain()
        udd1.start()
        udd1.seed(users)
        udd1.rest()
        ours, peer = _join(udd1, udd2), _first_refresh(slapd2, users)
        yield Row("First sync of a new replica", ours, peer, "s", 50)
        yield _single_writes(slapd1, slapd2, udd1, udd2, users)
        yield from _member_adds(slapd1, slapd2, udd1, udd2, users)


def pair_and_seed(first: Slapd, second: Slapd, users: int) -> None:
    """The second is left empty."""
    _pair(first, second, 1)
    _pair(second, first, 2)
    first.seed(data.write_ldif(first.folder / "users.ldif", users), "-w", "-S", "1")


def _pair(slapd: Slapd, other: Slapd, server_id: int) -> None:
    (slapd.folder / "log").mkdir()
    slapd.top = [f"serverID {server_id}"]
    slapd.database = [
        f'syncrepl rid=001 provider={other.url} type=refreshAndPersist retry="1 +"'
        f' searchbase="{SUFFIX}" bindmethod=simple binddn="{ADMIN_DN}" credentials="{PASSWORD}"'
        ' syncdata=accesslog logbase="cn=accesslog"'
        ' logfilter="(&(objectClass=auditWriteObject)(reqResult=0))"',
        *("multiprovider on", "overlay syncprov", "syncprov-checkpoint 1000 1"),
        *("overlay accesslog", "logdb cn=accesslog", "logops writes", "logsuccess TRUE"),
        *("database mdb", "suffix cn=accesslog", f"rootdn {ADMIN_DN}", f"maxsize {2**33}"),
        f"directory {slapd.folder / 'log'}",
        "index objectClass,entryCSN,entryUUID,reqEnd,reqResult,reqStart,reqDN eq",
        *("overlay syncprov", "syncprov-nopresent TRUE", "syncprov-reloadhint TRUE"),
    ]


def _join(first: Udd, second: Udd) -> float:
    """From ``udd join`` until the new daemon answers."""
    start = perf_counter()
    second.join(first)
    elapsed = perf_counter() - start
    second.check_same_as(first)
    return elapsed


def _first_refresh(second: Slapd, users: int) -> float:
    """From its start until it has the last user, whom its provider sends last."""
    query = ldap_wire.search(data.user_dn(users - 1), ldap_wire.BASE, attributes=["1.1"])
    start = perf_counter()
    second.start()

    def has_last_user() -> bool:
        with second.ldap.connect() as connection:
            try:
                return bool(connection.ask(query))
            except RuntimeError:  # noSuchObject
                return False

    wait_until(has_last_user, pause_s=0.05)
    elapsed = perf_counter() - start
    with second.ldap.connect() as connection:
        everyone = ldap_wire.search(SUFFIX, ldap_wire.SUBTREE, attributes=["1.1"])
        if connection.ask(everyone).count(b"cn=user") != users:
            raise RuntimeError("slapd's replica is incomplete after the first sync")
    sleep(RECONNECT_S)
    return elapsed


def arrival_ms(origin: Endpoint, replica: Endpoint, trials: Sequence[Trial], gap_s: float) -> float:
    """The median from sending a write until a read on the replica shows it."""
    times = []
    with origin.connect() as writer, replica.connect() as reader:
        for write, (read, expected) in trials:
            if expected in reader.ask(read):
                raise RuntimeError(f"{expected!r} shows before it is written")
            sleep(gap_s)
            start = perf_counter()
            writer.ask(write)
            while expected not in (answer := reader.ask(read)) and perf_counter() - start < 60:
                pass
            times.append(perf_counter() - start)
            check(answer, expected)
    return median(times) * 1000


def _single_writes(slapd1: Slapd, slapd2: Slapd, udd1: Udd, udd2: Udd, users: int) -> Row:
    ours: list[Trial] = []
    peer: list[Trial] = []
    for turn in range(WRITES):
        number, value = turn * 7919 % users, f"changed {turn}."
        path, dn = f"objects/{data.user_guid(number)}/attributes/description", data.user_dn(number)
        put = http_wire.request("PUT", path, udd1.token, {"values": [{"value": value}]})
        ours.append((put, (http_wire.request("GET", path, udd2.token), value.encode())))
        search = ldap_wire.search(dn, ldap_wire.BASE, attributes=["description"])
        modify = ldap_wire.modify(dn, ldap_wire.REPLACE, "description", value)
        peer.append((modify, (search, value.encode())))
    return Row(
        "A write reaching the replica, median",
        arrival_ms(udd1.http, udd2.http, ours, WRITE_GAP_S),
        arrival_ms(slapd1.ldap, slapd2.ldap, peer, WRITE_GAP_S),
        "ms",
        1 / 1.5,
    )


def _member_adds(slapd1: Slapd, slapd2: Slapd, udd1: Udd, udd2: Udd, users: int) -> Iterator[Row]:
    members, joiners = range(users - ADDS), range(users - ADDS, users)
    group = udd1.create("/", "everyone", "group", member=map(data.user_guid, members))
    udd2.call("POST", "sync")
    peer = slapd_member_adds(slapd1, slapd2, users)
    udd1.settle()
    udd2.settle()
    ours: list[Trial] = []
    for guid in map(data.user_guid, joiners):
        path, body = f"objects/{group}/attributes/member", {"add": [{"value": guid}]}
        groups = http_wire.request("GET", f"objects/{guid}/groups", udd2.token)
        ours.append((http_wire.request("PATCH", path, udd1.token, body), (groups, b"everyone")))
    _copy_history(udd2)  # or that of the whole group would count against the adds
    before = _wire_bytes(udd1)
    ours_ms = arrival_ms(udd1.http, udd2.http, ours, SETTLE_S)
    _copy_history(udd2)
    each = (_wire_bytes(udd1) - before) / ADDS
    peer_ms = arrival_ms(slapd1.ldap, slapd2.ldap, peer, SETTLE_S)
    yield Row("One member add reaching the replica", ours_ms, peer_ms, "ms", ADD_TARGET)
    yield Row("That add's UDP payload, both ways", each, 1000, "B", 1, peer_name="limit")


def slapd_member_adds(first: Slapd, second: Slapd, users: int) -> list[Trial]:
    """Makes the group of all but the last users, and gives the adds of those."""
    members = range(users - ADDS)
    values = [("objectClass", "groupOfNames"), ("cn", "everyone")]
    with first.ldap.connect() as writer, second.ldap.connect() as reader:
        writer.ask(ldap_wire.add(GROUP_DN, [*values, ("member", *map(data.user_dn, members))]))
        query = ldap_wire.search(SUFFIX, ldap_wire.SUBTREE, ("cn", "everyone"), ["1.1"])
        wait_until(lambda: b"cn=everyone" in reader.ask(query), pause_s=0.1)
    trials: list[Trial] = []
    for dn in map(data.user_dn, range(users - ADDS, users)):
        add = ldap_wire.modify(GROUP_DN, ldap_wire.ADD, "member", dn)
        search = ldap_wire.search(GROUP_DN, ldap_wire.BASE, ("member", dn), ["1.1"])
        trials.append((add, (search, b"everyone")))
    return trials


def _copy_history(replica: Udd) -> None:
    replica.complete_history()
    sleep(SETTLE_S)


def _wire_bytes(udd: Udd) -> int:
    stats = udd.call("GET", "fabric")["peers"][0]["stats"]
    return int(stats["bytesSent"] + stats["bytesReceived"])
