"""Runs checks on pushed input in child processes.

A thread would hold the GIL against directory requests, and could not be stopped when a schema
is built to take for ever.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, TypeVarTuple, cast

from ud_proto.records import RecordsError

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

# At least two, so that one costly schema does not hold up every push.
MAX_WORKERS = min(4, max(2, os.cpu_count() or 2))
_COMMAND = (sys.executable, "-P", "-c", "from ud_server.records.worker import main; main()")
_PIPE_BYTES = 1024 * 1024
_TOO_COSTLY = (-signal.SIGPROF, -signal.SIGSEGV, -signal.SIGABRT)  # time, stack, memory


class Checker:
    def __init__(self, cpu_seconds: float) -> None:
        self._cpu_seconds = cpu_seconds
        self._slots = threading.Semaphore(MAX_WORKERS)
        self._idle: list[subprocess.Popen[bytes]] = []
        self._started = False
        self._lock = threading.Lock()

    def run(self, check: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        """Block until a child has called ``check``, a module-level function."""
        with self._slots:
            worker = self._take()
            assert worker.stdin and worker.stdout
            try:
                pickle.dump((self._cpu_seconds, check, arguments), worker.stdin)
                worker.stdin.flush()
                outcome = pickle.load(worker.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                if _end(worker) in _TOO_COSTLY:
                    raise RecordsError(422, "The schema is too costly to check against") from None
                raise
            self._idle.append(worker)
        if isinstance(outcome, RecordsError):
            raise outcome
        return cast(Result, outcome)

    def close(self) -> None:
        while self._idle:
            _end(self._idle.pop())

    def _take(self) -> subprocess.Popen[bytes]:
        with self._lock:
            while self._idle:
                if (worker := self._idle.pop()).poll() is None:
                    return worker
                _end(worker)
            if not self._started:
                # A child takes as long to start as to check several batches, and a large batch
                # needs two. This one gets ready while the first opens the push.
                self._started = True
                self._idle.append(_start())
        return _start()


def _start() -> subprocess.Popen[bytes]:
    # Its own group keeps a terminal's Ctrl-C for the daemon, which then closes the pipe.
    return subprocess.Popen(
        _COMMAND,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        process_group=0,
        pipesize=_PIPE_BYTES,
    )


def _end(worker: subprocess.Popen[bytes]) -> int:
    with suppress(BrokenPipeError), worker:
        pass
    return worker.wait()
