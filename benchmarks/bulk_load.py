"""Loading one LDIF file into a running server."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

from benchmarks import data
from benchmarks.rows import Row
from benchmarks.slapd import ADMIN_DN, Slapd
from benchmarks.udd import Udd


def rows(folder: Path, users: int) -> Iterator[Row]:
    ldif = str(data.write_ldif(folder / "users.ldif", users))
    with Udd(folder / "udd") as udd:
        udd.create_domain()
        udd.start()
        start = perf_counter()
        udd.run("ud", "import", ldif)
        ours = perf_counter() - start
        units = [udd.guid(f"/{data.unit_name(unit)}") for unit in range(data.UNITS)]
        found = sum(udd.call("GET", f"objects/{unit}/subtree")["alive"] - 1 for unit in units)
        if found != users:
            raise RuntimeError(f"the import made {found} of {users} users")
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
