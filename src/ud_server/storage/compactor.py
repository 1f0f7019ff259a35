"""Replaces old generations with a snapshot, to keep restarts short and to finish erasures."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from time import monotonic

import anyio
from anyio import to_thread

from ud_proto.api.payloads.storage import RebuildOutcome
from ud_proto.errors import StorageFailed
from ud_proto.store.unerased_files import UnerasedFiles, unerased_text
from ud_proto.syntax import format_timestamp
from ud_server.errors import StartupError
from ud_server.runtime.clock import now
from ud_server.storage.folder import Folder, write_atomically
from ud_server.storage.generations import Extent, delete_replaced, log_name, snapshot_name
from ud_server.storage.log import Log, Sealed
from ud_server.storage.rebuild import rebuilt_snapshot
from ud_server.storage.unsent import erase_from_unsent

logger = logging.getLogger(__name__)

# Replaying a byte of log costs several times what loading a byte of snapshot does.
MIN_ROTATION_BYTES = 8 * 1024 * 1024
_SNAPSHOT_BYTES_PER_LOG_BYTE = 4
_CHECK_INTERVAL_S = 1.0
# Rebuilds rest as long as they ran, so they take at most half a core. The cap leaves room for
# two of them within the two minutes that an erasure may take.
_MAX_REST_S = 20.0
_RETRY_S = 10.0


class Compactor:
    """``feed_history`` returns once the history needs none of the sealed logs."""

    def __init__(
        self, log: Log, folder: Folder, feed_history: Callable[[], Awaitable[None]]
    ) -> None:
        self._feed_history = feed_history
        self.running = False
        self.last_outcome: RebuildOutcome | None = None
        # Hold this to keep the generation files from being deleted.
        self.files_in_use = anyio.Lock()
        self._log = log
        self._folder = folder
        sizes = folder.sizes()
        self._snapshot_bytes = sizes[snapshot_name(log.snapshot)]
        self._sealed: Sealed | None = None
        if (last := log.generation - 1) >= log.snapshot:
            # Which log holds the erasures is unknown, so they stay owed until the next seal.
            self._sealed = Sealed(last, sizes[log_name(last)], erasures=0)
        self._paid_erasures = 0
        self._requested = anyio.Event()
        self._rested_at_s = 0.0
        # The unsent files that may hold something shredded, and that cannot be read or rewritten.
        self.unerased_files: list[str] = []

    @property
    def erasure_debt(self) -> bool:
        """Whether a file still holds something that was shredded or hardened."""
        return self._generations_hold_erased or bool(self.unerased_files)

    @property
    def _generations_hold_erased(self) -> bool:
        return self._log.node.store.erasures > self._paid_erasures

    @property
    def rotation_bytes(self) -> int:
        return max(MIN_ROTATION_BYTES, self._snapshot_bytes // _SNAPSHOT_BYTES_PER_LOG_BYTE)

    async def rotate(self) -> None:
        """Seal the active log, and start a rebuild soon. Raises ``StorageFailed``."""
        self._sealed = await self._log.rotate()
        self.request_rebuild()

    def request_rebuild(self) -> None:
        self._requested.set()

    async def run(self, stop: anyio.Event) -> None:
        """After ``stop``, finish whatever is due, so that a stopped node owes no erasure."""
        await self._retry_unsent()  # No snapshot records what those files are owed.
        while not stop.is_set():
            with anyio.move_on_after(_CHECK_INTERVAL_S):
                await self._requested.wait()
            if self._requested.is_set():
                self._requested = anyio.Event()
                await self._rebuild()
            elif monotonic() >= self._rested_at_s:
                with suppress(StorageFailed):  # the log tries the disk again by itself
                    await self.compact_if_due()
        with suppress(StorageFailed):
            await self.compact_if_due()

    async def compact_if_due(self) -> None:
        if self._log.node.large_write is not None:
            return  # its erasures are not in the log yet, and a crash would take them back
        if self.unerased_files:
            await self._retry_unsent()
        # Until what is sealed has been replaced, sealing more would only pile up files.
        if await self._rebuild() and (
            self._generations_hold_erased or self._log.durable_bytes >= self.rotation_bytes
        ):
            self._sealed = await self._log.rotate()
            await self._rebuild()

    async def _retry_unsent(self) -> None:
        async with self.files_in_use:
            with suppress(OSError):
                await self._erase_from_unsent()

    async def _erase_from_unsent(self) -> None:
        store = self._log.node.store
        names = await to_thread.run_sync(erase_from_unsent, self._folder, store.latched)
        if store.latched or store.state.purge_horizon:  # a shred's latch is purged in the end
            for name in sorted({*names} - {*self.unerased_files}):
                logger.error("%s", unerased_text(name))
            self.unerased_files = store.derived(UnerasedFiles).names = names

    async def _rebuild(self) -> bool:
        """Returns whether all that was sealed has been replaced."""
        async with self.files_in_use:
            if (sealed := self._sealed) is None:
                return True
            self.running, started_s, problem = True, monotonic(), None
            try:
                await self._replace(sealed)
            except (OSError, StartupError) as error:
                problem = str(error)
                logger.error("cannot rebuild the snapshot, and will try again: %s", problem)
            finally:
                self.running = False
            took_s = monotonic() - started_s
            self._rested_at_s = monotonic() + (_RETRY_S if problem else min(took_s, _MAX_REST_S))
            self.last_outcome = RebuildOutcome(
                format_timestamp(now().wall_us), sealed.last + 1, round(took_s * 1000), problem
            )
            return problem is None

    async def _replace(self, sealed: Sealed) -> None:
        log, generation = self._log, sealed.last + 1
        # First, since after a crash the new snapshot would say that nothing is owed.
        await self._erase_from_unsent()
        await self._feed_history()
        if log.snapshot < generation:
            extent = Extent(log.snapshot, sealed.last, sealed.last_bytes)
            await to_thread.run_sync(self._write_snapshot, extent)
            log.snapshot = generation
        await to_thread.run_sync(delete_replaced, self._folder, generation)
        self._paid_erasures = sealed.erasures
        if self._sealed is sealed:
            self._sealed = None

    def _write_snapshot(self, extent: Extent) -> None:
        name = snapshot_name(extent.last + 1)
        with closing(rebuilt_snapshot(self._folder, extent)) as pieces:
            write_atomically(self._folder, name, pieces)
        self._snapshot_bytes = self._folder.sizes()[name]
