"""The simulator's fleet and faults, with a history in SQLite beside each node."""

from collections import Counter
from functools import partial
from random import Random

from tests.history.harness import InlineHistory
from ud_proto.history import scopes
from ud_proto.history.archive import END_OF_TIME_US, Selection, read_all
from ud_proto.history.events import Written, encode_event
from ud_proto.history.past import Past
from ud_proto.history.recording import Omissions, record
from ud_proto.history.rivals import RivalRules, passed_over
from ud_proto.merge import LATCH
from ud_proto.steps import finish
from ud_proto.store.entry import Stage
from ud_proto.testing.directory_run import DirectoryRun
from ud_proto.testing.history import writes_held
from ud_proto.wal import read_frames


class RunWithHistory(DirectoryRun):
    """A node's file is fed late, must be fed before its log goes, and reverts with its disk."""

    def __init__(self, seed):
        super().__init__(seed, lambda line: None)
        self.histories, self.images, self.moments = {}, {}, []
        self._chance = Random(seed)
        self._events |= {self._feed: 4, self._copy: 12, self._sync_and_remember: 4}
        if seed % 4 == 0:
            self._events |= {self._take_image: 4, self._revert: 3}
        for machine in self._fleet.machines:
            self._adopt(machine)

    def _adopt(self, machine):
        self.histories[machine] = InlineHistory(partial(self._feed, machine))
        compact = machine.compact
        machine.compact = lambda: (machine.fsync(), self._feed(machine), compact())

    def _feed(self, machine):
        disk = machine.disk.recover()[1] if not machine.running else machine.disk
        frames = (frame for _, frame in read_frames(disk.log, disk.generation))
        self.histories[machine].archive.take_recording(record(frames, Omissions.of(machine.store)))

    def _copy(self, machine):
        if (link := self._link_of(machine)) is not None:
            self.histories[machine].copy_from(self.histories[link.opposite(machine).machine])

    def _take_image(self, machine):
        super()._take_image(machine)
        self.images[machine, machine.disk] = self.histories[machine].archive.db.serialize()

    def _revert(self, machine):
        # What never left a disk that is thrown away is gone, so this lets it leave first.
        machine.fsync()
        keeper = self._chance.choice([m for m in self._fleet.machines if m is not machine])
        self.histories[keeper].copy_from(self.histories[machine])
        super()._revert(machine)
        if not machine.running:
            self.histories[machine].archive.db.deserialize(self.images[machine, machine.disk])

    def _rejoin(self, machine, source):
        machine.fsync()
        self._feed(machine)
        super()._rejoin(machine, source)

    def _sync_and_remember(self, machine):
        fleet = self._fleet
        if all(m.running and m.store.state.joined for m in fleet.machines):
            for other in fleet.machines:
                fleet.isolate(other)
            fleet.sync()
            fleet.wait(0.01)
            states = [live_atoms(m.store) for m in fleet.machines]
            if all(state == states[0] for state in states):
                at_us = machine.now.wall_us - machine.clock_error_us
                self.moments.append((at_us, fleet.time.elapsed_us, states[0]))
            fleet.wait(0.01)

    def _age_equally(self):
        """The simulator has healed the fleet, and has not yet aged every tombstone away."""
        self._adopt(self._fleet.machines[-1])
        self.check()
        super()._age_equally()
        self.check()

    def check(self):
        machines, first = self._fleet.machines, self._fleet.machines[0]
        for machine in machines:
            machine.fsync()
        for one, other in [(first, m) for m in machines[1:]] + [(m, first) for m in machines[1:]]:
            self.histories[one].copy_from(self.histories[other])
        events = [finish(read_all(self.histories[m], Selection())) for m in machines]
        encoded = [sorted(map(encode_event, some)) for some in events]
        assert all(some == encoded[0] for some in encoded), "the histories differ"
        self.check_writes(events[0])
        for machine in machines:
            self.check_lost(self.histories[machine].archive)
            self.check_shredded(machine)
        self.check_derived(first, events[0])
        self.check_past(self._chance.choice(machines))

    def check_writes(self, events):
        told = {(e.object, x.new.stamp) for e in events if type(e) is Written for x in e.edits}
        assert {(write.guid, write.stamp) for write in self._history.writes} <= told

    def check_lost(self, archive):
        notes, _ = archive.journal((END_OF_TIME_US, 0), END_OF_TIME_US)
        listed = {(note.lost.object, note.lost.loser.written) for note in notes if note.lost}
        erased = {*archive.hardened_since(0)}
        for _, entry in self._history.journal:
            if entry.lost and erased.isdisjoint(entry.objects):
                assert (entry.lost.object, entry.lost.loser.written) in listed
                self._counts["lost writes checked"] += 1

    def check_derived(self, machine, events):
        """With none of the merges' reports, the streams alone give the writes that were lost."""
        losses = passed_over(events, RivalRules.of(machine.store))
        found = {(one.object, one.loser.slot, one.loser.stamp) for one in losses}
        writes, held = self._history.writes, writes_held(machine.store)
        replaced = {write.replaced for write in writes.values()}
        assert found.isdisjoint(replaced)
        erased = {*self.histories[machine].archive.hardened_since(0)}
        for _, entry in self._history.journal:
            if not (lost := entry.lost) or lost.crossed_deletion:
                continue
            write = lost.object, lost.loser.slot, lost.loser.stamp
            is_plain = write in writes and write not in replaced and write not in held
            if is_plain and erased.isdisjoint(entry.objects) and not machine.store.state.floors:
                assert write in found
                self._counts["derived losses checked"] += 1

    def check_shredded(self, machine):
        stored = self.histories[machine].archive.db.serialize()
        assert b"{SHA}" not in stored
        shredded = {write.guid for write in self._history.writes if write.slot[0] == LATCH}
        for written, write in self._history.writes.items():
            _, tilde, token = (write.atom.value or "").partition("~")
            if tilde and not shredded.isdisjoint((written.guid, written.slot[0])):
                assert f"~{token}".encode() not in stored
                self._counts["shredded values checked"] += 1

    def check_past(self, machine):
        history = self.histories[machine]
        erased = {*history.archive.hardened_since(0)}

        # These hold writes that were in force on one node only, until its disk was thrown away.
        undone = {write.guid for write in self._history.destroyed}
        undone |= {write["object"] for write in self._history.rejoin_files}

        def comparable(state, skipped):
            return {
                guid: {
                    slot: held
                    for slot, held in atoms.items()
                    if not any(e in str((slot, held)) for e in erased)
                }
                for guid, atoms in state.items()
                if guid not in erased and guid not in skipped
            }

        for at_us, true_us, state in self.moments:
            # A write is dated by its node's clock, so a wrong one can put it on the other side.
            misdated = {
                written.guid
                for written, write in self._history.writes.items()
                if (write.atom.at_us <= at_us) != (write.at_us < true_us)
            }
            skipped = undone | misdated
            past = finish(scopes.everything(Past(history, machine.store, at_us)))
            assert comparable(live_atoms(past), skipped) == comparable(state, skipped)
            self._counts["moments checked"] += 1
            self._counts["moments with wrong clocks checked"] += bool(misdated)
            self._counts["moments of reverted fleets checked"] += bool(self._history.reverted)


def live_atoms(store):
    secret = Omissions.of(store).secret
    return {
        guid: {
            a.slot: (a.value, a.meta)
            for a in entry.atoms()
            if a.value is not None and a.attribute not in secret
        }
        for guid, entry in store.entries.items()
        if entry.stage is Stage.ALIVE
    }


def test_every_node_ends_with_the_same_true_history():
    counts = sum((RunWithHistory(seed).play(120) for seed in range(14)), Counter())
    checked = "moments", "lost writes", "derived losses", "shredded values"
    checked += "moments with wrong clocks", "moments of reverted fleets"
    assert all(counts[f"{what} checked"] for what in checked), counts
    assert counts["crash"] and counts["revert"] and counts["rejoin"] and counts["compact"]
