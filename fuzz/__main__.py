"""Fuzz each target in turn. An input that shows a fault is saved in fuzz/corpus/TARGET/."""

import argparse
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from fuzz import catalogue

# Past any of these, an input counts as a fault.
_BOUNDS = ("-timeout=10", "-rss_limit_mb=1024", "-malloc_limit_mb=256")


def fuzz(name: str, seconds: int) -> bool:
    with TemporaryDirectory() as grown, TemporaryDirectory() as faults:
        options = [f"-max_total_time={seconds}", f"-artifact_prefix={faults}/", "-max_len=16384"]
        command = [sys.executable, "-m", "fuzz.worker", name, grown, *options, *_BOUNDS]
        run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        lines = run.stdout.decode(errors="replace").splitlines()
        if run.returncode == 0:
            print(f"{name}: no fault. {lines[-1]}", flush=True)
            return True
        print(f"{name}: FAULT", flush=True)
        print(*(line for line in lines if not re.match(r"#\d|INFO:", line)), sep="\n")
        for fault in Path(faults).iterdir():
            print("saved as", catalogue.save_fault(name, fault.read_bytes()), flush=True)
        return False


def main() -> int:
    known = catalogue.target_names()
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of: {', '.join(known)}")
    parser.add_argument("--seconds", type=int, default=120, help="for each (default: 120)")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(known):
        parser.error(f"no such target: {', '.join(sorted(unknown))}")
    faulty = [name for name in arguments.targets or known if not fuzz(name, arguments.seconds)]
    return 1 if faulty else 0


if __name__ == "__main__":
    sys.exit(main())
