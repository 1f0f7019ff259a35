"""Moving, deleting, restoring and shredding one OU that holds every user, while another reads."""

from collections.abc import Iterator
from pathlib import Path
from time import sleep

from benchmarks import data, http_wire
from benchmarks.bystander import Bystander
from benchmarks.load import median_ms
from benchmarks.rows import Row
from benchmarks.udd import Udd

LONGEST_WAIT_MS = 100
MEMORY_TARGET = 1 / 1.2
MOVE_TARGET = 1 / 2
MOVES = 200
FEW_USERS = 100
REST_S = 60


def rows(folder: Path, users: int) -> Iterator[Row]:
    with Udd(folder / "udd") as udd:
        udd.create_domain()
        udd.start()
        large, small = _unit(udd, "large", users), _unit(udd, "small", FEW_USERS)
        token = udd.account("delegate", "Std-writers")[0]
        moves_ms = (_rename_ms(udd, token, unit) for unit in (large, small))
        name = f"A delegate renames an OU of {users:,}"
        yield Row(name, next(moves_ms), next(moves_ms), "ms", MOVE_TARGET, f"of {FEW_USERS}")
        sleep(REST_S / 4)
        udd.settle()
        before_mb, member = udd.resident_mb(), udd.guid(f"/large/{data.user_name(users // 2)}")
        with Bystander(udd) as bystander:
            for verb, method, route, stage in (
                ("Delete", "DELETE", "", "deleted"),
                ("Restore", "POST", "/restore?subtree=true", "alive"),
                ("Shred", "POST", "/shred", "shredded"),
            ):
                name = f"{verb} an OU of {users:,}"
                bystander.take_longest_ms()
                udd.call(method, f"objects/{large}{route}")
                if (found := udd.call("GET", f"objects/{member}")["stage"]) != stage:
                    raise RuntimeError(f"a user is {found}, and should be {stage}")
                sleep(REST_S)
                waited_ms = bystander.take_longest_ms()
                yield Row(f"{name}: longest wait", waited_ms, LONGEST_WAIT_MS, "ms", 1, "limit")
                after_mb = udd.resident_mb()
                name = f"{name}: resident memory a minute later"
                yield Row(name, after_mb, before_mb, "MB", MEMORY_TARGET, "before the delete")


def _unit(udd: Udd, name: str, users: int) -> str:
    unit = udd.create("/", name, "organizationalUnit")
    udd.batch({"op": "create", "parent": unit} | data.user_body(n) for n in range(users))
    return unit


def _rename_ms(udd: Udd, token: str, unit: str) -> float:
    """There and back, so that it ends with the name that it had."""
    names = ["renamed", udd.call("GET", f"objects/{unit}")["name"]] * (MOVES // 2)
    requests = (http_wire.request("PATCH", f"objects/{unit}", token, {"name": n}) for n in names)
    return median_ms(udd.http, [(request, b" 200 ") for request in requests])
