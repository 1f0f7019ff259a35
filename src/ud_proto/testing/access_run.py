"""Simulated runs in which access is given and taken away, with the law as a check."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations

import orjson

from ud_proto.auth.passwords import write_password
from ud_proto.clock import US_PER_SECOND
from ud_proto.errors import DirectoryError
from ud_proto.merge import Atom, Slot
from ud_proto.store.entry import Entry
from ud_proto.testing import checks
from ud_proto.testing.access_workload import CAST, AccessWorkload, OwnPassword, Request
from ud_proto.testing.history import WriteId, writes_held
from ud_proto.testing.law import Law
from ud_proto.testing.machine import Frozen, Machine
from ud_proto.testing.short_run import ShortRun


class AccessRun(ShortRun):
    default_steps = 100

    def __init__(self, seed: int, trace: Callable[[str], None]) -> None:
        super().__init__(seed, trace)
        self._law = Law(self._history)
        self._events[self._race] = self._events[self._read_digest] = 0
        self._events[self._collect] = 1
        self._events[self._wait] *= self._random.choice((0, 1))
        self._events[self._sync_pair] += 4
        for costly in (self._compact, self._crash):
            self._events[costly] /= 2

    def play(self, steps: int) -> Counter[str]:
        return super().play(steps) + Counter(contests=self._law.contests)

    def _populate(self) -> None:
        founder, guids = self._fleet.founder, {}
        children = f"objects/{founder.store.state.domain_id}/children"
        for name, class_ in CAST.items():
            created = founder.send("POST", children, {"name": name, "class": class_})
            guids[name] = orjson.loads(created.body)["id"]
        self._requests = AccessWorkload(self._random, guids)
        if self._random.random() < 0.3:  # every node then lives with stamps from the future
            founder.clock_error_us = 365 * 86_400 * US_PER_SECOND
            for _ in range(6):
                self._make_request(founder)
            founder.clock_error_us = 0

    def _make_request(self, machine: Machine) -> None:
        self._fleet.wait(1)
        match request := self._requests.next_request(machine.store, machine.now.wall_us):
            case Request():
                self._send(machine, request)
            case OwnPassword():
                self._change_own_password(machine, request)

    def _send(self, machine: Machine, request: Request) -> None:
        entry = machine.store.entries[request.guid]
        before = {atom.slot: (atom.value, atom.meta) for atom in entry.atoms()}
        with self._noting_acts(machine, request.revokes) as written:
            status = self._request(machine, request.operation)
        self._check_recorded(machine, request, status, written)
        for slot, atom in written.items():
            if before.get(slot, (None, None)) == (atom.value, atom.meta):
                self._counts["repeated revocation"] += 1
                if slot not in request.revokes:
                    raise checks.Violation("needless write", f"{machine} wrote {atom} again")

    def _check_recorded(
        self, machine: Machine, request: Request, status: int, written: dict[Slot, Atom]
    ) -> None:
        is_writable = not machine.store.state.quarantine
        counts = status < 400 or (status == request.recorded_status and is_writable)
        if counts and (missing := set(request.revokes) - written.keys()):
            raise checks.Violation("unrecorded revocation", f"{machine} left out {missing}")

    def _change_own_password(self, machine: Machine, change: OwnPassword) -> None:
        if (entry := machine.store.alive(change.guid)) is not None:
            self._note(machine, "own password", change)
            with (
                self._noting_acts(machine, ()),
                self._history.recording(machine),
                suppress(DirectoryError),
                machine.node.transaction(machine.now) as tx,
            ):
                tx.frame.actor = entry.id
                write_password(tx, entry, change.hashed)

    @contextmanager
    def _noting_acts(self, machine: Machine, revokes: Sequence[Slot]) -> Iterator[dict[Slot, Atom]]:
        """Around one request. Afterwards the dictionary holds what it wrote."""
        store, position, heard = (
            machine.store,
            machine.node.log_position,
            machine.store.state.vector(),
        )
        changes: list[tuple[str, Atom, Atom | None]] = []

        def observe(entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
            before = {atom.slot: atom for atom in removed}
            changes.extend((entry.id, atom, before.get(atom.slot)) for atom in added)

        written: dict[Slot, Atom] = {}
        store.observers.append(observe)
        try:
            yield written
        finally:
            store.observers.remove(observe)
        for guid, atom, replaced in changes if machine.node.log_position > position else ():
            if not (replaced and replaced.stamp == atom.stamp):
                written[atom.slot] = atom
                self._law.note_write(
                    store,
                    heard,
                    WriteId(guid, atom.slot, atom.stamp),
                    atom,
                    replaced,
                    revokes=atom.slot in revokes,
                    at_us=self._fleet.time.elapsed_us,
                    clock_is_right=not machine.clock_error_us,
                )

    def _collect(self, machine: Machine) -> None:
        super()._collect(machine)
        machine.fsync()

    def _wait(self, machine: Machine) -> None:
        self._law.note_long_wait()
        super()._wait(machine)

    def _sync_pair(self, machine: Machine) -> None:
        self._connect(machine)
        if link := self._link_of(machine):
            other = link.opposite(machine).machine
            self._note(machine, "sync", other)
            self._fleet.settle([link])
            for each in machine, other:
                self._law.check_holdings(each, each.store)

    def _check_healed(self) -> None:
        super()._check_healed()
        founder = self._fleet.founder
        self._law.check_holdings(founder, founder.store, self._survivors())

    def _survivors(self) -> set[WriteId]:
        """Writes that must have reached every node, though no vector can vouch for them."""
        return set()

    def _keep_disks_and_months_out(self) -> None:
        """For runs that have one other kind of lost past, which these would blur."""
        for event in (self._revert, self._take_image, self._wait):
            self._events[event] = 0


class MemoryRevertRun(AccessRun):
    """One machine is put back to a snapshot of its memory, and runs on with no boot."""

    def __init__(self, seed: int, trace: Callable[[str], None]) -> None:
        super().__init__(seed, trace)
        self._keep_disks_and_months_out()
        self._events[self._freeze_or_thaw] = 8
        self._frozen: tuple[Machine, Frozen, int] | None = None
        self._thawed: Machine | None = None
        self._lost: set[WriteId] = set()

    def _freeze_or_thaw(self, machine: Machine) -> None:
        if self._thawed or not machine.store.state.joined:
            return
        if self._frozen is None:
            self._note(machine, "freeze")
            self._frozen = machine, machine.freeze(), self._fleet.time.elapsed_us
            return
        machine, frozen, frozen_us = self._frozen
        self._note(machine, "memory revert")
        self._thawed, before = machine, machine.store
        for each in self._fleet.machines:
            if each.running:
                each.fsync()
        self._fleet.isolate(machine)
        machine.thaw(frozen)
        self._history.note_revert(machine, before, frozen_us)
        self._history.may_fork = True
        self._law.forks[machine.store.state.invocation_id] = machine.store.state.usn
        self._lost = set(self._history.writes)
        for each in self._fleet.machines:
            self._lost -= writes_held(each.store if each.running else each.disk.recover()[0]).keys()

    def _check_healed(self) -> None:
        """Until a fork is found, a vector claims the writes of both its histories."""
        history = self._history
        history.unprovable = {
            written
            for written in history.replaced_before_fork_found
            if self._law.is_forked(history.writes[written].atom)
        }
        super()._check_healed()

    def _survivors(self) -> set[WriteId]:
        return self._history.writes.keys() - self._lost

    def _crash(self, machine: Machine) -> None:
        if not (self._frozen and self._frozen[0] is machine):
            super()._crash(machine)


class CloneRun(AccessRun):
    """One machine's folder is copied, and both go on running."""

    def __init__(self, seed: int, trace: Callable[[str], None]) -> None:
        super().__init__(seed, trace)
        self._keep_disks_and_months_out()
        self._events[self._clone] = 8
        self._twins: tuple[Machine, ...] = ()

    def _clone(self, machine: Machine) -> None:
        if not self._twins and machine.store.state.joined:
            self._note(machine, "clone")
            machine.fsync()
            self._history.watch(clone := self._fleet.start(machine.disk))
            self._twins = machine, clone
            self._history.reverted.update(self._twins)  # each lacks what peers have of the other
            self._history.may_fork = True

    def _heal(self) -> None:
        fleet = self._fleet
        self._reset_machines()
        for pair in combinations(fleet.machines, 2):
            if pair != self._twins:
                fleet.connect(*pair)
        fleet.settle()
        witness = next(machine for machine in fleet.machines if machine not in self._twins)
        for twin in self._twins * 2:  # a node knows them apart once they have taken turns
            fleet.isolate(twin)
            fleet.sync(witness, twin)
        self._check_flowing()
        if self._twins and not any(alarm.kind == "cloned-node" for alarm in witness.store.alarms):
            raise checks.Violation("unnoticed clone", f"{witness} has heard from {self._twins}")
