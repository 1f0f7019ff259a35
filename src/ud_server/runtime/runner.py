"""Carries out the core's steps, for HTTP, LDAP and the daemon's own work alike.

Work whose client has gone ends at its current step. That cannot tear a write, since a transaction
holds no step: either it was never opened, or it is in the log, which syncs it whoever waits.
"""

import asyncio
import os
from collections.abc import Callable
from contextlib import closing
from time import monotonic_ns
from typing import Any, Final, Protocol, TypeVar, assert_never

import anyio
from anyio import to_thread
from anyio.lowlevel import checkpoint

from ud_proto.api.dispatch import Api, Pending, bearer_token
from ud_proto.api.http import Request, Response
from ud_proto.clock import US_PER_SECOND
from ud_proto.directory.node import Node
from ud_proto.errors import DirectoryError, ShuttingDown
from ud_proto.steps import (
    AWAIT_DURABLE,
    PAUSE,
    AwaitChange,
    AwaitDurable,
    AwaitWritable,
    Failure,
    Offload,
    Owner,
    Pause,
    Perform,
    Step,
    Steps,
    next_step,
)
from ud_server.runtime.clock import now
from ud_server.runtime.fair_queue import SLOW_US, Slots, Turns, payer_of
from ud_server.runtime.long_polls import LongPolls
from ud_server.runtime.long_reads import LongReadQueue, Start

T = TypeVar("T")

# Offloaded work is password hashing, which takes a core and tens of megabytes each. More
# hashes at once than there are cores only push each other out of the caches.
_MAX_OFFLOADED: Final = min(4, max(2, os.cpu_count() or 2))
_DAEMON: Final = Owner("daemon", "")


class DurableLog(Protocol):
    """What the runner needs of storage."""

    node: Node
    durable_position: int
    on_durable: list[Callable[[], None]]

    def synced(self) -> asyncio.Future[bool]: ...


