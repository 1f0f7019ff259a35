"""Keeps a daemon's history file up with its durable log, off the path of the writes."""

import logging
import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, Final, TypeVar

import anyio
from anyio import to_thread

from ud_proto.api.history.given_up import (
    has_all_back,
    journal_given_up,
    last_edits,
    settle_salvage,
    unsettled_salvage_us,
    writes_taken_in,
)
from ud_proto.errors import StorageFailed
from ud_proto.history.archive import READING_PATIENCE_S, WRITING_PATIENCE_S, Archive, Summary
from ud_proto.history.copying import Heads, Tips
from ud_proto.history.past import PastCache
from ud_proto.history.recording import Omissions
from ud_proto.history.retention import flood_text, retention_us
from ud_proto.history.rivals import RivalRules
from ud_proto.history.sign_ins import SignInRecorder
from ud_proto.replication.late_reports import journal_lost
from ud_proto.replication.rollback import recover_from_fork
from ud_proto.steps import Perform, Steps, result_of, slices
from ud_server.history.database import HISTORY_FILE, HistoryFailed
from ud_server.history.worker import Worker
from ud_server.history.writing import Flood, WritableArchive
from ud_server.runtime.clock import now
from ud_server.storage.folder import Folder
from ud_server.storage.generations import Extent
from ud_server.storage.history_file import history_path
from ud_server.storage.log import Log
from ud_server.storage.log_tail import LogTail

T = TypeVar("T")

logger = logging.getLogger(__name__)

# Each feed is a commit, whose fsyncs the log's may have to queue behind.
_FEED_INTERVAL_S: Final = 2.0
_EXPIRY_INTERVAL_S: Final = 45.0
# Damage shows only when its page is read, and its alarm should outlast that read.
_UNREADABLE_FOR_S: Final = 3600.0
_REPORTS_PER_FRAME: Final = 200
_REST_S: Final = 0.25
# What is left after this stays in the log, for the next start.
_FINISHING_S: Final = 2.0
# About 10 ms of work. More than this goes to the child.
LARGE_JOB_BYTES: Final = 64 << 10


