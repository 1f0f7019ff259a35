"""``--event-log``: this node's sign-ins and audit entries, appended to a file as JSON lines.

The history file remembers how far the log has got. So a line can come twice, but none is skipped.
"""

import logging
import os
import stat
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Final

import anyio
from anyio import to_thread

from ud_proto.api.history.event_lines import event_lines
from ud_proto.directory.node import Node
from ud_server.errors import StartupError
from ud_server.history.writing import WritableArchive
from ud_server.storage.history_keeper import HistoryKeeper

logger = logging.getLogger(__name__)

STANDARD_OUTPUT: Final = Path("-")
_INTERVAL_S: Final = 1.0
_EVENTS_PER_SLICE: Final = 100  # about 10 ms of rendering
# Remembering the place is a commit, which a long backlog should not pay for at every slice.
_SLICES_PER_COMMIT: Final = 100
_STOPPING_PATIENCE_S: Final = 5.0


def check_event_log(path: Path) -> None:
    """Raises ``StartupError``."""
    try:
        _append(path, b"")
    except OSError as error:
        raise StartupError(f"--event-log cannot write {path}: {error.strerror}") from None


@asynccontextmanager
async def writing_event_log(node: Node, history: HistoryKeeper, path: Path) -> AsyncIterator[None]:
    """For the length of the block. What is left at its end is written if that is soon done."""
    log = _EventLog(node, history, path)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(log.run)
        yield
        log.finishing.set()
        tasks.cancel_scope.deadline = anyio.current_time() + _STOPPING_PATIENCE_S


class _EventLog:
    def __init__(self, node: Node, history: HistoryKeeper, path: Path) -> None:
        self.finishing = anyio.Event()
        self._node, self._history, self._path = node, history, path
        self._place: int | None = None
        self._has_failed = False
        self._thread = anyio.CapacityLimiter(1)

    async def run(self) -> None:
        is_last = False
        while not is_last:
            with anyio.move_on_after(_INTERVAL_S):
                await self.finishing.wait()
            try:
                if is_last := self.finishing.is_set():
                    await self._history.take_latest(stopping=True)
                while await self._write_some():
                    pass
            except OSError as error:
                if not self._has_failed:
                    logger.error("the event log is not being written, and will catch up: %s", error)
                self._has_failed = True

    async def _write_some(self) -> bool:
        """Returns whether there may be more."""
        history, node, has_written = self._history, self._node, False
        if self._place is None:
            self._place = await history.ask(WritableArchive.event_log_place)
        for _ in range(_SLICES_PER_COMMIT):
            before = self._place
            question = WritableArchive.events_of, node.machine_id, before, _EVENTS_PER_SLICE
            events, place = await history.ask(*question)
            if lines := event_lines(node.store, events):
                await self._append(lines)
                has_written = True
            self._place = place
            if place == before:
                break
        if has_written:
            await self._append(b"", sync=True)
            await history.change(WritableArchive.set_event_log_place, self._place)
        return self._place != before

    async def _append(self, lines: bytes, sync: bool = False) -> None:
        # A reader of standard output that has stopped reading must not keep the daemon running.
        await to_thread.run_sync(
            _append, self._path, lines, sync, abandon_on_cancel=True, limiter=self._thread
        )
        self._has_failed = False


def _append(path: Path, lines: bytes, sync: bool = False) -> None:
    """The file is opened each time, so it can be rotated by renaming it."""
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT
    descriptor = os.dup(1) if path == STANDARD_OUTPUT else os.open(path, flags, 0o600)
    with open(descriptor, "wb") as file:
        status = os.fstat(descriptor)
        is_own_file = path != STANDARD_OUTPUT and stat.S_ISREG(status.st_mode)
        if is_own_file and status.st_size and os.pread(descriptor, 1, status.st_size - 1) != b"\n":
            file.write(b"\n")  # a crash or a full disk cut the last line short
        file.write(lines)
        if sync and is_own_file:
            os.fsync(descriptor)
