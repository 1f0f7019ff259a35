"""What real applications send, bound as an account that may read one OU."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from random import Random

from benchmarks import application_requests as requests
from benchmarks import data, ldap_wire, posix_site
from benchmarks.load import Endpoint, Exchange, visit_rate
from benchmarks.posix_site import SERVICE_DN, SIGNING_IN
from benchmarks.race import ROUNDS, race, race_requests, row
from benchmarks.rows import Row
from benchmarks.slapd import Slapd
from benchmarks.udd import Udd

LOOK_UPS = 10_000
SHORT_CONNECTIONS = 2_000

SERVICE_BIND = ldap_wire.bind(SERVICE_DN, data.PASSWORD)


def rows(folder: Path, users: int) -> Iterator[Row]:
    with Slapd(folder / "slapd") as slapd, Udd(folder / "udd") as udd:
        slapd.top, slapd.database = posix_site.SLAPD_SCHEMA, posix_site.SLAPD_DATABASE
        slapd.seed(posix_site.write_ldif(folder / "peer.ldif", users, with_member_of=True))
        slapd.start()
        udd.create_domain()
        udd.start()
        udd.run("ud", "import", str(posix_site.write_ldif(folder / "ours.ldif", users)))
        grant = {"attribute": "Std-readers", "add": [{"value": udd.guid("/apps")}]}
        udd.batch([{"op": "edit", "id": "/Site", **grant}])
        udd.rest()
        yield from _look_ups(slapd, udd, users)
        yield from _short_connections(slapd, udd, users)


def _look_ups(slapd: Slapd, udd: Udd, users: int) -> Iterator[Row]:
    random = Random(3)
    ours, peer = (Endpoint(at, ldap_wire.scan, SERVICE_BIND) for at in (udd.ldap_port, slapd.port))

    def of_anyone(look_up: Callable[[int], Exchange]) -> Exchange:
        return look_up(random.randrange(users))

    for name, look_up in requests.LOOK_UPS.items():
        make = partial(of_anyone, look_up)
        results = race_requests(32, LOOK_UPS, (udd, ours, make), (slapd, peer, make))
        yield row(f"{name}, 32 connections", results[0], results[1], "/s", 1)


def _short_connections(slapd: Slapd, udd: Udd, users: int) -> Iterator[Row]:
    random, newcomers = Random(4), {udd.ldap_port: count(), slapd.port: count()}

    def searching(port: int) -> float:
        look_ups = (requests.apache(random.randrange(users)) for _ in range(SHORT_CONNECTIONS))
        visits = [[(SERVICE_BIND, b""), look_up] for look_up in look_ups]
        return visit_rate(Endpoint(port, ldap_wire.scan), 8, visits)

    def signing_in(port: int) -> float:
        dns = (posix_site.user_dn(next(newcomers[port])) for _ in range(sign_ins))
        visits = [[(ldap_wire.bind(dn, data.PASSWORD), b"")] for dn in dns]
        return visit_rate(Endpoint(port, ldap_wire.scan), 4, visits)

    sign_ins = min(users, SIGNING_IN) // ROUNDS
    for name, visit, visits, target in (
        ("Connect, bind as a service account, search and close", searching, SHORT_CONNECTIONS, 0.5),
        ("A user's first bind, with the same Argon2 costs", signing_in, sign_ins, 1),
    ):
        ours, peer = race(
            visits, (udd, partial(visit, udd.ldap_port)), (slapd, partial(visit, slapd.port))
        )
        yield row(name, ours, peer, "/s", target)