class Runner:
    """What all jobs share: the threads, the queues, and the things to wait for."""

    def __init__(self, log: DurableLog) -> None:
        self.log = log
        self.turns = Turns()
        self.threads = Slots(_MAX_OFFLOADED)
        # Apart from anyio's own, so that a hash never waits for a query or for a file.
        self._thread_pool = anyio.CapacityLimiter(_MAX_OFFLOADED)
        self.long_reads = LongReadQueue()
        self.long_polls = LongPolls()
        self._stopping = False
        self._changed: anyio.Event | None = None
        self._writes_released = anyio.Event()
        log.on_durable.append(self._wake_long_polls)

    async def run(self, steps: Steps[T]) -> T:
        """Run the daemon's own work to its end."""
        result = None
        with closing(steps), closing(Job(self, lambda: _DAEMON)) as job:
            while True:
                try:
                    step = next_step(steps, result)
                except StopIteration as done:
                    value: T = done.value
                    return value
                result = await job.perform(step)

    async def handle(self, api: Api, request: Request) -> Response:
        """Begin a request, in its turn if its payer's last ones were slow, and then ``answer``."""
        turns, began = self.turns, now()
        if turns.marked and turns.is_marked(payer := _payer(api, request), began.monotonic_us):
            await turns.wait(payer)
            began = now()
        if began.monotonic_us > turns.cpu_reading_until_us:
            turns.read_cpu_clock(began.monotonic_us)
        outcome = api.handle(request, began)
        if (ended_us := monotonic_ns() // 1000) - began.monotonic_us > SLOW_US:
            turns.mark_if_slow(_payer(api, request), ended_us)
        if isinstance(outcome, Pending) and outcome.is_acknowledgement:  # which needs no job
            outcome = outcome.resume(await self.log.synced(), began)
        return await self.answer(outcome) if isinstance(outcome, Pending) else outcome

    async def answer(self, pending: Pending) -> Response:
        """Run a request to its end. Cancel this when the client has gone."""
        job = Job(self, lambda: pending.owner, may_refuse=True)
        try:
            while True:
                if pending.step is PAUSE and pending.has_written:
                    # Not as a long read, whose queue could refuse what has been done.
                    await self.turns.wait(payer_of(pending.owner))
                    result = None
                else:
                    result = await job.perform(pending.step)
                outcome = pending.resume(result, now())
                if not isinstance(outcome, Pending):
                    return outcome
                pending = outcome
        finally:
            job.close()
            pending.abandon()

    def hold_writes(self) -> None:
        """Make clients' writes wait until ``release_writes``. Reads and sign-ins go on."""
        self.log.node.writes_held = True
        self._writes_released = anyio.Event()

    def release_writes(self) -> None:
        self.log.node.writes_held = False
        self._writes_released.set()

    def stop(self) -> None:
        """End the long polls, and refuse new ones."""
        self._stopping = True
        self._wake_long_polls()

    async def offload(self, step: Offload[T], owner: Owner) -> T:
        async with self.threads.taken(payer_of(owner)):
            step.still_wanted(now().monotonic_us)
            # Work that has begun cannot be stopped, so it keeps its thread when cancelled.
            return await to_thread.run_sync(step.work, limiter=self._thread_pool)

    async def await_writable(self) -> None:
        while self.log.node.writes_held:
            await self._writes_released.wait()

    async def await_change(self, step: AwaitChange, owner: Owner) -> bool:
        """Whether the time ran out. Raises ``RateLimited`` or ``ShuttingDown``."""
        with (
            self.long_polls.waiting(owner.account),
            anyio.move_on_after(step.timeout_us / US_PER_SECOND) as waiting,
        ):
            await checkpoint()
            while self.log.durable_position <= step.after_position:
                if self._stopping:
                    raise ShuttingDown("the node is stopping")
                self._changed = self._changed or anyio.Event()
                await self._changed.wait()
        return waiting.cancelled_caught

    def _wake_long_polls(self) -> None:
        if self._changed is not None:
            self._changed.set()
            self._changed = None


class Job:
    """The steps of one request or one connection, carried out one at a time.

    From its first pause until a step of another kind, a job has a place among its owner's long
    reads. With ``may_refuse``, the pause fails if too many wait there already.
    """

    __slots__ = ("_closed", "_may_refuse", "_owner", "_runner", "_scope", "long_read")

    def __init__(
        self, runner: Runner, owner: Callable[[], Owner], may_refuse: bool = False
    ) -> None:
        self._runner = runner
        self._owner = owner  # asked each time, since a connection can bind again
        self._may_refuse = may_refuse
        self.long_read: tuple[str, Start] | None = None  # its place in the queue
        self._scope: anyio.CancelScope | None = None
        self._closed = False

    async def perform(self, step: Step) -> Any:
        """The step's result, or a ``Failure``."""
        runner = self._runner
        if step is not PAUSE:
            self.leave_long_reads()
        try:
            match step:
                case AwaitDurable():
                    return await runner.log.synced()
                case Pause():
                    return await self._pause()
                case Offload():
                    return await runner.offload(step, self._owner())
                case Perform(work):
                    return await work()
                case AwaitChange():
                    return await runner.await_change(step, self._owner())
                case AwaitWritable():
                    return await runner.await_writable()
        except Exception as error:
            return Failure(error)
        assert_never(step)

    def start(self, step: Step) -> asyncio.Future[Any]:
        """``perform`` for a caller that has no task. The frequent steps are spared one too."""
        if step is AWAIT_DURABLE:
            self.leave_long_reads()
            return self._runner.log.synced()
        if step is PAUSE and self.long_read:
            return self.next_turn()
        return asyncio.get_running_loop().create_task(self._perform_unless_closed(step))

    @property
    def payer(self) -> str:
        return payer_of(self._owner())

    def next_turn(self) -> asyncio.Future[None]:
        """A pause that takes no place among the long reads."""
        return self._runner.turns.next_turn(self.payer)

    def leave_long_reads(self) -> None:
        if self.long_read:
            self._runner.long_reads.leave(*self.long_read)
            self.long_read = None

    def close(self) -> None:
        """Give up what the job holds, and cancel a step that ``start`` began."""
        self._closed = True
        self.leave_long_reads()
        if self._scope:
            self._scope.cancel()

    async def _perform_unless_closed(self, step: Step) -> Any:
        with anyio.CancelScope() as self._scope:
            return None if self._closed else await self.perform(step)

    async def _pause(self) -> None:
        if not self.long_read:
            queue, started = self._runner.long_reads, anyio.Event()
            # An application's sign-ins share its address, and one stranger must not stop them all.
            if self._may_refuse and self._owner().account is not None:
                queue.check_room(self.payer)
            self.long_read = self.payer, started.set
            queue.join(*self.long_read)
            await started.wait()
        await self._runner.turns.wait(self.payer)


def _payer(api: Api, request: Request) -> str:
    try:
        account = api.accounts.authenticate(bearer_token(request) or "", now()).caller.account
    except DirectoryError:
        account = None
    return payer_of(Owner(account, request.client))
