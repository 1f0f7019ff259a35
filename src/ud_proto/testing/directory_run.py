"""A simulated run of every kind of write, under faults of the network, clocks and disks."""

from collections import Counter
from collections.abc import Callable
from itertools import combinations
from random import Random
from typing import Final

from ud_proto.clock import US_PER_SECOND
from ud_proto.replication.sender import MAX_CHUNK_BYTES
from ud_proto.testing import checks
from ud_proto.testing.disk import Disk
from ud_proto.testing.fleet import Fleet
from ud_proto.testing.history import History
from ud_proto.testing.link import Link
from ud_proto.testing.machine import Machine
from ud_proto.testing.workload import Operation, Workload

_DAY_S: Final = 86_400
_CLOCK_ERRORS_S: Final = (0, 0, 0, 1, -1, 3_600, -3_600, 400 * _DAY_S, -400 * _DAY_S)
_WAITS_S: Final = (3_600, *(days * _DAY_S for days in (8, 25, 31, 31, 50, 100, 210)))
# Longer than the worst clock error and the longest window together.
_BEYOND_EVERYTHING_S: Final = 700 * _DAY_S
_GC: Final = Operation("POST", "gc")


class DirectoryRun:
    default_steps = 200

    def __init__(self, seed: int, trace: Callable[[str], None]) -> None:
        self._random = random = Random(seed)
        self._trace = trace
        self._counts: Counter[str] = Counter()
        chunk_bytes = random.choice((1, 1, 600, 3_000, MAX_CHUNK_BYTES))
        self._fleet = fleet = self._assemble(seed, chunk_bytes)
        self._history = History(fleet)
        self._workload = Workload(random)
        self._images: list[tuple[Machine, Disk, int]] = []
        for machine in fleet.machines:
            self._history.watch(machine)
        sometimes = (0, 0, 1, 1, 3)
        self._events: dict[Callable[[Machine], None], float] = {
            self._write: 36,
            self._race: 4,
            self._exchange: random.choice((8, 20, 40)),
            self._sync_pair: random.choice((1, 4, 10)),
            self._connect: 6,
            self._cut: random.choice((2, 6)),
            self._collect: 4,
            self._repeat_message: random.choice(sometimes),
            self._set_clock: random.choice(sometimes),
            self._wait: random.choice((0, 1, 2, 5)),
            self._crash: random.choice(sometimes),
            self._compact: random.choice(sometimes),
            self._take_image: 1,
            self._revert: random.choice((0, 0, 0.5, 1.5)),
            self._rejoin_if_refused: random.choice(sometimes),
            self._release: 0.3,
            self._read_digest: 2,
        }

    def _assemble(self, seed: int, chunk_bytes: int) -> Fleet:
        fleet, random = Fleet(seed), self._random
        for _ in range(random.choice((1, 1, 2, 2, 2, 3, 3, 4, 5, 6))):
            # Some join only during the run, through every fault that it has.
            (fleet.join if random.random() < 0.8 else fleet.add)()
        for machine in fleet.machines:
            machine.max_chunk_bytes = chunk_bytes
            machine.restart()
        return fleet

    def play(self, steps: int) -> Counter[str]:
        fleet, history, random = self._fleet, self._history, self._random
        self._populate()
        fleet.sync(*[machine for machine in fleet.machines if machine.store.state.joined])
        for event in random.choices(list(self._events), list(self._events.values()), k=steps):
            fleet.wait(random.choice((0, 0.001)))
            machine = random.choice(fleet.machines)
            if machine.running:
                event(machine)
            elif random.random() < 0.3:
                self._note(machine, "boot")
                machine.boot()
        self._heal()
        self._check_healed()
        self._counts.update(entry.kind for _, entry in history.journal)
        return self._counts + Counter(writes=len(history.writes), aged=len(history.erasures))

    def _populate(self) -> None:
        for _ in range(10):
            self._write(self._fleet.founder)

    def _check_healed(self) -> None:
        fleet, history, random = self._fleet, self._history, self._random
        history.watch(rebuilt := fleet.join(random.choice(fleet.machines)))
        fleet.connect(rebuilt, fleet.founder)
        checks.check_converged(fleet.machines, tombstones=False)
        checks.check_accounted(history, fleet.machines)
        for machine in fleet.machines:
            checks.check_recoverable(machine)
            checks.check_shredded(history, machine)
        self._age_equally()
        checks.check_converged(fleet.machines, tombstones=True)
        checks.check_nothing_lingers(history, fleet.founder.store)
        checks.check_ageing(history)
        checks.check_journals(history)

    def _note(self, machine: Machine, event: str, detail: object = "") -> None:
        self._counts[event] += 1
        self._trace(f"{self._fleet.time.elapsed_us:>16} {machine} {event} {detail}")

    def _request(self, machine: Machine, operation: Operation) -> int:
        """Returns the status of the response."""
        with self._history.recording(machine, collecting=operation is _GC):
            response = machine.send(*operation, headers={"prefer": "return=minimal"})
        outcome = "request" if response.status < 400 else "refusal"
        self._note(machine, outcome, f"{tuple(operation)!s:.500} {response.body[:120]!r}")
        return response.status

    def _make_request(self, machine: Machine) -> None:
        self._request(machine, self._workload.next_operation(machine.store))

    def _write(self, machine: Machine) -> None:
        self._make_request(machine)
        if self._random.random() < 0.7:
            machine.fsync()

    def _race(self, machine: Machine) -> None:
        """Two nodes change one object in the same microsecond."""
        rival = self._random.choice(self._fleet.machines)
        if rival.running and (operations := self._workload.rival_edits(machine.store)):
            self._fleet.wait(0.001)
            for writer, operation in zip((machine, rival), operations, strict=True):
                self._request(writer, operation)

    def _collect(self, machine: Machine) -> None:
        self._request(machine, _GC)

    def _read_digest(self, machine: Machine) -> None:
        """From then on the node keeps it up as it goes."""
        machine.send("GET", "digest")

    def _release(self, machine: Machine) -> None:
        if machine.store.state.quarantine:
            self._request(machine, Operation("POST", "quarantine/release"))

    def _link_of(self, machine: Machine) -> Link | None:
        links = [link for link in self._fleet.links if machine in link.ends]
        return self._random.choice(links) if links else None

    def _connect(self, machine: Machine) -> None:
        linked = {
            other for link in self._fleet.links if machine in link.ends for other in link.ends
        }
        others = [m for m in self._fleet.machines if m.running and m not in {machine, *linked}]
        if others:
            self._note(machine, "connect", other := self._random.choice(others))
            self._fleet.connect(machine, other)

    def _cut(self, machine: Machine) -> None:
        if link := self._link_of(machine):
            self._note(machine, "cut", link.opposite(machine).machine)
            self._fleet.cut(link)

    def _exchange(self, machine: Machine) -> None:
        """A little traffic, in which building, syncing and delivering are separate events."""
        if link := self._link_of(machine):
            self._note(machine, "exchange", link.opposite(machine).machine)
            for _ in range(self._random.choice((2, 6, 20))):
                sender = self._random.choice(list(link.ends))
                if self._random.random() < 0.8:
                    link.ends[sender].poll()
                if self._random.random() < 0.6:
                    sender.fsync()
                if self._random.random() < 0.8:
                    link.deliver(sender)

    def _sync_pair(self, machine: Machine) -> None:
        self._connect(machine)
        if link := self._link_of(machine):
            self._note(machine, "sync", link.opposite(machine).machine)
            self._fleet.settle([link])

    def _repeat_message(self, machine: Machine) -> None:
        if (link := self._link_of(machine)) and (sent := link.ends[machine].sent):
            self._note(machine, "repeat")
            link.inject(machine, self._random.choice(sent))

    def _set_clock(self, machine: Machine) -> None:
        self._note(machine, "clock", seconds := self._random.choice(_CLOCK_ERRORS_S))
        machine.clock_error_us = seconds * US_PER_SECOND

    def _wait(self, machine: Machine) -> None:
        self._note(machine, "wait", seconds := self._random.choice(_WAITS_S))
        self._fleet.wait(seconds)
        for other in self._fleet.machines:
            if other.running and self._random.random() < 0.5:
                self._collect(other)

    def _crash(self, machine: Machine) -> None:
        """At the worst moment: with a write not yet synced, and its peers asking for more."""
        self._make_request(machine)
        for link in self._fleet.links:
            if machine in link.ends:
                link.ends[machine].poll()
                while link.deliver(machine):
                    pass
        self._note(machine, "crash")
        self._fleet.isolate(machine)
        machine.crash(written=self._random.choice((0, 1, self._random.random())))

    def _compact(self, machine: Machine) -> None:
        self._note(machine, "compact")
        checks.check_shredded(self._history, machine)
        machine.compact()

    def _take_image(self, machine: Machine) -> None:
        machine.fsync()
        self._images.append((machine, machine.disk, self._fleet.time.elapsed_us))

    def _revert(self, machine: Machine) -> None:
        if images := [image for image in self._images if image[0] is machine]:
            _, disk, taken_us = self._random.choice(images)
            self._note(machine, "revert", taken_us)
            self._fleet.isolate(machine)
            machine.stop()
            machine.disk = disk
            self._history.note_revert(machine, machine.store, taken_us)

    def _rejoin_if_refused(self, machine: Machine) -> None:
        link = self._link_of(machine)
        refusal = link.ends[machine].session.refusal if link else None
        if link and refusal and refusal.code == "must-rejoin":
            self._rejoin(machine, link.opposite(machine).machine)

    def _rejoin(self, machine: Machine, source: Machine) -> None:
        if source.store.state.joined:
            self._note(machine, "rejoin", source)
            old = machine.store
            unsent = self._fleet.rejoin(machine, source)
            self._history.note_rejoin(old, machine.store, unsent)

    def _reset_machines(self) -> None:
        self._trace("healing")
        for machine in self._fleet.machines:
            self._fleet.isolate(machine)
            machine.clock_error_us = 0
            if not machine.running:
                machine.boot()

    def _heal(self) -> None:
        fleet = self._fleet
        self._reset_machines()
        # Where two nodes have each purged what the other missed, an operator has to choose.
        links = fleet.sync()
        ends = [end for link in links for end in link.ends.values()]
        stale = {e.machine for e in ends if (r := e.session.refusal) and r.code == "must-rejoin"}
        joined = [machine for machine in fleet.machines if machine.store.state.joined]
        anchor = self._random.choice([m for m in joined if m not in stale] or joined)
        for link in links:
            if anchor in link.ends and link.ends[anchor].session.refusal:
                self._rejoin(link.opposite(anchor).machine, anchor)
        for pair in combinations(fleet.machines, 2):
            fleet.connect(*pair)
        fleet.settle()
        for machine in fleet.machines:
            for guid in list(machine.store.state.set_aside):
                self._request(machine, Operation("POST", f"objects/{guid}/shred"))
            fleet.settle()
        self._check_flowing()

    def _check_flowing(self) -> None:
        for link in self._fleet.links:
            for machine, end in link.ends.items():
                if stuck := end.session.refusal or machine.store.state.quarantine:
                    raise checks.Violation("healing", f"{machine} is stuck: {stuck}")

    def _age_equally(self) -> None:
        """Twice, since a purge leaves absences in the objects that referred to it."""
        self._fleet.settle()
        for _ in range(2):
            self._fleet.wait(_BEYOND_EVERYTHING_S)
            for machine in self._fleet.machines:
                self._collect(machine)
            self._fleet.settle()
