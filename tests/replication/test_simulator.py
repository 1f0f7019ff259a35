from collections import Counter
from contextlib import nullcontext

import pytest

from tests.replication.planted import FAULTS
from ud_proto.directory import collection
from ud_proto.history import recording
from ud_proto.history.erasure import withheld
from ud_proto.merge import skeletal
from ud_proto.replication import intake
from ud_proto.replication.discards import Discards
from ud_proto.store import store
from ud_proto.testing.access_run import MemoryRevertRun
from ud_proto.testing.access_workload import AccessWorkload
from ud_proto.testing.checks import Violation
from ud_proto.testing.directory_run import DirectoryRun
from ud_proto.testing.simulator import KINDS, SimulationFailed, simulate


def test_a_quick_set_of_seeds_passes_and_meets_every_fault():
    events = sum((simulate(seed, kind="directory") for seed in range(30)), Counter())
    faults = {"cut", "repeat", "clock", "wait", "crash", "compact", "revert", "rejoin", "aged"}
    findings = {"write-discarded", "edit-of-deleted", "name-conflict", "orphaned", "rollback"}
    assert faults | findings <= events.keys()


def test_a_rotation_ends_though_a_crossed_dial_proved_the_old_key_last():
    simulate(7050, kind="membership")


@pytest.mark.parametrize(("seed", "kind"), [(3011, "access"), (3148, "directory")])
def test_a_witness_that_was_forgotten_or_set_aside_shows_no_fork(seed, kind):
    simulate(seed, kind=kind)


def test_a_revocation_that_its_writer_undid_is_told_of_by_the_alarm_for_that_write():
    simulate(9234, kind="clone")


def test_seeds_take_every_kind_in_turn_and_meet_its_faults():
    events = sum((simulate(seed) for seed in range(40)), Counter())
    access = {"contests", "repeated revocation", "own password", "revocation-discarded"}
    others = {"memory revert", "cloned-node", "large message", "retire", "rotate", "cut off"}
    assert access | others | {f"{kind} runs" for kind in KINDS} <= events.keys()


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_replays_exactly(kind):
    first, second = [], []
    simulate(7, trace=first.append, kind=kind)
    simulate(7, trace=second.append, kind=kind)
    assert len(first) > 10
    assert first == second


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_caught(name, monkeypatch):
    plant, checks, kind, first_seed = FAULTS[name]
    plant(monkeypatch)
    with pytest.raises(SimulationFailed, match=r"ud simulate --seed \d+") as caught:
        for seed in range(first_seed, 1000):
            simulate(seed, kind=kind)
    assert isinstance(caught.value.__cause__, Violation)
    assert caught.value.__cause__.check in checks


def test_hardening_that_erases_revocations_is_caught(monkeypatch):
    """Too few seeds meet it for ``FAULTS``. This one does, if it edits no second factor."""
    every = AccessWorkload._all_makers
    monkeypatch.setattr(
        AccessWorkload,
        "_all_makers",
        lambda self: [maker for maker in every(self) if maker != self._edit_second_factors],
    )
    simulate(4223)
    for module in store, collection, intake:
        monkeypatch.setattr(module, "hardened", lambda _, atom: skeletal(atom))
    with pytest.raises(SimulationFailed, match="law: "):
        simulate(4223)


@pytest.mark.parametrize("keeps_keys", [True, False])
def test_the_history_alone_reports_lost_second_factors_by_their_keys(keeps_keys, monkeypatch):
    """As if every node that merged two writes had been destroyed with its report."""
    monkeypatch.setattr(AccessWorkload, "_all_makers", lambda self: [self._edit_second_factors] * 3)
    monkeypatch.setattr(intake, "Discards", MuteDiscards)
    monkeypatch.setattr(MemoryRevertRun, "_sync_pair", DirectoryRun._sync_pair)  # checks no alarm
    if not keeps_keys:
        monkeypatch.setattr(recording, "withheld", lambda edit, key: withheld(edit))
    with nullcontext() if keeps_keys else pytest.raises(SimulationFailed, match="lost write"):
        events = sum((simulate(seed, kind="memory") for seed in range(6)), Counter())
        assert events["lost Std-passkey in history"] and events["lost Std-recoveryCode in history"]


class MuteDiscards(Discards):
    def _conflict(self, *arguments):
        pass
