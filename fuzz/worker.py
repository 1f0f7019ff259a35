"""One target under libFuzzer: ``python -m fuzz.worker TARGET FOLDER [libFuzzer options]``."""

import sys
from pathlib import Path

import atheris

from fuzz import catalogue


def main() -> None:
    name, folder, *options = sys.argv[1:]
    with atheris.instrument_imports(include=["ud_proto", "ud_server", "ud_client", "fuzz"]):
        target = catalogue.load(name)
        for index, data in enumerate(catalogue.inputs(name)):
            Path(folder, f"seed-{index}").write_bytes(data)
    atheris.Setup([sys.argv[0], folder, *options], target.check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
