"""Makes a node's frames durable. Writes that arrive during one fsync share the next."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import anyio
from anyio import to_thread

from ud_proto.directory.node import Node
from ud_proto.errors import StorageFailed
from ud_proto.wal import log_header
from ud_server.storage.disk_thread import DiskThread
from ud_server.storage.folder import Folder, write_atomically
from ud_server.storage.generations import Extent, load, log_name
from ud_server.storage.mark_file import MarkFile

logger = logging.getLogger(__name__)


class Sealed(NamedTuple):
    """The last finished log, and ``Store.erasures`` as of its end."""

    last: int
    last_bytes: int
    erasures: int


class Log:
    """A position counts the node's frames since boot, as ``Node.log_position`` does.

    ``on_durable`` callbacks run after each fsync and once if storage fails, never inside a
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
        self._writing = anyio.Lock(fast_acquire=True)
        self._thread = DiskThread()
        self._frames_queued = anyio.Event()
        self._taken_position = 0
        self._durable_erasures = node.store.erasures
        self._waiting: deque[tuple[int, asyncio.Future[bool]]] = deque()  # by position
        node.on_log = self._handle_logged

    @property
    def extent(self) -> Extent:
        """What is durable."""
        return Extent(self.snapshot, self.generation, self.durable_bytes)

    def synced(self) -> asyncio.Future[bool]:
        """True once all that is logged so far is durable, or False if the disk refused it."""
        future: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.append((self.node.log_position, future))
        self._release_waiting()
        return future

    async def durable(self) -> None:
        """Wait for all that is logged so far. Raises ``StorageFailed``."""
        if not await self.synced():
            self._check_alive()

    async def run(self) -> None:
        try:
            with self._thread:
                while self.node.storage_failure is None:
                    if self._taken_position == self.node.log_position:
                        await self._frames_queued.wait()
                        self._frames_queued = anyio.Event()
                    else:
                        async with self._writing:
                            await self._commit()
        finally:
            self._file.close()
            self._mark.close()

    async def rotate(self) -> Sealed:
        """Seal all that is logged so far, and start the next log. Raises ``StorageFailed``."""
        await self.durable()
        async with self._writing:
            self._check_alive()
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
                self._check_alive()
            self._file.close()
            self._file = file
            self.generation += 1
            self.durable_bytes = self.appended_bytes = len(header)
            return sealed

    def _handle_logged(self) -> None:
        self._frames_queued.set()

    async def _commit(self) -> None:
        node = self.node
        if node.storage_failure is not None:
            return
        data, usn, erasures = node.take_log(), node.store.state.usn, node.store.erasures
        self._taken_position = node.log_position
        self.appended_bytes += len(data)
        try:
            await self._thread.run(partial(self._append_and_sync, data, node.store.frame_count))
        except OSError as error:
            self._fail(error)
            return
        self.durable_position, self.durable_bytes = self._taken_position, self.appended_bytes
        self.durable_usn, self._durable_erasures = usn, erasures
        self._announce()

    def _append_and_sync(self, data: bytes, frame_count: int) -> None:
        self._file.append(data)
        self._file.sync()
        self._mark.note(frame_count)

    def _fail(self, error: OSError) -> None:
        # A failed fsync is never retried: the kernel may have dropped the pages and would
        # report success. Cutting them off keeps a restart from reading them from its cache.
        with suppress(OSError):
            self._file.truncate(self.durable_bytes)
        self.appended_bytes = self.durable_bytes
        reason = f"the disk refused a write ({error.strerror}); mend that and restart the node"
        logger.error("%s. Until then it serves reads only.", reason)
        # Reloading blocks the loop on purpose, so that no read sees a write that has failed.
        self.node.fail_storage(reason, load(self._folder, self.extent).store)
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

    def _check_alive(self) -> None:
        if self.node.storage_failure is not None:
            raise StorageFailed(self.node.storage_failure)
