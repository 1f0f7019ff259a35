"""Loading one LDIF file into a running server, adding one entry, and syncing a later file."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks import data
from benchmarks.rows import Row
from benchmarks.slapd import ADMIN_DN, Slapd
from benchmarks.udd import Udd

_CHANGED = 100
_SINGLE_ENTRIES = 5
_ROUNDS = 5  # each on a new node. ldapadd takes longer than all of them, and runs once.


def _timed_import(udd: Udd, path: Path | str, expected: str, *options: str) -> float:
    start = perf_counter()
    printed = udd.run("ud", "import", str(path), *options)
    seconds = perf_counter() - start
    if expected not in printed:
        raise RuntimeError(f"the import did not report {expected!r}: {printed[-500:]}")
    return seconds


def _one_entry(udd: Udd, folder: Path, stem: str) -> float:
    """The median, as the first may have an index to build."""
    times = []
    for number in range(_SINGLE_ENTRIES):
        login = f"{stem}{number}"
        values = [("objectClass", "inetOrgPerson"), ("sn", login), ("mail", f"{login}@example.org")]
        path = folder / "one.ldif"
        path.write_text(data.ldif_record(f"uid={login},{data.SUFFIX}", values))
        times.append(_timed_import(udd, path, ": 1 created"))
    return median(times)


def _sync(udd: Udd, ldif: Path, users: int) -> float:
    """Of the same file, with a new description for some of its users."""
    changed = min(_CHANGED, users)
    later = ldif.with_name("later.ldif")
    later.write_text(ldif.read_text().replace("Generated account", "Changed account", changed))
    expected = f"0 created, {changed} changed"
    return _timed_import(udd, later, expected, "--sync", "--source", ldif.name)


def _round(folder: Path, ldif: str, users: int) -> tuple[float, float, float, float]:
    with Udd(folder) as udd:
        udd.create_domain()
        udd.start()
        one_in_empty = _one_entry(udd, folder, "early")
        ours = _timed_import(udd, ldif, "Imported")
        units = [udd.guid(f"/{data.unit_name(unit)}") for unit in range(data.UNITS)]
        found = sum(udd.call("GET", f"objects/{unit}/subtree")["alive"] - 1 for unit in units)
        if found != users:
            raise RuntimeError(f"the import made {found} of {users} users")
        udd.rest()
        return one_in_empty, ours, _sync(udd, Path(ldif), users), _one_entry(udd, folder, "late")


def rows(folder: Path, users: int) -> Iterator[Row]:
    ldif = str(data.write_ldif(folder / "users.ldif", users))
    rounds = [_round(folder / f"udd{number}", ldif, users) for number in range(_ROUNDS)]
    one_in_empty, ours, synced, one_in_full = map(median, zip(*rounds, strict=True))
    with Slapd(folder / "slapd") as slapd:
        slapd.start()
        command = [
            "ldapadd",
            "-x",
            "-H",
            slapd.url,
            "-D",
            ADMIN_DN,
            "-w",
            data.PASSWORD,
            "-f",
            ldif,
        ]
        start = perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        peer = perf_counter() - start
    yield Row("Load every user into a running server, `ud import`", ours, peer, "s", 12, "ldapadd")
    yield Row("`ud import` of one entry", one_in_full, one_in_empty, "s", 0.5, "when empty")
    workload = f"`ud import --sync` of every user, {_CHANGED} of them changed"
    yield Row(workload, synced, ours, "s", 2, "first import")
