"""A server process on loopback."""

import os
import re
import socket
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from time import clock_gettime, perf_counter, sleep
from typing import Self


def free_port(kind: int = socket.SOCK_STREAM) -> int:
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
        return port


def wait_until(
    condition: Callable[[], object], pause_s: float = 0.001, limit_s: float = 900
) -> None:
    deadline = perf_counter() + limit_s
    while not condition():
        if perf_counter() > deadline:
            raise TimeoutError(f"still waiting after {limit_s} s")
        sleep(pause_s)


def _cpu_ticks(pid: int) -> list[int]:
    """In user mode and in the kernel, and then the same for its children that have ended."""
    return [*map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15])]


class Server:
    """Leaving the ``with`` block stops it. Its output goes to ``folder/output``."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        self.process: subprocess.Popen[bytes] | None = None

    def command(self) -> Sequence[str]:
        raise NotImplementedError

    def probe(self) -> None:
        """Get one answer, or raise ConnectionError."""
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def start(self) -> float:
        """Returns the seconds until the first answer."""
        began = perf_counter()
        with (self.folder / "output").open("ab") as output:
            self.process = subprocess.Popen(self.command(), stdout=output, stderr=output)
        wait_until(self._answers)
        return perf_counter() - began

    def stop(self, kill: bool = False) -> None:
        if self.process:
            self.process.kill() if kill else self.process.terminate()
            self.process.wait()
            self.process = None

    def cpu_s(self) -> float:
        """Of all its threads, in the kernel too."""
        assert self.process
        return clock_gettime(~self.process.pid << 3 | 2)  # Linux's clock_getcpuclockid

    def children_cpu_s(self) -> float:
        """Of the processes that it has started, whether or not they have ended."""
        assert self.process
        ticks = sum(_cpu_ticks(self.process.pid)[2:])
        with suppress(FileNotFoundError, ProcessLookupError):  # a thread or a child has just ended
            for listed in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
                ticks += sum(sum(_cpu_ticks(int(pid))) for pid in listed.read_text().split())
        return ticks / os.sysconf("SC_CLK_TCK")

    def resident_mb(self) -> float:
        assert self.process
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024

    def _answers(self) -> bool:
        if self.process is None or self.process.poll() is not None:
            raise RuntimeError(f"the server stopped: {(self.folder / 'output').read_text()}")
        try:
            self.probe()
        except ConnectionError:
            return False
        return True
