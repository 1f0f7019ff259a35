"""Copies the history to and from each peer, over the channels of ``ud/history``."""

import asyncio
import logging
from collections.abc import Callable
from math import inf
from typing import Final

import anyio
from anyio.abc import TaskGroup

from ud_proto.directory.node import Node
from ud_proto.errors import StorageFailed
from ud_proto.gip.channel import Channel, ChannelState
from ud_proto.history.copying import CLOSED, Answer, Ask, BadMessage, Copier, Heads, is_ahead
from ud_server.history.writing import WritableArchive
from ud_server.storage.history_keeper import LARGE_JOB_BYTES, HistoryKeeper

logger = logging.getLogger(__name__)

# A peer says when it has news. This is for a stream that this node has stopped declining.
_ASK_INTERVAL_S: Final = 30.0
# Of a reader's patience, how long one ask may go unanswered before the peer counts as gone.
_SILENT_SHARE: Final = 0.15
_LEAST_SILENCE_S: Final = 1.0
_CHECK_INTERVAL_S: Final = 0.1
_RETRY_S: Final = 10.0
_PACKING_RATIO: Final = 4


class HistoryPeers:
    """``flush`` sends what the channels have queued."""

    def __init__(
        self, keeper: HistoryKeeper, node: Node, tasks: TaskGroup, flush: Callable[[], None]
    ) -> None:
        self.keeper = keeper
        self.flush = flush
        self.exchanges: set[_Exchange] = set()
        self.node = node
        self._opened: asyncio.Queue[_Exchange] = asyncio.Queue()
        tasks.start_soon(self._start_exchanges, tasks)
        keeper.ask_peers = self._ask_now
        keeper.on_change = self._wake_all

    def opened(self, channel: Channel) -> Callable[[], None]:
        """Called outside any task, where anyio does not work on a loop that it did not start."""
        exchange = _Exchange(self, channel)
        self.exchanges.add(exchange)
        self._opened.put_nowait(exchange)
        return exchange.wake

    def wanted_after(self) -> Heads:
        """A peer that has more of this node's present stream has another branch of it."""
        state = self.node.store.state
        return self.keeper.heads | dict.fromkeys((state.invocation_id, *state.forked), CLOSED)

    async def _start_exchanges(self, tasks: TaskGroup) -> None:
        while True:
            tasks.start_soon((await self._opened.get()).run)

    def _wake_all(self) -> None:
        for exchange in self.exchanges:
            exchange.wake()

    async def _ask_now(self, patience_s: float, insist: bool) -> set[str] | None:
        """The machines that have answered in full, or None if one is still sending."""
        silence_s = inf if insist else max(patience_s * _SILENT_SHARE, _LEAST_SILENCE_S)
        asked = [(exchange, exchange.ask_afresh()) for exchange in self.exchanges]
        with anyio.move_on_after(patience_s) as waiting:
            for exchange, answered in asked:
                while not answered.is_set() and exchange.silent_for_s() < silence_s:
                    with anyio.move_on_after(_CHECK_INTERVAL_S):
                        await answered.wait()
        if waiting.cancelled_caught:
            return None
        return {one.machine for one, answered in asked if answered.is_set() and one.machine}


class _Exchange:
    def __init__(self, peers: HistoryPeers, channel: Channel) -> None:
        self.machine = ""  # as its last answer gave it
        self._peers = peers
        self._keeper = peers.keeper
        self._channel = channel
        self._copier = Copier()
        self._woken = asyncio.Event()
        self._due_s = 0.0
        self._asked_s = 0.0
        self._wanting: list[anyio.Event] = []  # readers, for whom no ask has left yet
        self._waiting: list[anyio.Event] = []

    def silent_for_s(self) -> float:
        return anyio.current_time() - self._asked_s if self._copier.asking else 0.0

    def wake(self) -> None:
        self._woken.set()

    def ask_afresh(self) -> anyio.Event:
        self._wanting = self._wanting or [anyio.Event()]
        self.wake()
        return self._wanting[0]

    async def run(self) -> None:
        try:
            await self._converse()
        except BadMessage as error:
            self._channel.close(f"protocol error: {error}")
        except Exception as error:
            # The keeper raises the alarm for a file that fails. Anything else is a fault of ours.
            if not isinstance(error, OSError | StorageFailed):
                logger.exception("copying the history failed, and will start again")
            self._leave()
            await anyio.sleep(_RETRY_S)
            self._channel.close("the history cannot be copied just now")
        finally:
            self._leave()
        self._peers.flush()

    def _leave(self) -> None:
        self.machine = ""
        self._peers.exchanges.discard(self)
        for reader in (*self._wanting, *self._waiting):
            reader.set()

    async def _converse(self) -> None:
        copier, channel = self._copier, self._channel
        await self._keeper.catch_up()
        while channel.state is ChannelState.OPEN:
            self._woken = asyncio.Event()
            if not copier.asking and (self._wanting or anyio.current_time() >= self._due_s):
                self._ask()
            if news := copier.news(self._keeper.heads):
                self._send(news)
            if (data := channel.poll_message()) is None:
                with anyio.CancelScope() as waiting:
                    if not copier.asking:
                        waiting.deadline = self._due_s
                    await self._woken.wait()
            elif isinstance(message := copier.handle_message(data), Ask):
                await self._answer(message)
            elif isinstance(message, Answer):
                await self._take(message)
            else:
                self._due_s = 0.0

    def _ask(self) -> None:
        self._waiting += self._wanting
        self._wanting = []
        self._asked_s = anyio.current_time()
        self._due_s = self._asked_s + _ASK_INTERVAL_S
        heads, tips = self._peers.wanted_after(), self._keeper.tips
        self._send(self._copier.ask(heads, bool(self._waiting), tips))

    async def _answer(self, ask: Ask) -> None:
        keeper, theirs, answer = self._keeper, dict(self._copier.theirs), Answer(b"", False)
        if ask.fresh:
            await keeper.take_latest()
        if tips := self._copier.take_tips(keeper.heads):
            await keeper.look_for_forks(tips)
        if is_ahead(heads := keeper.heads, theirs):
            answer = await keeper.ask(WritableArchive.answer, theirs)
        if keeper.problem is None:
            answer.machine = self._peers.node.store.state.machine_id
        self._send(self._copier.answer(answer, heads))

    async def _take(self, answer: Answer) -> None:
        if answer.packed:
            large = len(answer.packed) * _PACKING_RATIO > LARGE_JOB_BYTES
            await self._keeper.change(WritableArchive.take_answer, answer.packed, large=large)
        if not answer.more:
            self.machine = answer.machine
            while self._waiting:
                self._waiting.pop().set()
        else:
            self._due_s = 0.0

    def _send(self, message: bytes) -> None:
        self._channel.send(message)
        self._peers.flush()
