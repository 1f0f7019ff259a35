"""Where jobs on the history file run: small ones in the caller's thread, large ones in a child.

A thread that takes in thousands of events would hold the GIL against the event loop. A child does
not, but it takes memory and time to start, so it lives only while there is such work.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any, Final, TypeVar

from msgspec import DecodeError

from ud_proto.history.copying import BadMessage
from ud_proto.wal import Damaged
from ud_server.history.database import HistoryFailed, connect, translated_errors
from ud_server.history.writing import WritableArchive

T = TypeVar("T")

_CHILD_IDLE_S: Final = 5.0
_CHILD_NICENESS: Final = 5
# A batch is many small objects and no cycles.
_CHILD_COLLECTS_AFTER_OBJECTS: Final = 1_000_000


class Worker:
    """Every method blocks, and they are called one at a time. Jobs raise ``HistoryFailed``."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._archive: WritableArchive | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._child_used_s = 0.0

    @property
    def has_idle_child(self) -> bool:
        return self._child is not None and monotonic() - self._child_used_s > _CHILD_IDLE_S

    def run(self, job: Callable[..., T], *arguments: Any, large: bool = False) -> T:
        """``job`` is given the archive and then the arguments."""
        if large and self.path is not None:
            result: T = self._run_in_child(job, arguments)
            return result
        try:
            with translated_errors():
                self._archive = self._archive or WritableArchive(connect(self.path))
                return job(self._archive, *arguments)
        except DecodeError as error:
            raise HistoryFailed(f"an event cannot be read: {error}") from None
        except Damaged as damage:
            raise HistoryFailed(f"the log that feeds it is damaged {damage}") from None

    def end_child(self) -> None:
        if (child := self._child) is not None:
            self._child = None
            with suppress(BrokenPipeError):
                child.communicate()

    def close(self) -> None:
        self.end_child()
        if self._archive is not None:
            self._archive.db.close()
            self._archive = None

    def _run_in_child(self, *request: Any) -> Any:
        # In a process group of its own, a Ctrl-C that stops the daemon lets the job finish.
        child = self._child = self._child or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(self.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
        )
        assert child.stdin is not None and child.stdout is not None
        try:
            pickle.dump(request, child.stdin)
            child.stdin.flush()
            result = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.end_child()
            raise HistoryFailed(f"its worker ended with status {child.returncode}") from None
        self._child_used_s = monotonic()
        if isinstance(result, Exception):
            raise result
        return result


def _child_main(path: str) -> None:
    """It ends with its input, so it outlives a killed daemon by one job at most."""
    os.nice(_CHILD_NICENESS)
    gc.set_threshold(_CHILD_COLLECTS_AFTER_OBJECTS)
    worker = Worker(Path(path))
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            job, arguments = pickle.load(sys.stdin.buffer)
            try:
                result = worker.run(job, *arguments)
            except (OSError, BadMessage) as error:
                result = error
            pickle.dump(result, sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _child_main(*sys.argv[1:])
