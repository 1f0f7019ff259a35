"""The floors for reads: a server with no rules gives slapd's own answers, beside slapd."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import repeat
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter, sleep

from benchmarks import data, ldap_wire, posix_site, searches, single_node
from benchmarks.application_requests import LOOK_UPS
from benchmarks.applications import SERVICE_BIND
from benchmarks.bare_reader import BareReader
from benchmarks.load import Endpoint, Exchange, visit_rate
from benchmarks.race import LOOK_UP_ROUNDS, ROUNDS, race, race_requests, row
from benchmarks.rows import Row
from benchmarks.slapd import Slapd
from ud_proto.syntax.password_hashes import SALT_BYTES, hash_password

REQUESTS = 5000


def rows(folder: Path, users: int) -> Iterator[Row]:
    random = Random(5)

    def floor(
        name: str, connections: int, target: float, peer: Endpoint, make: Callable[[], Exchange]
    ) -> Row:
        exchanges = [make() for _ in range(LOOK_UP_ROUNDS * REQUESTS)]
        with peer.connect() as connection:
            bare.start_with({request: bytes(connection.ask(request)) for request, _ in exchanges})
        contenders = (
            (bare, bare.ldap, iter(exchanges).__next__),
            (slapd, peer, iter(exchanges).__next__),
        )
        ours, theirs = race_requests(connections, REQUESTS, *contenders)
        return row(f"Floor: {name}, with no rules", ours, theirs, "/s", target)

    def of_anyone(request: Callable[[int], Exchange], least: int = 0) -> Callable[[], Exchange]:
        return lambda: request(random.randrange(least, users))

    with BareReader(folder / "reader") as bare:
        with Slapd(folder / "site") as slapd:
            slapd.top, slapd.database = posix_site.SLAPD_SCHEMA, posix_site.SLAPD_DATABASE
            slapd.seed(posix_site.write_ldif(folder / "site.ldif", users, with_member_of=True))
            slapd.start()
            as_service = Endpoint(slapd.port, ldap_wire.scan, SERVICE_BIND)
            for name, look_up in LOOK_UPS.items():
                yield floor(name, 32, 1, as_service, of_anyone(look_up))
            yield _hashes(slapd, users)
        with Slapd(folder / "indexed") as slapd:
            slapd.database = searches.SLAPD_INDEXES
            slapd.seed(data.write_ldif(folder / "indexed.ldif", users))
            slapd.start()
            sleep(2)  # so that the poll finds nothing
            poll, prefix = searches.poll_from_now(), of_anyone(searches.by_prefix, users // 10)
            yield floor("an empty poll", 1, 1, slapd.ldap, lambda: poll)
            yield floor("a search by prefix", 1, 1, slapd.ldap, prefix)
            yield floor(
                "a read by DN, 1 connection", 1, 1.3, slapd.ldap, of_anyone(single_node.by_dn)
            )
            yield _pages(bare, slapd, users)


def _hashes(slapd: Slapd, users: int) -> Row:
    """Our hash on every core, with no server at all."""
    count, cores = min(users, posix_site.SIGNING_IN) // ROUNDS, os.cpu_count() or 1
    binds = [[(ldap_wire.bind(posix_site.user_dn(n), data.PASSWORD), b"")] for n in range(count)]
    passwords, ours, peer = [data.PASSWORD.encode()] * count, [], []
    for _ in range(LOOK_UP_ROUNDS):
        with ThreadPoolExecutor(cores) as threads:
            start = perf_counter()
            list(threads.map(hash_password, passwords, repeat(bytes(SALT_BYTES))))
            ours.append(count / (perf_counter() - start))
        peer.append(visit_rate(Endpoint(slapd.port, ldap_wire.scan), 4, binds))
    return Row("Floor: a first bind's Argon2 alone", median(ours), median(peer), "/s", 1)


def _pages(bare: BareReader, slapd: Slapd, users: int) -> Row:
    size = single_node.PAGE_SIZE
    with slapd.ldap.connect() as connection:
        pages = single_node.everyone(connection, size)
        bare.start_with({request: bytes(answer) for request, answer in pages})
    ours, peer = race(
        users,
        (bare, partial(single_node.read_all, bare.ldap, users, size)),
        (slapd, partial(single_node.read_all, slapd.ldap, users, size)),
    )
    return row(f"Floor: every user in pages of {size:,}, with no rules", ours, peer, "s", 1)
