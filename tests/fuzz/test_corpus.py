"""Replays every fuzz target's seeds and kept faults, and a few fixed mutations of each."""

from random import Random

import pytest

from fuzz import catalogue


def mutations(data):
    random = Random(0)
    for _ in range(8 if data else 0):
        at = random.randrange(len(data))
        yield data[:at]
        yield data[:at] + random.randbytes(1) + data[at + 1 :]


@pytest.mark.parametrize("name", catalogue.target_names())
def test_target_survives_its_corpus(name):
    inputs = catalogue.inputs(name)
    assert inputs, "a target needs seeds"
    check = catalogue.load(name).check
    for data in [b"", *inputs, *(mutated for seed in inputs for mutated in mutations(seed))]:
        check(data)
