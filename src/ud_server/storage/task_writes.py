"""Which tasks made a write that the disk then refused.

The log tells only those who are waiting at that moment. An application may do other things between
its write and its wait, and by then the disk may be taking writes again.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from ud_proto.errors import StorageFailed
from ud_server.storage.log import Log


class TaskWrites:
    def __init__(self, log: Log) -> None:
        self._log, self._tell_log = log, log.node.on_log
        # A failure undoes the end of the log, so a task's latest position speaks for its others.
        self._latest: WeakKeyDictionary[object, int] = WeakKeyDictionary()
        self._undone: list[range] = []
        log.node.on_log = self._note_frame
        log.node.on_reload.append(self._note_failure)

    async def durable(self) -> None:
        """Also raises ``StorageFailed`` for a write of this task since its last call."""
        try:
            await self._log.durable()
        finally:
            position = self._latest.pop(asyncio.current_task(), 0)
        if self._is_undone(position):
            raise StorageFailed("the disk refused an earlier write, which has been undone")

    @contextmanager
    def left_out(self) -> Iterator[None]:
        """For work that reports on its own writes."""
        task = asyncio.current_task()
        before = self._latest.get(task, 0)
        try:
            yield
        finally:
            self._latest[task] = before

    def _note_frame(self) -> None:
        self._tell_log()
        if (task := asyncio.current_task()) and not self._is_undone(self._latest.get(task, 0)):
            self._latest[task] = self._log.node.log_position

    def _note_failure(self) -> None:
        self._undone.append(range(self._log.durable_position + 1, self._log.node.log_position + 1))

    def _is_undone(self, position: int) -> bool:
        return any(position in undone for undone in self._undone)