class HistoryKeeper:
    """The ``History`` of ``ud_proto.history``. Jobs on the file run one at a time."""

    def __init__(self, log: Log, folder: Folder) -> None:
        self.summary = Summary()
        self.heads: Heads = {}
        self.tips: Tips = {}
        self.problem: str | None = None
        self.past = PastCache()
        self.ask_peers: Callable[[float, bool], Awaitable[set[str] | None]] | None = None
        self.on_change: Callable[[], None] = lambda: None  # after ``heads`` may have moved
        self.sign_ins = SignInRecorder(log.node, now())
        self._log = log
        self._worker = Worker(history_path(folder))
        self._tail = LogTail(folder, log.snapshot)
        self._unreadable = "", 0.0
        self._floods: list[Flood] = []  # whose alarms have yet to be raised
        self._turn = anyio.Lock()
        self._thread = anyio.CapacityLimiter(1)

    def refresh(self, patience_s: float = READING_PATIENCE_S) -> Steps[bool]:
        return (yield from result_of(Perform(partial(self._refresh, patience_s)))) is not None

    def consult(self, insist: bool) -> Steps[set[str] | None]:
        return result_of(Perform(partial(self._refresh, WRITING_PATIENCE_S, insist)))

    def read(self, question: Callable[[Archive], T]) -> Steps[T]:
        return result_of(Perform(partial(self._for_request, partial(self.ask, question))))

    def rest(self) -> Steps[None]:
        yield Perform(partial(anyio.sleep, _REST_S))

    async def ask(self, job: Callable[..., T], *arguments: Any) -> T:
        """Run a job that changes nothing. Raises ``HistoryFailed``."""
        async with self._turn:
            try:
                return await self._in_thread(self._worker.run, job, *arguments)
            except HistoryFailed as error:
                self._unreadable = str(error), anyio.current_time() + _UNREADABLE_FOR_S
                raise

    async def change(self, job: Callable[..., T], *arguments: Any, large: bool = False) -> T:
        """Raises ``OSError``."""
        async with self._turn:
            result: T = await self._in_thread(self._change, job, arguments, large)
        self.on_change()
        return result

    async def catch_up(self) -> None:
        """Once this returns, the history needs none of the logs sealed so far. Raises OSError."""
        node, extent = self._log.node, self._log.extent
        async with self._turn:
            while self._tail.is_behind(extent):
                of_node = Omissions.of(node.store), node.store.state.invocation_id
                floods = await self._in_thread(self._feed, extent, *of_node)
                self._floods += floods
                self.on_change()
        # Writing now would finish a large write in one go. The next call is two seconds away.
        while self._floods and node.large_write is None:
            text = flood_text(*self._floods.pop(0))
            with suppress(StorageFailed), node.bookkeeping(now()) as tx:
                tx.alarm("history-flood", text)

    async def take_latest(self, stopping: bool = False) -> None:
        """``catch_up`` for someone who is waiting, so with what is still only in memory."""
        self.sign_ins.write(now(), for_reader=True, stopping=stopping)
        await self._log.synced()
        # What the file has is still worth reading on a full disk, and an alarm says why it is old.
        with suppress(OSError):
            await self.catch_up()

    async def finish(self) -> None:
        """Before a stop. Should the log then be damaged, the history tells what it held."""
        if self._worker.path is not None:
            with anyio.move_on_after(_FINISHING_S):
                await self.take_latest(stopping=True)

    async def run(self) -> None:
        """Until cancelled."""
        expired_s = -_EXPIRY_INTERVAL_S
        salvage_us = unsettled_salvage_us(self._log.node.store)
        try:
            while True:
                await anyio.sleep(_FEED_INTERVAL_S)
                self.past.review(self._log.node.store, now().monotonic_us)
                try:
                    await self.catch_up()
                    if salvage_us is not None and await self._report_given_up(salvage_us):
                        salvage_us = None
                    if self.problem or anyio.current_time() - expired_s >= _EXPIRY_INTERVAL_S:
                        await self.report_lost_writes()
                        await self.expire()
                        expired_s = anyio.current_time()
                    self._report(self._recent_failure() or self._lack_of_room())
                except OSError as error:
                    self._report(f"{error.strerror}. Until that is mended, no log is compacted")
                if self._worker.has_idle_child:
                    async with self._turn:
                        await self._in_thread(self._worker.end_child)
        finally:
            with anyio.CancelScope(shield=True):
                async with self._turn:
                    await self._in_thread(self._worker.close)

    async def report_lost_writes(self) -> None:
        """One round. A write is reported in the second after its rival's event has come."""
        node, key = self._log.node, -1
        while True:
            rules = RivalRules.of(node.store)
            found, last_key = await self.change(WritableArchive.judge_contests, rules, key)
            for some in slices(found, _REPORTS_PER_FRAME):
                await self._large_write_ended()
                with suppress(StorageFailed), node.bookkeeping(now()) as tx:
                    journal_lost(tx, some)
                await anyio.sleep(0)
            if last_key is None:
                return
            key = last_key

    async def look_for_forks(self, tips: Tips) -> None:
        """A peer's tips. Once this returns, the file has renamed each stream that they fork."""
        node = self._log.node
        if forks := await self.ask(WritableArchive.forks, tips):
            await self._large_write_ended()
            for invocation in forks:
                recover_from_fork(node, invocation, "a peer's audit log", now())
            await self.take_latest()

    async def expire(self) -> None:
        node, moment = self._log.node, now()
        times = moment.wall_us, node.running_us(moment), retention_us(node.store)
        if await self.ask(WritableArchive.is_expiry_due, *times):
            many = False
            while many := await self.change(WritableArchive.expire, *times, many, large=many):
                pass
        if await self.ask(WritableArchive.is_worth_shrinking):
            # In a thread, since SQLite does it all without the GIL.
            await self.change(WritableArchive.shrink)

    async def _report_given_up(self, since_us: int) -> bool:
        """Returns whether that is done."""
        node, lost = self._log.node, 0
        if not has_all_back(node.store):
            return False
        state, vector = node.store.state, writes_taken_in(node.store)
        events = await self.ask(WritableArchive.writes_beyond, state.machine_id, vector, since_us)
        # The present invocation has gone on writing since the vector was taken.
        edits = last_edits(event for event in events if event.origin != state.invocation_id)
        try:
            for some in slices(edits, _REPORTS_PER_FRAME):
                await self._large_write_ended()
                with node.bookkeeping(now()) as tx:
                    lost += journal_given_up(tx, some)
                await anyio.sleep(0)
            await self._large_write_ended()
            with node.bookkeeping(now()) as tx:
                settle_salvage(tx, lost)
        except StorageFailed:
            return False
        return True

    async def _large_write_ended(self) -> None:
        while self._log.node.large_write is not None:
            await anyio.sleep(_REST_S)

    async def _refresh(self, patience_s: float, insist: bool = False) -> set[str] | None:
        await self.take_latest()
        return await self.ask_peers(patience_s, insist) if self.ask_peers else set()

    async def _for_request(self, work: Callable[[], Awaitable[T]]) -> T:
        try:
            return await work()
        except HistoryFailed as error:
            raise StorageFailed(str(error)) from error

    async def _in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        return await to_thread.run_sync(work, *arguments, limiter=self._thread)

    def _feed(self, extent: Extent, omissions: Omissions, running: str) -> list[Flood]:
        with self._tail.next_piece(extent) as (data, generation):
            arguments = data, generation, omissions, running
            return self._change(WritableArchive.feed, arguments, len(data) > LARGE_JOB_BYTES)

    def _change(self, job: Callable[..., T], arguments: tuple[Any, ...], large: bool) -> T:
        run = self._worker.run
        result = run(job, *arguments, large=large)
        self.heads, self.summary = run(WritableArchive.heads), run(WritableArchive.summary)
        self.tips = run(WritableArchive.tips)
        return result

    def _recent_failure(self) -> str | None:
        problem, until_s = self._unreadable
        return f"{problem}. Check it with `udd verify`" if anyio.current_time() < until_s else None

    def _lack_of_room(self) -> str | None:
        if (path := self._worker.path) is None:
            return None
        free, size = shutil.disk_usage(path.parent).free, self.summary.bytes
        if free >= size:
            return None
        return (
            f"{HISTORY_FILE} takes more than the disk has left ({size >> 20:,} MiB). "
            "Make room, or keep history for a shorter time"
        )

    def _report(self, problem: str | None) -> None:
        if problem and not self.problem:
            logger.error("%s", problem)
        self.problem = problem
