"""Simulated runs in which access is given and taken away, with the law as a check."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations

import orjson

from ud_proto.auth.account_values import write_value
from ud_proto.auth.passwords import write_password
from ud_proto.clock import US_PER_SECOND
from ud_proto.errors import DirectoryError
from ud_proto.history.events import Event, Noted
from ud_proto.history.recording import Omissions, record
from ud_proto.history.rivals import RivalRules, unreported
from ud_proto.merge import Atom, Slot
from ud_proto.replication.late_reports import journal_lost
from ud_proto.replication.rollback import recover_from_fork
from ud_proto.replication.wording import attribute_label
from ud_proto.store.effects import Frame
from ud_proto.store.entry import Entry
from ud_proto.testing import checks
from ud_proto.testing.access_workload import CAST, AccessWorkload, OwnPassword, Request, SecretEdit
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
            case SecretEdit():
                self._edit_secret(machine, request)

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
                machine.node.transaction(machine.now, action="set-password") as tx,
            ):
                tx.frame.actor = entry.id
                write_password(tx, entry, change.hashed)

    def _edit_secret(self, machine: Machine, edit: SecretEdit) -> None:
        if (entry := machine.store.alive(edit.guid)) is not None:
            self._note(machine, edit.attribute, edit)
            slot = machine.store.ids[edit.attribute], edit.key
            with (
                self._noting_acts(machine, [slot] if edit.value is None else ()),
                self._history.recording(machine),
                suppress(DirectoryError),
                machine.node.transaction(machine.now, action="edit-secret") as tx,
            ):
                write_value(tx, entry, edit.attribute, edit.value, edit.key)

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
        self._frames_at: list[int] = []  # how many there were at the snapshot, and at the revert
        self._lost: set[WriteId] = set()

    def _freeze_or_thaw(self, machine: Machine) -> None:
        if self._thawed or not machine.store.state.joined:
            return
        if self._frozen is None:
            self._note(machine, "freeze")
            self._frozen = machine, machine.freeze(), self._fleet.time.elapsed_us
            self._frames_at.append(len(self._history.frames))
            return
        machine, frozen, frozen_us = self._frozen
        self._note(machine, "memory revert")
        self._thawed, before = machine, machine.store
        for each in self._fleet.machines:
            if each.running:
                each.fsync()
        self._fleet.isolate(machine)
        machine.thaw(frozen)
        self._frames_at.append(len(self._history.frames))
        self._history.note_revert(machine, before, frozen_us)
        self._history.forked = machine.store.state.invocation_id
        self._law.forks[machine.store.state.invocation_id] = machine.store.state.usn
        self._lost = set(self._history.writes)
        for each in self._fleet.machines:
            self._lost -= writes_held(each.store if each.running else each.disk.recover()[0]).keys()
        if self._random.random() < 0.5:
            self._write_into_dead_links(machine)

    def _write_into_dead_links(self, machine: Machine) -> None:
        """The links that were open in the snapshot take what is sent, until they time out."""
        for _ in range(self._random.choice((2, 10, 30))):
            self._write(machine)
        told = machine.node.heads_told
        told.update(dict.fromkeys(told, machine.store.state.usn))

    def _heal(self) -> None:
        """Until a fork is found, its branches pass for one. The history finds what that hid."""
        super()._heal()
        judge, history = self._fleet.founder, self._history
        events = self._events_of(history.frames)
        if history.forked and self._has_two_streams(history.forked):
            recover_from_fork(judge.node, history.forked, "an audit log", judge.now)
            self._fleet.settle()
            self._check_flowing()
            events = self._events_of(history.frames)
        notes = sorted((e for e in events if type(e) is Noted), key=lambda note: note.alarm)
        by_topic = {note.topic: note for note in notes}
        found = unreported(events, RivalRules.of(judge.store), by_topic.get)
        with judge.node.bookkeeping(judge.now) as tx:
            journal_lost(tx, found or ())
        judge.fsync()
        for lost in found or ():
            self._counts[
                f"lost {attribute_label(judge.store, lost.loser.attribute)} in history"
            ] += 1

    def _events_of(self, frames: list[Frame]) -> list[Event]:
        return record(frames, Omissions.of(self._fleet.founder.store)).events

    def _has_two_streams(self, invocation: str) -> bool:
        """Daemons find that out as they copy the history, which these machines do not keep."""
        frames, (frozen, thawed) = self._history.frames, self._frames_at
        branches = map(self._events_of, (frames[frozen:thawed], frames[thawed:]))
        return all(any(event.origin == invocation for event in events) for events in branches)

    def _survivors(self) -> set[WriteId]:
        return self._history.writes.keys() - self._lost

    def _crash(self, machine: Machine) -> None:
        if self._thawed or not (self._frozen and self._frozen[0] is machine):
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
            # Peers can get from the copy what the original has not sent, as after a revert.
            self._history.forked = machine.store.state.invocation_id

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
