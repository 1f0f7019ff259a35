"""Three daemons under mixed load, with kills, restarts and shreds: ``python -m benchmarks.soak``.

The load runs in rounds, and everything is checked after each. ``dc1`` is never stopped, so that
its use of memory, descriptors and disk shows a trend. A kill leaves the page cache whole; power
loss is the subject of the storage tests.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import Random
from time import monotonic, sleep

from attrs import evolve

from benchmarks import soak_checks, soak_work
from benchmarks.load import Endpoint
from benchmarks.process import wait_until
from benchmarks.soak_checks import Broken, Usage
from benchmarks.soak_work import Caller, Fact, Operation
from benchmarks.udd import Udd
from ud_client import TransportError
from ud_client.records import RecordsClient
from ud_proto.errors import DirectoryError
from ud_proto.records import RecordsError

# Short, so that tombstones are hardened and purged many times over within a run.
WINDOWS_S = {"timeUntilShred": 30, "maxTimeApart": 120}
CALLERS_PER_NODE = 3
PUSHES_PER_ROUND = 4
# This share of a round's load comes all at once, and the fault strikes in the midst of it.
BURST_SHARE = 0.3
FAULTS = [
    ("kill", [1]),
    ("kill", [2]),
    ("kill", [1, 2]),
    ("stop", [1]),
    ("kill", [2]),
    ("stop", [2]),
]

Timed = tuple[float, Operation]


class Soak:
    def __init__(self, nodes: Sequence[Udd], ldap: Endpoint, users: int, seed: int) -> None:
        self.nodes = nodes
        self.counts: Counter[str] = Counter()
        self.samples: list[Usage] = []
        self.held = soak_checks.held_facts(nodes[0])
        self.shredded: set[bytes] = set()
        self._ldap = ldap
        self._users = users
        self._random = Random(seed)

    def round(self, seconds: float, rate: float) -> None:
        """Raises ``Broken``."""
        number = len(self.samples)
        collection = f"{soak_work.OWNER}/round{number}"
        fault, victims = FAULTS[number % len(FAULTS)]
        fault_s = self._random.uniform(0.2, 0.5) * seconds
        plans = self._plan(collection, seconds, rate, fault_s)
        for client in self._clients():
            client.create_collection(collection)
        with ThreadPoolExecutor(len(plans)) as pool:
            began_s = monotonic()
            work = [
                pool.submit(self._send, self.nodes[index], plan, began_s, index in victims)
                for index, plan in plans
            ]
            sleep(fault_s + self._random.uniform(0.01, 0.15))
            self._strike(fault, [self.nodes[index] for index in victims], seconds)
            outcomes = [outcome for each in work for outcome in each.result()]
        acknowledged = [operation for operation, answered in outcomes if answered]
        unsure = [operation for operation, answered in outcomes if not answered]
        self.counts.update(operation.kind for operation in acknowledged)
        self.counts["unanswered"] += len(unsure)
        self.check(collection, acknowledged, unsure)
        for client in self._clients():
            client.delete_collection(collection)
        self.samples.append(soak_checks.usage(self.nodes[0]))

    def check(
        self, collection: str, acknowledged: Sequence[Operation], unsure: Sequence[Operation]
    ) -> None:
        wait_until(lambda: all(map(_has_pulled, self.nodes)), 0.2, 60)
        soak_checks.check_digests(self.nodes)
        records: set[Fact] = set()
        for node in self.nodes:
            records |= soak_checks.held_records(node, collection)
        for node in self.nodes:
            held = soak_checks.held_facts(node)
            soak_checks.check_writes(self.held, acknowledged, unsure, held | records)
        self.held = held
        shreds = (each for each in (*acknowledged, *unsure) if each.kind == "shred")
        gone = {fact for each in shreds for fact in each.unmakes} - held
        self.shredded |= soak_checks.private_texts(gone)
        for node in self.nodes:
            soak_checks.check_erasure(node, self.shredded, soak_checks.private_texts(held))
            if alarms := node.call("GET", "alarms"):
                raise Broken(f"{node.folder.name} raised alarms: {alarms}")

    def _plan(
        self, collection: str, seconds: float, rate: float, fault_s: float
    ) -> list[tuple[int, list[Timed]]]:
        """For each thread, its node and what it sends when."""
        random, indexes = self._random, range(len(self.nodes))
        plans: list[tuple[int, list[Timed]]] = [
            (index, []) for index in indexes for _ in range(CALLERS_PER_NODE)
        ]
        count = round(seconds * rate)
        for operation in soak_work.directory_operations(self.held, self._users, count, random):
            # Shreds come together, since each sets off a rebuild on every node.
            in_burst = operation.kind == "shred" or random.random() < BURST_SHARE
            due_s = fault_s if in_burst else random.uniform(0, seconds)
            random.choice(plans)[1].append((due_s, operation))
        for index in indexes:
            times = [fault_s, *(random.uniform(0, seconds) for _ in range(PUSHES_PER_ROUND - 1))]
            name = self.nodes[index].folder.name
            plans.append((index, [(at, soak_work.push(name, collection, random)) for at in times]))
        for _, plan in plans:
            random.shuffle(plan)
            plan.sort(key=lambda timed: timed[0])
        return plans

    def _send(
        self, node: Udd, plan: Sequence[Timed], began_s: float, may_fail: bool
    ) -> list[tuple[Operation, bool]]:
        caller, outcomes = Caller(node, evolve(self._ldap, port=node.ldap_port)), []
        with caller.json:
            for due_s, operation in plan:
                sleep(max(began_s + due_s - monotonic(), 0))
                try:
                    operation.send(caller)
                    outcomes.append((operation, True))
                except (
                    TransportError,
                    OSError,
                    DirectoryError,
                    RecordsError,
                    RuntimeError,
                ) as error:
                    if not (may_fail and _is_outage(error)):
                        name = node.folder.name
                        raise Broken(f"a {operation.kind} failed on {name}: {error!r}") from error
                    caller.hang_up_ldap()
                    outcomes.append((operation, False))
        caller.hang_up_ldap()
        return outcomes

    def _strike(self, fault: str, victims: Sequence[Udd], seconds: float) -> None:
        for node in victims:
            assert node.process
            process = node.process
            node.stop(kill=fault == "kill")
            if fault == "stop" and process.returncode:
                raise Broken(f"{node.folder.name} stopped with status {process.returncode}")
            self.counts[fault] += 1
        sleep(self._random.uniform(0, seconds / 10))
        for node in victims:
            node.start()

    def _clients(self) -> Iterator[RecordsClient]:
        for node in self.nodes:
            with RecordsClient(node.url, node.token) as client:
                yield client


def _is_outage(error: Exception) -> bool:
    return isinstance(error, TransportError | OSError) or "stopping" in str(error)


def _has_pulled(node: Udd) -> bool:
    return [peer["outcome"] for peer in node.call("POST", "sync")["peers"]] == ["synced"] * 2


@contextmanager
def soaking(folder: Path, users: int, seed: int) -> Iterator[Soak]:
    with ExitStack() as stack:
        first, *others = nodes = [stack.enter_context(Udd(folder / f"dc{n}")) for n in (1, 2, 3)]
        first.create_domain()
        first.start()
        first.seed(users)
        first.create("/", soak_work.VISITORS[1:], "organizationalUnit")
        first.create("/", soak_work.GROUP[1:], "group", **{"Std-handle": [soak_work.OWNER]})
        _, ldap = first.account("soaker", "Std-writers")
        with RecordsClient(first.url, first.token) as client:
            for name, seconds in WINDOWS_S.items():
                client.set("/Configuration", name, seconds)
            # The history grows until its oldest events expire, and would look like a leak.
            client.set("/Configuration", "Std-historyRetention", 120)
            for node in others:
                ticket = client.invite(node.folder.name).ticket
                node.run("udd", "join", "--ticket", ticket, "--address", node.gip_address)
                node.start()
        yield Soak(nodes, ldap, users, seed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--round-seconds", type=float, default=15)
    parser.add_argument("--rate", type=float, default=80, help="operations a second")
    parser.add_argument("--users", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--folder", type=Path, help="keep the nodes' files here")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        soaking(options.folder or Path(scratch), options.users, options.seed) as soak,
    ):
        began_s = monotonic()
        while monotonic() - began_s < options.minutes * 60 or len(soak.samples) < 4:
            soak.round(options.round_seconds, options.rate)
            used = ", ".join(f"{k} {v:.1f}" for k, v in soak.samples[-1]._asdict().items())
            print(f"{monotonic() - began_s:5.0f} s: {used}", file=sys.stderr)
    print(f"{len(soak.samples)} rounds: no write lost, equal digests, no shredded text in any file")
    print(", ".join(f"{kind}: {count:,}" for kind, count in sorted(soak.counts.items())))
    print("\n| dc1, least of each quarter | 1 | 2 | 3 | 4 | |\n|---|--:|--:|--:|--:|---|")
    trends = soak_checks.trends(soak.samples)
    for name, quarters, flat in trends:
        figures = " | ".join(f"{figure:.1f}" for figure in quarters)
        print(f"| {name} | {figures} | {'flat' if flat else 'GROWS'} |")
    return 0 if all(trend.flat for trend in trends) else 1


if __name__ == "__main__":
    sys.exit(main())
