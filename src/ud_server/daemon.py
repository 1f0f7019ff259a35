"""A running node with its storage: what every listener is built on."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import anyio
from anyio import to_thread
from anyio.lowlevel import checkpoint

from ud_proto.api.dispatch import (
    MAX_ANONYMOUS_BODY_BYTES,
    Api,
    Pending,
    bearer_token,
    error_response,
)
from ud_proto.api.http import Request, Response
from ud_proto.clock import US_PER_SECOND
from ud_proto.errors import DirectoryError, ShuttingDown, StorageFailed, Unauthorized
from ud_proto.steps import PAUSE, AwaitChange, Offload, Perform, Step, Steps
from ud_server.http import Body
from ud_server.http.limits import MAX_BODY_BYTES
from ud_server.runtime.clock import now
from ud_server.runtime.long_polls import LongPolls
from ud_server.runtime.long_reads import LongReadQueue
from ud_server.storage.boot import Booted
from ud_server.storage.compactor import Compactor
from ud_server.storage.folder import Folder
from ud_server.storage.log import Log

T = TypeVar("T")

# Offloaded work is password hashing, which takes a core and tens of megabytes each.
_MAX_OFFLOADED = 4


class Daemon:
    """Everything here belongs to one event loop. ``node.store`` is replaced if storage fails."""

    def __init__(self, folder: Folder, booted: Booted, admin_token: str | None) -> None:
        self.folder = folder
        self.node = booted.node
        self.machine_keys = booted.keys
        self.boot_report = booted.report
        self.api = Api(self.node, admin_token=admin_token)
        self.log = Log(self.node, folder, booted.extent)
        self.compactor = Compactor(self.log, folder)
        self.stopping = anyio.Event()
        self.probed: anyio.Event | None = None  # writes wait for it while peers are probed
        self.ldap_urls: list[str] = []  # of the listeners, once they are bound
        self._offloaded = anyio.CapacityLimiter(_MAX_OFFLOADED)
        self._long_reads = LongReadQueue()
        self._long_polls = LongPolls()
        self._changed: anyio.Event | None = None
        self.log.on_durable.append(self._wake_watchers)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Keep storage going around the block, and leave everything durable after it."""
        finished = anyio.Event()
        async with anyio.create_task_group() as logging:
            logging.start_soon(self.log.run)
            async with anyio.create_task_group() as compacting:
                compacting.start_soon(self.compactor.run, finished)
                yield
                finished.set()
                self.compactor.request_rebuild()
            self.node.record_running_time(now())
            with suppress(StorageFailed):
                await self.log.durable()
            logging.cancel_scope.cancel()

    def stop(self) -> None:
        self.stopping.set()
        self._wake_watchers()

    async def handle_http(self, request: Request, body: Body) -> Response:
        if body.length != 0:
            request.body = await body.read(self._body_limit(request, body))
        return await self.answer(request)

    def _body_limit(self, request: Request, body: Body) -> int:
        if body.length is not None and body.length <= MAX_ANONYMOUS_BODY_BYTES:
            return MAX_ANONYMOUS_BODY_BYTES
        try:
            self.api.accounts.authenticate(bearer_token(request) or "", now())
        except Unauthorized:
            if body.length is not None:
                raise
            return MAX_ANONYMOUS_BODY_BYTES
        return MAX_BODY_BYTES

    async def answer(self, request: Request) -> Response:
        """The directory API's response, once what it acknowledges is durable."""
        # A node that already serves reads only has no write to wait for, but can still sign in.
        may_write = request.method != "GET" and self.node.storage_failure is None
        if may_write and self.probed:
            await self.probed.wait()
        outcome = self.api.handle(request, now())
        try:
            while isinstance(outcome, Pending):
                if outcome.step is PAUSE and request.method == "GET":
                    outcome = await self._read_on(outcome)
                elif self._is_long_poll(outcome.step):
                    with self._long_polls.waiting(outcome.principal):
                        outcome = outcome.resume(await self.perform(outcome.step), now())
                else:
                    outcome = outcome.resume(await self.perform(outcome.step), now())
            if may_write and outcome.status < 400:
                await self.log.durable()
        except DirectoryError as error:
            return error_response(error)
        return outcome

    def _is_long_poll(self, step: Step) -> bool:
        """Whether it waits for a new write, rather than for the disk to take one."""
        return isinstance(step, AwaitChange) and step.after_position >= self.node.log_position

    async def _read_on(self, paused: Pending) -> Response | Pending:
        """Runs a long read until it ends, or has something else to wait for."""
        outcome: Response | Pending = paused
        async with self._long_reads.taken(paused.principal):
            while isinstance(outcome, Pending) and outcome.step is PAUSE:
                await checkpoint()
                outcome = outcome.resume(None, now())
        return outcome

    async def run_steps(self, steps: Steps[T]) -> T:
        result = None
        while True:
            try:
                step = steps.send(result)
            except StopIteration as done:
                value: T = done.value
                return value
            result = await self.perform(step)

    async def perform(self, step: Step) -> Any:
        """The ``work`` of a ``Perform`` is an async function of no arguments."""
        match step:
            case Offload(work):
                return await to_thread.run_sync(work, limiter=self._offloaded)
            case Perform(work):
                return await work()
            case AwaitChange(position, timeout_us):
                with anyio.move_on_after(timeout_us / US_PER_SECOND) as waiting:
                    await self._await_change(position)
                if waiting.cancelled_caught:
                    return True
        await checkpoint()

    async def _await_change(self, position: int) -> None:
        while self.log.durable_position <= position:
            if self.stopping.is_set():
                raise ShuttingDown("the node is stopping")
            self._changed = self._changed or anyio.Event()
            await self._changed.wait()

    def _wake_watchers(self) -> None:
        if self._changed is not None:
            self._changed.set()
            self._changed = None
