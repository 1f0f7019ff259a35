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
from anyio import to_thread

from ud_proto.directory.built_ins import install_at_boot
from ud_proto.directory.node import Node
from ud_proto.wal import log_header
from ud_server.runtime.clock import now
from ud_server.storage.disk_thread import DiskThread
from ud_server.storage.folder import TEMPORARY_SUFFIX, Folder, write_atomically
from ud_server.storage.generations import Extent, load, log_name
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
        self._folder = folder
        self._file = folder.open(log_name(extent.last))
        self._mark = MarkFile(folder, node.store.state.node_id)
        self._writing = asyncio.Lock()  # anyio's lock and event would add to each commit's delay
        self._thread = DiskThread()
        self._frames_queued = asyncio.Event()
        self._taken_position = 0
        self._backlog = b""  # taken from the node since the disk failed
        self._durable_erasures = node.store.erasures
        self._waiting: deque[tuple[int, asyncio.Future[bool]]] = deque()  # by position
        node.on_log = self._frames_queued.set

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
        try:
            with self._thread:
                while True:
                    if self.node.storage_failure is not None:
                        await anyio.sleep(RETRY_S)
                        async with self._writing:
                            await self._recover()
                    elif self._taken_position == self.node.log_position:
                        self._frames_queued.clear()
                        await self._frames_queued.wait()
                    else:
                        async with self._writing:
                            await self._commit()
        finally:
            self._file.close()
            self._mark.close()

    def end(self, reason: str) -> None:
        """After ``run``, for a node that its program can still reach: refuse every write."""
        self.node.fail_storage(reason)
        self._release_waiting()

    async def rotate(self) -> Sealed:
        """Seal all that is logged so far, and start the next log. Raises ``StorageFailed``."""
        await self.durable()
        async with self._writing:
            self.node.check_storage()
            sealed = Sealed(self.generation, self.durable_bytes, self._durable_erasures)
            name, header = log_name(self.generation + 1), log_header(self.generation + 1)
            try:
                # Commits wait meanwhile, so this must not queue behind other threads' work.
                own = anyio.CapacityLimiter(1)
                await to_thread.run_sync(
                    write_atomically, self._folder, name, [header], limiter=own
                )
                file = self._folder.open(name)
            except OSError as error:
                # The new log may exist, and then a torn write in the old one would be damage.
                self._fail(error)
                self.node.check_storage()
            self._file.close()
            self._file = file
            self.generation += 1
            self.durable_bytes = self.appended_bytes = len(header)
            return sealed

    async def _commit(self) -> None:
        node = self.node
        if node.storage_failure is not None:
            return
        try:
            await self._write(node.take_log())
        except OSError as error:
            self._fail(error)
        else:
            self._announce()

    async def _write(self, data: bytes) -> None:
        """``data`` ends with the node's latest frame. Raises ``OSError``."""
        store = self.node.store
        usn, erasures = store.state.usn, store.erasures
        self._taken_position = self.node.log_position
        self.appended_bytes += len(data)
        await self._thread.run(partial(self._append_and_sync, data, store.frame_count))
        self.durable_position, self.durable_bytes = self._taken_position, self.appended_bytes
        self.durable_usn, self._durable_erasures = usn, erasures

    async def _recover(self) -> None:
        try:
            await self._thread.run(self._prepare_to_resume)
            self._backlog += self.node.take_log()
            await self._write(self._backlog)
        except OSError:
            self._cut_back()
            return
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
        self._release_waiting()
        for callback in self.on_durable:
            try:
                callback()
            except Exception:
                logger.exception("a task that follows the log failed")

    def _release_waiting(self) -> None:
        waiting, failed = self._waiting, self.node.storage_failure is not None
        while waiting and (waiting[0][0] <= self.durable_position or failed):
            position, future = waiting.popleft()
            if not future.cancelled():
                future.set_result(position <= self.durable_position)
