"""What really happened in a simulated run, kept apart from anything that the nodes believe."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from attrs import Factory, define

from ud_proto.merge import EXISTENCE, LATCH, Atom, Slot, Stamp, dominates
from ud_proto.store.births import as_change
from ud_proto.store.effects import Birth, Change, Frame, JournalEntry
from ud_proto.store.entry import Entry
from ud_proto.store.hardening import is_digested
from ud_proto.store.knobs import Windows, windows
from ud_proto.store.store import Store
from ud_proto.testing.fleet import Fleet
from ud_proto.testing.machine import Machine
from ud_proto.wal import log_header, read_frames
from ud_proto.wal.damage import Torn


class WriteId(NamedTuple):
    guid: str
    slot: Slot
    stamp: Stamp


def write_id(entry: Entry, atom: Atom) -> WriteId:
    return WriteId(entry.id, atom.slot, atom.stamp)


def writes_held(store: Store) -> dict[WriteId, Atom]:
    return {write_id(e, atom): atom for e in store.entries.values() for atom in e.atoms()}


class Write(NamedTuple):
    atom: Atom
    replaced: WriteId | None  # what its author held in that slot
    at_us: int  # the true time


class Erasure(NamedTuple):
    """Garbage collection took an atom from a node."""

    machine: Machine
    write: WriteId
    reasons: list[list[WriteId]]  # all the deletions in one of these lists must have aged
    purged: bool
    windows: Windows
    at_us: int


@define
class _Step:
    position: int
    writes: dict[WriteId, Write] = Factory(dict)
    erasures: list[Erasure] = Factory(list)


class History:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self.writes: dict[WriteId, Write] = {}  # every local write that reached a disk
        self.erasures: list[Erasure] = []
        self.journal: list[tuple[Machine, JournalEntry]] = []  # uncapped, and never erased
        self.rejoin_files: list[dict[str, Any]] = []
        self.rejoins = 0
        self.destroyed: set[WriteId] = set()  # a reverted disk had the only copy
        self.reverted: set[Machine] = set()
        self.forked: str | None = None  # the invocation whose memory was put back, or copied
        self.relayed: set[WriteId] = set()  # some node other than its author has held it
        self.frames: list[Frame] = []  # of every node, as they reached its disk
        self._pending: dict[Machine, deque[_Step]] = {}

    def watch(self, machine: Machine) -> None:
        self._pending[machine] = deque()
        machine.on_durable = lambda frames: self._note_durable(machine, frames)

    @contextmanager
    def recording(self, machine: Machine, collecting: bool = False) -> Iterator[None]:
        """Around one request. Each frame that it logs counts once it is on the disk."""
        node, store, at_us = machine.node, machine.store, self._fleet.time.elapsed_us
        origin, limits = store.state.invocation_id, windows(store)
        marks = {guid: _marks(entry) for guid, entry in store.dead.items()}
        steps: dict[int, _Step] = {}

        def observe(entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
            position = node.log_position + 1
            step = steps.setdefault(position, _Step(position))
            before = {atom.slot: atom for atom in removed}
            for atom in added:
                held = atom if is_digested(atom) else before.get(atom.slot)
                if atom.origin == origin and not (held and held.stamp == atom.stamp):
                    replaced = write_id(entry, held) if held else None
                    step.writes[write_id(entry, atom)] = Write(atom, replaced, at_us)
            if collecting and not any(write_id(entry, atom) in step.writes for atom in added):
                for atom in removed:
                    lost = write_id(entry, atom)
                    purged = atom.attribute in (EXISTENCE, LATCH)
                    reasons = [[lost]] if atom.value is None else []
                    reasons += [marks[entry.id]] if marks.get(entry.id) else []
                    step.erasures.append(Erasure(machine, lost, reasons, purged, limits, at_us))

        store.observers.append(observe)
        try:
            yield
        finally:
            store.observers.remove(observe)
        self._pending[machine] += [s for s in steps.values() if s.position <= node.log_position]

    def ancestry(self, written: WriteId | None) -> Iterator[WriteId]:
        """A write, the one that it replaced, and so on."""
        while written is not None:
            yield written
            written = self.writes[written].replaced if written in self.writes else None

    def note_revert(self, machine: Machine, before: Store, image_at_us: int) -> None:
        """Call with the machine stopped on its older disk."""
        self.reverted.add(machine)
        lost = set(writes_held(before))
        for other in self._fleet.machines:
            lost -= writes_held(other.disk.recover()[0]).keys()
        if self.reverted == {machine} and not self.rejoins:
            lost -= self.relayed  # a peer had these, and must account for them
        self.destroyed |= lost
        # What it purged since the image no longer binds the others.
        self.erasures = [
            e._replace(purged=False) if e.machine is machine and e.at_us >= image_at_us else e
            for e in self.erasures
        ]

    def note_rejoin(self, old: Store, fresh: Store, unsent: list[dict[str, Any]]) -> None:
        self.rejoin_files += unsent
        self.rejoins += 1
        if not dominates(fresh.state.vector(), old.state.purged):
            # The operator chose the side that missed those deletions, and they cannot be sent.
            self.erasures = [erasure._replace(purged=False) for erasure in self.erasures]

    def _note_durable(self, machine: Machine, frames: bytes) -> None:
        whole = 0
        try:
            for _, frame in read_frames(log_header(0) + frames, 0):
                whole += 1
                self.frames.append(frame)
                for effect in frame.effects:
                    if isinstance(effect, JournalEntry):
                        self.journal.append((machine, effect))
                    elif isinstance(effect, Change | Birth):
                        self._note_taken(machine, as_change(effect))
        except Torn:
            pass
        position = machine.durable_position + (0 if machine.running else whole)
        pending = self._pending[machine]
        while pending and pending[0].position <= position:
            step = pending.popleft()
            self.writes |= step.writes
            self.erasures += step.erasures
        if not machine.running:
            pending.clear()

    def _note_taken(self, machine: Machine, change: Change) -> None:
        own = {invocation.id for invocation in machine.store.state.lineage}
        for atom in change.atoms:
            taken = WriteId(change.id, atom.slot, atom.stamp)
            if atom.origin not in own and taken in self.writes:
                self.relayed.add(taken)


def _marks(entry: Entry) -> list[WriteId]:
    return [write_id(entry, a) for a in entry.packed_atoms() if a.attribute in (EXISTENCE, LATCH)]
