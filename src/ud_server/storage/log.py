"""Makes a node's frames durable. Writes that arrive during one fsync share the next.

When the disk refuses a write, memory is put back to what is durable, and local writes are refused.
What is pulled from peers meanwhile waits in memory, and is written once the disk has room.
"""

import asyncio
import logging
import os
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

import anyio

from ud_proto.directory.built_ins import install_at_boot
from ud_proto.directory.node import Node
from ud_proto.errors import StorageFailed
from ud_proto.wal import log_header
from ud_server.runtime.clock import now
from ud_server.storage.disk_thread import DiskThread, Work
from ud_server.storage.folder import TEMPORARY_SUFFIX, Folder, write_atomically
from ud_server.storage.generations import Extent, load, log_name
from ud_server.storage.log_file import LogFile
from ud_server.storage.mark_file import MarkFile

logger = logging.getLogger(__name__)

RETRY_S = 1.0
# A node that came back with room for one write would fail, and reload itself, at the next.
_ROOM_BYTES = 256 * 1024
_ROOM_FILE = "room" + TEMPORARY_SUFFIX


class Sealed(NamedTuple):
    """The last finished log, and ``Store.erasures`` as of its end."""

    last: int
    last_bytes: int
    erasures: int


class Log:
    """A position counts the node's frames since boot, as ``Node.log_position`` does.

    ``on_durable`` callbacks run after each fsync and when storage fails, never inside a
    transaction. The next commit waits for them. One that raises is logged, and stops nothing.

    Commits and rotations go from callback to callback, since waking a task would delay each write.
    ``run`` takes over only when something has failed.
    """

    def __init__(self, node: Node, folder: Folder, extent: Extent) -> None:
        assert extent.last_bytes is not None
        self.node = node
        self.snapshot = extent.snapshot
        self.generation = extent.last
        self.durable_bytes = self.appended_bytes = extent.last_bytes
        self.durable_position = 0
        self.durable_usn = node.store.state.lineage[-1].after_usn  # a boot may have written since
        self.on_durable: list[Callable[[], None]] = []
        self.on_commit_begun: Callable[[], None] = lambda: None
        self._folder = folder
        self._file = LogFile(folder, log_name(extent.last), extent.last_bytes)
        self._mark = MarkFile(folder, node.store.state.node_id)
        self._thread = DiskThread()
        self._loop: asyncio.AbstractEventLoop  # that of ``run``
        self._is_idle = False  # ``run`` has begun, and no job is under way or about to be
        self._trouble: asyncio.Future[BaseException | None]
        self._rotations: deque[asyncio.Future[Sealed | None]] = deque()
        self._taken_position = self._taken_usn = self._taken_erasures = 0
        self._backlog = b""  # taken from the node since the disk failed
        self._durable_erasures = node.store.erasures
        self._waiting: deque[tuple[int, asyncio.Future[bool]]] = deque()  # by position
        node.on_log = self._wake

    @property
    def extent(self) -> Extent:
        """What is durable."""
        return Extent(self.snapshot, self.generation, self.durable_bytes)

    def synced(self) -> asyncio.Future[bool]:
        """True once all that is logged so far is durable, or False if the disk refused it."""
        future: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        position = self.node.log_position
        if position <= self.durable_position or self.node.storage_failure is not None:
            future.set_result(position <= self.durable_position)
        else:
            self._waiting.append((position, future))
        return future

    async def durable(self) -> None:
        """Wait for all that is logged so far. Raises ``StorageFailed``."""
        if not await self.synced():
            self.node.check_storage()

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._trouble = self._loop.create_future()
        try:
            with self._thread:
                while True:
                    self._start_next()
                    if isinstance(failure := await self._trouble, OSError):
                        self._fail(failure)
                    elif failure:
                        raise failure
                    while self.node.storage_failure is not None:
                        self._refuse_rotations()
                        await anyio.sleep(RETRY_S)
                        await self._recover()
                    self._trouble = self._loop.create_future()
        finally:
            self._trouble.cancel()
            self._file.close()
            self._mark.close()

    def end(self, reason: str) -> None:
        """After ``run``, for a node that its program can still reach: refuse every write."""
        self.node.fail_storage(reason)
        self._release_waiting()
        self._refuse_rotations()

    async def rotate(self) -> Sealed:
        """Seal all that is logged so far, and start the next log. Raises ``StorageFailed``."""
        await self.durable()
        self.node.check_storage()
        rotated: asyncio.Future[Sealed | None] = asyncio.get_running_loop().create_future()
        self._rotations.append(rotated)
        self._wake()
        if (sealed := await rotated) is None:
            raise StorageFailed(self.node.storage_failure)
        return sealed

    def _wake(self) -> None:
        if self._is_idle:
            self._is_idle = False
            # Not at once: the requests that arrived together share a commit.
            self._loop.call_soon(self._start_next)

    def _start_next(self) -> None:
        if self._trouble.done():
            return
        try:
            if self.node.storage_failure is not None:
                self._trouble.set_result(None)
            elif self._rotations:
                self._thread.start(self._open_next_log, self._finish_rotation)
            elif self._taken_position != self.node.log_position:
                self._thread.start(self._commit_of(self.node.take_log()), self._finish_commit)
                self.on_commit_begun()
            else:
                self._is_idle = True
        except Exception as error:  # which the loop would only log, leaving every write to hang
            self._trouble.set_result(error)

    def _commit_of(self, data: bytes) -> Work:
        """The thread's part. ``data`` ends with the node's latest frame."""
        store = self.node.store
        self._taken_position = self.node.log_position
        self._taken_usn, self._taken_erasures = store.state.usn, store.erasures
        self.appended_bytes += len(data)
        return partial(self._append_and_sync, data, store.frame_count)

    def _finish_commit(self, failure: BaseException | None) -> None:
        if failure is None:
            self._note_durable()
            self._announce()
        self._go_on(failure)

    def _note_durable(self) -> None:
        self.durable_position, self.durable_bytes = self._taken_position, self.appended_bytes
        self.durable_usn, self._durable_erasures = self._taken_usn, self._taken_erasures

    def _open_next_log(self) -> None:
        """If this fails the new log may exist, and a torn write in the old one would be damage."""
        name, header = log_name(self.generation + 1), log_header(self.generation + 1)
        self._file.drop_spare_space()
        write_atomically(self._folder, name, [header])
        sealed, self._file = self._file, LogFile(self._folder, name, len(header))
        with suppress(OSError):  # all of it is durable
            sealed.close()

    def _finish_rotation(self, failure: BaseException | None) -> None:
        if failure is None:
            sealed = Sealed(self.generation, self.durable_bytes, self._durable_erasures)
            self.generation += 1
            self.durable_bytes = self.appended_bytes = len(log_header(self.generation))
            if not (rotated := self._rotations.popleft()).cancelled():
                rotated.set_result(sealed)
        self._go_on(failure)

    def _refuse_rotations(self) -> None:
        while self._rotations:
            if not (rotated := self._rotations.popleft()).cancelled():
                rotated.set_result(None)

    def _go_on(self, failure: BaseException | None) -> None:
        if failure is None:
            self._start_next()
        elif not self._trouble.done():
            self._trouble.set_result(failure)

    async def _recover(self) -> None:
        try:
            await self._thread.run(self._prepare_to_resume)
            self._backlog += self.node.take_log()
            await self._thread.run(self._commit_of(self._backlog))
        except OSError:
            self._cut_back()
            return
        self._note_durable()
        self._backlog = b""
        self.node.resume_storage()
        logger.warning("the disk takes writes again")
        install_at_boot(self.node, now())  # the refused write may have been the boot's own
        self._announce()

    def _prepare_to_resume(self) -> None:
        """Leaves the files as they were when last durable. Raises ``OSError`` if room is short."""
        folder = self._folder
        if (unused := log_name(self.generation + 1)) in folder.sizes():
            folder.delete(unused)  # of a rotation that failed
        folder.sync()
        self._file.truncate(self.durable_bytes)
        self._file.sync()
        with closing(folder.open(_ROOM_FILE)) as room:
            try:
                room.append(os.urandom(_ROOM_BYTES))
                room.sync()
            finally:
                folder.delete(_ROOM_FILE)

    def _append_and_sync(self, data: bytes, frame_count: int) -> None:
        self._file.append(data)
        self._file.sync()
        self._mark.note(frame_count)

    def _cut_back(self) -> None:
        # A failed fsync is never retried: the kernel may have dropped the pages and would
        # report success. Cutting them off keeps a restart from reading them from its cache.
        with suppress(OSError):
            self._file.truncate(self.durable_bytes)
        self.appended_bytes = self.durable_bytes

    def _fail(self, error: OSError) -> None:
        self._cut_back()
        reason = f"the disk refused a write ({error.strerror}); free space, or mend the disk"
        logger.error("%s. Until then the node serves reads only.", reason)
        # Reloading blocks the loop on purpose, so that no read sees a write that has failed.
        durable = load(self._folder, self.extent).store
        durable.erasures = self._durable_erasures  # the compactor counts from the boot
        self.node.await_storage(reason, durable, now())
        self._announce()

    def _announce(self) -> None:
        for callback in self.on_durable:
            try:
                callback()
            except Exception:
                logger.exception("a task that follows the log failed")
        self._release_waiting()  # last, so that a change leaves for the peers before its answer

    def _release_waiting(self) -> None:
        waiting, failed = self._waiting, self.node.storage_failure is not None
        while waiting and (waiting[0][0] <= self.durable_position or failed):
            position, future = waiting.popleft()
            if not future.cancelled():
                future.set_result(position <= self.durable_position)
