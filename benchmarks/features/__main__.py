"""Times every feature through each interface, with the longest wait of a second client."""

import argparse
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.bystander import Bystander
from benchmarks.features import conflicts, large, oversight, small
from benchmarks.features.interfaces import INTERFACES, Feature, Interfaces
from benchmarks.load import Endpoint
from benchmarks.rows import figure
from benchmarks.udd import Udd, run_as_installed

# A quick cycle is repeated for this long through each interface, and the median is shown.
REPEAT_S = 0.3

HEADER = (
    f"| Feature, in ms | {' | '.join(INTERFACES)} | Longest wait |\n"
    f"|---|{'--:|' * (len(INTERFACES) + 1)}"
)
LEGEND = """
HTTP is the time that the `Client`'s requests spend on a raw socket, and `ud` includes its start.
HTTP goes first, so a slow figure there may be the building of an index that the others then use.
The longest wait is that of a second client's small request."""


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.features", description=__doc__)
    parser.add_argument("--users", type=int, default=100_000)
    parser.add_argument("--only", default="", help="a pattern to look for in features' names")
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--scratch", help="a folder on the disk to measure; it must really sync")
    options = parser.parse_args()

    def show(udd: Udd, ldap: Endpoint, cycles: Iterable[list[Feature]]) -> None:
        with Bystander(udd) as bystander:
            for cycle in cycles:
                if any(re.search(options.only, feature.name) for feature in cycle):
                    with Interfaces(udd, ldap) as interfaces:
                        lines = _lines(cycle, interfaces, bystander, options.through)
                        print(*lines, sep="\n", flush=True)

    run_as_installed()
    print(HEADER)
    with TemporaryDirectory(prefix="ud-bench-", dir=options.scratch) as scratch:
        folder = Path(scratch)
        with Udd(folder / "full") as udd:
            ldap = _found(udd)
            large.populate(udd, options.users)
            small.populate(udd)
            udd.settle()
            show(udd, ldap, small.cycles(udd, options.users))
            show(udd, ldap, oversight.cycles(udd, options.users))
            show(udd, ldap, large.cycles(udd, options.users))
        with Udd(folder / "first") as first, Udd(folder / "second") as second:
            ldap = _found(first)
            conflicts.diverge(first, second, options.users // 10)
            show(first, ldap, conflicts.cycles(first, second, options.users // 10))
    print(LEGEND)


def _found(udd: Udd) -> Endpoint:
    udd.create_domain()
    udd.start()
    return udd.account("operator", "Std-admins")[1]


def _lines(
    cycle: list[Feature], interfaces: Interfaces, bystander: Bystander, through: Iterable[str]
) -> Iterator[str]:
    """A cycle's features run in order, and leave the directory fit to run them again."""
    seconds: dict[tuple[str, str], list[float]] = {}
    waits_ms = {feature.name: 0.0 for feature in cycle}
    for interface in through:
        began = perf_counter()
        while any(feature.offers(interface) for feature in cycle):
            for feature in cycle:
                if not feature.offers(interface):
                    if feature.call:  # the next feature may depend on it
                        interfaces.seconds("HTTP", feature)
                    continue
                feature.prepare()
                bystander.take_longest_ms()
                taken = interfaces.seconds(interface, feature)
                seconds.setdefault((feature.name, interface), []).append(taken)
                waits_ms[feature.name] = max(waits_ms[feature.name], bystander.take_longest_ms())
            if cycle[0].once or perf_counter() - began > REPEAT_S:
                break
    for feature in cycle:
        samples = (seconds.get((feature.name, interface)) for interface in INTERFACES)
        cells = (figure(median(taken) * 1000) if taken else "" for taken in samples)
        wait = f"{waits_ms[feature.name]:,.0f}"
        yield f"| {feature.name} | {' | '.join(cells)} | {wait} |"


if __name__ == "__main__":
    main()
