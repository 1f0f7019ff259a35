"""Searches that are no look-up of one value: a people picker, a prefix and a poll for changes."""

from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from time import gmtime, sleep, strftime

from benchmarks import data, ldap_wire
from benchmarks.load import Endpoint, Exchange
from benchmarks.race import race_requests, row
from benchmarks.rows import Row
from benchmarks.slapd import Slapd
from benchmarks.udd import Udd

PICKS = 20
LOOK_UPS = 5000
SHOWN = ("cn", "sn", "mail")
SLAPD_INDEXES = ["index sn sub", "index modifyTimestamp eq"]
_INITIAL, _ANYWHERE = 0x80, 0x81


def _substring(name: str, kind: int, part: str) -> bytes:
    parts = ldap_wire.tlv(0x30, ldap_wire.tlv(kind, part.encode()))
    return ldap_wire.tlv(0xA4, ldap_wire.text(name), parts)


def _search(filter_: bytes) -> bytes:
    return ldap_wire.search(data.SUFFIX, ldap_wire.SUBTREE, filter_, SHOWN)


def by_prefix(user: int) -> Exchange:
    start = f"Surname{user // 10}"
    return _search(_substring("sn", _INITIAL, start)), data.user_mail(user).encode()


def poll_from_now() -> Exchange:
    since = strftime("%Y%m%d%H%M%SZ", gmtime())
    return _search(ldap_wire.tlv(0xA5, *map(ldap_wire.text, ("modifyTimestamp", since)))), b""


def _check_same_number(request: bytes, *endpoints: Endpoint) -> None:
    """This is also the search that builds our indexes."""
    found = set()
    for endpoint in endpoints:
        with endpoint.connect() as connection:
            found.add(connection.ask(request).lower().count(data.SUFFIX.encode()))
    if len(found) > 1:
        raise RuntimeError(f"the servers found different numbers of entries: {found}")


def rows(folder: Path, users: int) -> Iterator[Row]:
    with (
        Slapd(folder / "plain") as plain,
        Slapd(folder / "indexed") as indexed,
        Udd(folder / "udd") as udd,
    ):
        indexed.database = SLAPD_INDEXES
        ldif = data.write_ldif(folder / "users.ldif", users)
        for slapd in plain, indexed:
            slapd.seed(ldif)
            slapd.start()
        udd.create_domain()
        udd.start()
        udd.seed(users)
        reader, random = udd.account("reader", "Std-readers")[1], Random(1)
        udd.rest()
        sleep(2)
        empty_poll = poll_from_now()

        def someone() -> int:
            return random.randrange(users // 10, users)

        def pick() -> Exchange:
            """A part from the middle of a surname, which about ten people have."""
            part = f"name{(n := someone()) // 10}"
            terms = (_substring(name, _ANYWHERE, part) for name in SHOWN)
            return _search(ldap_wire.any_of(*terms)), data.user_mail(n).encode()

        def prefix() -> Exchange:
            return by_prefix(someone())

        def poll() -> Exchange:
            return empty_poll

        picker = "People picker: a substring of `cn`, `sn` or `mail`, which slapd does not index"
        workloads: list[tuple[str, Callable[[], Exchange], int, Slapd, float]] = [
            (picker, pick, PICKS, plain, 20),
            ("Search by a prefix of `sn`, which slapd indexes", prefix, LOOK_UPS, indexed, 1),
            ("Empty `modifyTimestamp>=` poll, which slapd indexes", poll, LOOK_UPS, indexed, 1),
        ]
        for name, make, count, slapd, target in workloads:
            _check_same_number(make()[0], reader, slapd.ldap)
            ours, peer = race_requests(1, count, (udd, reader, make), (slapd, slapd.ldap, make))
            yield row(name, ours, peer, "/s", target)
