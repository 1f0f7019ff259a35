"""Runs each suite beside its peer, on loopback, and prints the ratios."""

import argparse
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.chart import chart
from benchmarks.rows import HEADER, line
from benchmarks.udd import run_as_installed

# Each module has ``rows(folder, users)``, which yields a Row at a time.
SUITES = (
    "single_node",
    "applications",
    "searches",
    "large_unit",
    "groups",
    "bulk_load",
    "first_sync",
    "replicas",
    "history",
    "records",
    "clients",
    "scale",
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"of {', '.join(SUITES)}")
    parser.add_argument("--users", type=int, default=100_000)
    parser.add_argument("--scratch", help="a folder on the disk to measure; it must really sync")
    parser.add_argument("--chart", type=Path, help="draw the rows beside OpenLDAP in this SVG file")
    options = parser.parse_args()
    run_as_installed()
    print(HEADER)
    rows = []
    for suite in options.suites:
        with TemporaryDirectory(prefix="ud-bench-", dir=options.scratch) as folder:
            for row in import_module(f"benchmarks.{suite}").rows(Path(folder), options.users):
                print(line(row), flush=True)
                rows.append(row)
    if options.chart:
        options.chart.write_text(chart([r for r in rows if r.peer_name in ("slapd", "ldapadd")]))


if __name__ == "__main__":
    main()
