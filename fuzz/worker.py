"""One target under libFuzzer: ``python -m fuzz.worker TARGET FOLDER [libFuzzer options]``."""

import sys
from functools import partial
from pathlib import Path
from random import Random
from types import ModuleType

import atheris

from fuzz import catalogue

# Of the mutations of a target that has its own, these ignore the structure, to test the framing.
_FRAMING_SHARE = 0.1
_GROWTH_BYTES = 64


def main() -> None:
    name, folder, *options = sys.argv[1:]
    with atheris.instrument_imports(include=["ud_proto", "ud_server", "ud_client", "fuzz"]):
        target = catalogue.load(name)
        for index, data in enumerate(catalogue.inputs(name)):
            Path(folder, f"seed-{index}").write_bytes(data)
    structured = {"custom_mutator": partial(_mutate, target)} if hasattr(target, "mutate") else {}
    atheris.Setup([sys.argv[0], folder, *options], target.check, **structured)
    atheris.Fuzz()


def _mutate(target: ModuleType, data: bytes, max_size: int, seed: int) -> bytes:
    def mutate_bytes(part: bytes) -> bytes:
        return bytes(atheris.Mutate(part, min(max_size, len(part) + _GROWTH_BYTES)))

    random = Random(seed)
    if random.random() < _FRAMING_SHARE:
        return mutate_bytes(data)
    mutated: bytes = target.mutate(data, random, mutate_bytes)
    return mutated[:max_size]


if __name__ == "__main__":
    main()
