"""What must be true of the nodes after each round of the soak, and over all of them."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.process import wait_until
from benchmarks.soak_work import ATTRIBUTES, PRIVATE, Fact, Operation
from benchmarks.udd import Udd
from ud_client.records import RecordsClient

ERASURE_LIMIT_S = 120
_PRIVATE_TEXT = re.compile(f"{PRIVATE}[0-9a-f]{{16}}".encode())
_MB = 2**20


class Broken(Exception):
    """A promise was not kept."""


def held_facts(node: Udd) -> set[Fact]:
    with RecordsClient(node.url, node.token) as client:
        return {
            Fact(hit.path, attribute, value)
            for hit in client.search("(|(objectClass=user)(cn=crowd))", attributes=ATTRIBUTES)
            for attribute, values in hit.attributes.items()
            for value in values
        }


def held_records(node: Udd, collection: str) -> set[Fact]:
    """Raises ``VerificationError`` unless the collection's log is sound."""
    with RecordsClient(node.url, node.token) as client:
        if not client.collection(collection).head:
            return set()
        client.log(collection)
        return {Fact(node.folder.name, "record", each.id) for each in client.records(collection)}


def check_digests(nodes: Sequence[Udd]) -> None:
    digests = {node.folder.name: node.call("GET", "digest")["digest"] for node in nodes}
    if len(set(digests.values())) > 1:
        raise Broken(f"the digests differ: {digests}")


def check_writes(
    before: set[Fact],
    acknowledged: Iterable[Operation],
    unsure: Iterable[Operation],
    now: set[Fact],
) -> None:
    """A write that got no answer may have happened or not, but not in part."""
    expected = set(before)
    for operation in acknowledged:
        expected.difference_update(operation.unmakes)
        expected.update(operation.makes)
    for operation in unsure:
        if now.issuperset(operation.makes) and now.isdisjoint(operation.unmakes):
            expected.difference_update(operation.unmakes)
            expected.update(operation.makes)
    if now != expected:
        lost, extra = sorted(expected - now), sorted(now - expected)
        raise Broken(f"{len(lost)} lost: {lost[:3]}; {len(extra)} not to be there: {extra[:3]}")


def private_texts(facts: Iterable[Fact]) -> set[bytes]:
    return set(_PRIVATE_TEXT.findall(" ".join(map(" ".join, facts)).encode()))


def check_erasure(node: Udd, shredded: set[bytes], alive: set[bytes]) -> None:
    """Finding what is ``alive`` shows that the search would find the rest."""
    wait_until(lambda: not node.call("GET", "storage")["erasureDebt"], 0.1, ERASURE_LIMIT_S)
    found: set[bytes] = set()
    for _ in range(3):  # A rebuild may replace a file between the listing and the reading.
        for path in _files(node.folder):
            with suppress(FileNotFoundError):
                found.update(_PRIVATE_TEXT.findall(path.read_bytes()))
        if found >= alive:
            break
    if left := found & shredded:
        raise Broken(f"{node.folder} still holds shredded text: {sorted(left)[:3]}")
    if missing := alive - found:
        raise Broken(f"no file in {node.folder} holds {sorted(missing)[:3]}")


class Usage(NamedTuple):
    memory_mb: float
    descriptors: float
    directory_disk_mb: float
    records_disk_mb: float


# Each may rise by this much of itself, or by the next amount if that is more, and count as flat.
_FLAT_SHARE = 0.05
_FLAT_AMOUNT = Usage(0, 4, 0.5, 0.5)


def usage(node: Udd) -> Usage:
    assert node.process
    descriptors = len(os.listdir(f"/proc/{node.process.pid}/fd"))
    records_mb = _disk_mb(node.data_dir / "records")
    return Usage(node.resident_mb(), descriptors, _disk_mb(node.data_dir) - records_mb, records_mb)


class Trend(NamedTuple):
    name: str
    quarters: list[float]
    flat: bool


def trends(samples: Sequence[Usage]) -> list[Trend]:
    """The least of each quarter of the run. The first fills the window of tombstones.

    The history grows by a quarter or more between two vacuums, and a quarter of the run holds only
    a few, so its median depends on where they fall. A leak raises the troughs too.
    """
    found, count = [], len(samples)
    for name, amount, series in zip(
        Usage._fields, _FLAT_AMOUNT, zip(*samples, strict=True), strict=True
    ):
        quarters = [min(series[count * n // 4 : count * (n + 1) // 4]) for n in range(4)]
        allowed = max(amount, quarters[1] * _FLAT_SHARE)
        found.append(Trend(name, quarters, quarters[3] - quarters[1] <= allowed))
    return found


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def _disk_mb(folder: Path) -> float:
    total = 0
    for path in _files(folder):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total / _MB
