"""Reads, memory, restart and writes on one node."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter

from benchmarks import data, http_wire, ldap_wire
from benchmarks.bare_h11 import BODY, BareServer
from benchmarks.load import Connection, Endpoint, Exchange
from benchmarks.race import ROUNDS, race, race_requests, row
from benchmarks.rows import Row
from benchmarks.slapd import Slapd
from benchmarks.udd import Udd

READS = 15_000
WRITES = 5_000
PAGE_SIZE = 1000


def rows(folder: Path, users: int) -> Iterator[Row]:
    with Slapd(folder / "slapd") as slapd, Udd(folder / "udd") as udd:
        slapd.seed(data.write_ldif(folder / "users.ldif", users))
        slapd.start()
        udd.create_domain()
        udd.start()
        udd.seed(users)
        yield from _reads(folder, slapd, udd, users)
        yield Row("Resident memory", udd.resident_mb(), slapd.resident_mb(), "MB", 1)
        restarts = []
        for _ in range(ROUNDS):
            udd.stop(kill=True)
            restarts.append(udd.start())
        yield Row("Restart after `kill -9` to first answer", median(restarts), 0.4, "s", 1, "limit")
        yield from _writes(slapd, udd, users)


def _reads(folder: Path, slapd: Slapd, udd: Udd, users: int) -> Iterator[Row]:
    token, reader = udd.account("reader", "Std-readers")
    udd.rest()
    random = Random(1)

    def by_any_dn() -> Exchange:
        return by_dn(random.randrange(users))

    def by_mail() -> Exchange:
        n = random.randrange(users)
        query = ldap_wire.search(data.SUFFIX, ldap_wire.SUBTREE, ("mail", data.user_mail(n)))
        return query, data.user_values(n)["sn"].encode()

    def by_guid() -> Exchange:
        n = random.randrange(users)
        request = http_wire.request("GET", f"objects/{data.user_guid(n)}", token)
        return request, data.user_mail(n).encode()

    for name, connections, make, target in (
        ("Read by DN over LDAP, 32 connections", 32, by_any_dn, 1.3),
        ("Read by DN over LDAP, 1 connection", 1, by_any_dn, 1.3),
        ("Search by mail over LDAP, 32 connections", 32, by_mail, 1.2),
    ):
        contenders = (udd, reader, make), (slapd, slapd.ldap, make)
        ours, peer = race_requests(connections, READS, *contenders)
        yield row(name, ours, peer, "/s", target)
    with BareServer(folder / "bare") as bare:
        bare.start()
        ours, peer = race_requests(
            32, READS, (udd, udd.http, by_guid), (bare, bare.http, lambda: (by_guid()[0], BODY))
        )
    yield row("`GET /api/objects/{id}`, 32 connections", ours, peer, "/s", 0.6, "bare h11")
    for name, page_size in (
        ("Read every user with one LDAP search", None),
        (f"Read every user over LDAP in pages of {PAGE_SIZE:,}", PAGE_SIZE),
    ):
        ours, peer = race(
            users,
            (udd, partial(read_all, reader, users, page_size)),
            (slapd, partial(read_all, slapd.ldap, users, page_size)),
        )
        yield row(name, ours, peer, "s", 1)


def by_dn(user: int) -> Exchange:
    return ldap_wire.search(data.user_dn(user), ldap_wire.BASE), data.user_mail(user).encode()


def everyone(connection: Connection, page_size: int | None) -> Iterator[tuple[bytes, bytearray]]:
    """Each request, and its answer."""
    people, cookie = ("objectClass", "inetOrgPerson"), b""
    while True:
        controls = ldap_wire.paged(page_size, cookie) if page_size else b""
        request = ldap_wire.search(data.SUFFIX, ldap_wire.SUBTREE, people, controls=controls)
        yield request, (answer := connection.ask(request))
        if not (page_size and (cookie := ldap_wire.cookie_of(answer))):
            return


def read_all(endpoint: Endpoint, users: int, page_size: int | None) -> float:
    with endpoint.connect() as connection:
        start = perf_counter()
        answers = [answer for _, answer in everyone(connection, page_size)]
        elapsed = perf_counter() - start
    if (found := sum(answer.count(b"Generated account") for answer in answers)) != users:
        raise RuntimeError(f"the search gave {found} of {users} users")
    return elapsed


def _writes(slapd: Slapd, udd: Udd, users: int) -> Iterator[Row]:
    token, writer = udd.account("writer", "Std-writers")
    units = [udd.guid(f"/{data.unit_name(n)}") for n in range(data.UNITS)]
    random, fresh = Random(2), count(users)

    def json_modify() -> Exchange:
        guid, body = data.user_guid(random.randrange(users)), {"values": [{"value": text()}]}
        path = f"objects/{guid}/attributes/displayName"
        return http_wire.request("PUT", path, token, body), guid.encode()

    def ldap_modify() -> Exchange:
        dn = data.user_dn(random.randrange(users))
        return ldap_wire.modify(dn, ldap_wire.REPLACE, "displayName", text()), b""

    def json_create() -> Exchange:
        n = next(fresh)
        path = f"objects/{units[n % data.UNITS]}/children"
        return http_wire.request("POST", path, token, data.user_body(n)), b" 201 "

    def ldap_create() -> Exchange:
        n = next(fresh)
        return ldap_wire.add(data.user_dn(n), data.user_pairs(n)), b""

    def text() -> str:
        return f"Changed {random.getrandbits(48)}"

    for name, connections, over_json, over_ldap, target in (
        ("Durable modify, 64 connections", 64, json_modify, ldap_modify, 6),
        ("Durable modify, 1 connection", 1, json_modify, ldap_modify, 1.6),
        ("Durable create, 64 connections", 64, json_create, ldap_create, 6),
    ):
        before_s = _background_cpu_s(udd)
        json, ldap, peer = race_requests(
            connections,
            WRITES,
            (udd, udd.http, over_json),
            (udd, writer, over_ldap),
            (slapd, slapd.ldap, over_ldap),
            rounds=ROUNDS,
        )
        # It lags behind the rounds, so it is shared out over all of them.
        later_us = (_background_cpu_s(udd) - before_s) / (2 * ROUNDS * WRITES) * 1e6
        for interface, ours in ("JSON", json), ("LDAP", ldap):
            whole = ours._replace(cpu_us=ours.cpu_us + later_us)
            yield row(f"{name}, {interface}", whole, peer, "/s", target)


def _background_cpu_s(udd: Udd) -> float:
    """What the history and the snapshots have taken in other processes, once they are up."""
    udd.call("GET", "audit?limit=1")
    udd.settle()
    return udd.children_cpu_s()
