from collections import Counter

import pytest

from tests.replication.planted import FAULTS
from ud_proto.testing.checks import Violation
from ud_proto.testing.simulator import SimulationFailed, simulate


def test_a_quick_set_of_seeds_passes_and_meets_every_fault():
    events = sum((simulate(seed) for seed in range(40)), Counter())
    faults = {"cut", "repeat", "clock", "wait", "crash", "compact", "revert", "rejoin", "aged"}
    findings = {"write-discarded", "edit-of-deleted", "name-conflict", "orphaned", "rollback"}
    assert faults | findings <= events.keys()


def test_a_seed_replays_exactly():
    first, second = [], []
    simulate(7, trace=first.append)
    simulate(7, trace=second.append)
    assert len(first) > 100
    assert first == second


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_caught(name, monkeypatch):
    plant, checks = FAULTS[name]
    plant(monkeypatch)
    with pytest.raises(SimulationFailed, match=r"ud simulate --seed \d+") as caught:
        for seed in range(1000):
            simulate(seed)
    assert isinstance(caught.value.__cause__, Violation)
    assert caught.value.__cause__.check in checks
