"""Two nodes with ten times the users, beside the same two with the usual number."""

from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from time import perf_counter, sleep
from typing import NamedTuple

from benchmarks import data, http_wire, ldap_wire
from benchmarks.bystander import Bystander
from benchmarks.load import Endpoint, Exchange, median_ms
from benchmarks.rows import Row
from benchmarks.udd import Udd

GROWTH = 10
SINGLE_TARGET = 1 / 1.5
BULK_TARGET = 1 / 12
LONGEST_WAIT_MS = 50
REQUESTS = 2000
DELETED_ONE_IN = 10


class Figure(NamedTuple):
    workload: str
    value: float
    unit: str
    target: float | None = BULK_TARGET  # None for a wait, which has a limit instead


def rows(folder: Path, users: int) -> Iterator[Row]:
    small = list(_figures(folder / "small", users))
    for base, large in zip(small, _figures(folder / "large", users * GROWTH), strict=True):
        workload = f"{users * GROWTH:,} users: {large.workload}"
        if large.target is None:
            yield Row(workload, large.value, LONGEST_WAIT_MS, large.unit, 1, "limit")
        else:
            yield Row(workload, large.value, base.value, large.unit, large.target, f"at {users:,}")


def _figures(folder: Path, users: int) -> Iterator[Figure]:
    with Udd(folder / "first") as first, Udd(folder / "second") as second:
        first.create_domain()
        first.start()
        before_s = first.cpu_s()
        yield Figure("load in batches", _seconds(lambda: first.seed(users)), "s")
        # Without the children that write history and snapshots, which compete with it for cores.
        yield Figure("the daemon's own CPU time for that load", first.cpu_s() - before_s, "s")
        first.settle()
        yield Figure("resident memory after the load", first.resident_mb(), "MB")
        with Bystander(first) as bystander:
            for job, work in (
                ("a snapshot rebuild", lambda: _rebuild(first)),
                ("a first sync", lambda: second.join(first)),
            ):
                bystander.take_longest_ms()
                yield Figure(job, _seconds(work), "s")
                yield Figure(f"longest wait during {job}", bystander.take_longest_ms(), "ms", None)
        second.check_same_as(first)
        second.settle()
        first.stop(kill=True)
        yield Figure("restart after `kill -9`", first.start(), "s")
        yield Figure("resident memory after the restart", first.resident_mb(), "MB")
        second.call("POST", "sync")
        # Or the new node's copying of the history, which is bulk work, would run beside them.
        for node in first, second:
            node.complete_history()
        yield from _single_operations(first, users)
        second.call("POST", "sync")
        yield from _collection(first, second, users)


def _collection(udd: Udd, peer: Udd, users: int) -> Iterator[Figure]:
    """A GC that has a tenth of the users to erase, and the snapshot rebuild that this asks for."""
    for unit in range(0, data.UNITS, DELETED_ONE_IN):
        udd.call("DELETE", f"objects/{udd.guid(f'/{data.unit_name(unit)}')}")
    peer.call("POST", "sync")
    peer.check_same_as(udd)
    peer.stop()  # or its own GC would take the other core
    udd.stop()
    udd.start()  # which puts off the GC that it runs unasked
    udd.settle()
    erased = [data.user_guid(n) for n in range(0, users, DELETED_ONE_IN)]
    shorten = {"op": "put", "id": "/Configuration", "attribute": "timeUntilShred"}
    sleep(2)
    with Bystander(udd) as bystander:
        udd.batch([shorten | {"values": [{"value": "1"}]}])
        job = f"a GC that erases one user in {DELETED_ONE_IN}"
        yield Figure(job, _seconds(lambda: udd.call("POST", "gc")), "s")
        udd.settle()
        yield Figure(f"longest wait during {job}", bystander.take_longest_ms(), "ms", None)
    for guid in Random(1).sample(erased, min(REQUESTS, len(erased))):
        if udd.call("GET", f"objects/{guid}")["stage"] != "shredded":
            raise RuntimeError(f"the GC did not erase {guid}")


def _seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def _rebuild(udd: Udd) -> None:
    udd.call("POST", "storage/rotate")
    udd.settle()


def _single_operations(udd: Udd, users: int) -> Iterator[Figure]:
    """Medians on one connection, with the second node following."""
    token, ldap = udd.account("writer", "Std-writers")
    group = udd.create("/", "some", "group")
    unit = udd.guid(f"/{data.unit_name(0)}")

    def read(n: int) -> Exchange:
        request = http_wire.request("GET", f"objects/{data.user_guid(n)}", token)
        return request, data.user_mail(n).encode()

    def search(n: int) -> Exchange:
        query = ldap_wire.search(data.SUFFIX, ldap_wire.SUBTREE, ("mail", data.user_mail(n)))
        return query, data.user_values(n)["sn"].encode()

    def modify(n: int) -> Exchange:
        path = f"objects/{data.user_guid(n)}/attributes/displayName"
        return http_wire.request("PUT", path, token, {"values": [{"value": "Changed"}]}), b" 200 "

    def create(n: int) -> Exchange:
        body = data.user_body(users + n)
        return http_wire.request("POST", f"objects/{unit}/children", token, body), b" 201 "

    def add_member(n: int) -> Exchange:
        path, body = f"objects/{group}/attributes/member", {"add": [{"value": data.user_guid(n)}]}
        return http_wire.request("PATCH", path, token, body), b" 200 "

    operations: list[tuple[str, Endpoint, Callable[[int], Exchange]]] = [
        ("read by GUID", udd.http, read),
        ("LDAP search by mail", ldap, search),
        ("durable modify", udd.http, modify),
        ("durable create", udd.http, create),
        ("add a member", udd.http, add_member),
    ]
    for name, endpoint, make in operations:
        exchanges = [make(n) for n in Random(name).sample(range(users), min(REQUESTS, users))]
        yield Figure(name, median_ms(endpoint, exchanges), "ms", SINGLE_TARGET)
