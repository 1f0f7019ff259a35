"""Moves one connection's bytes, and hands its steps to the runner.

This is an asyncio protocol rather than an anyio stream: a search takes less time than the task
switches of one receive and one send would.
"""

import asyncio
import logging
from math import inf
from time import monotonic, monotonic_ns
from typing import TYPE_CHECKING, Any, Final, cast

from ud_proto.auth.throttle import network_of
from ud_proto.ldap import responses
from ud_proto.ldap.connection import Connection
from ud_proto.ldap.session import CLOSE, START_TLS, SocketStep, Tls
from ud_proto.mapping.results import Result
from ud_proto.steps import PAUSE, Step
from ud_server.net import is_loopback
from ud_server.runtime.buffers import SMALL_BYTES, BufferBudget
from ud_server.runtime.clock import now
from ud_server.runtime.fair_queue import SLOW_US
from ud_server.runtime.runner import Job

if TYPE_CHECKING:
    from ud_server.ldap.server import LdapServer

log = logging.getLogger(__name__)

# Requests that wait behind a running one. Past this, TCP holds the client back.
_MAX_BACKLOG_BYTES: Final = 64 << 10


class LdapProtocol(asyncio.Protocol):
    """The server's watchdog reads ``active_s`` and ``deadline_s``."""

    def __init__(self, server: "LdapServer", tls_first: bool) -> None:
        self._server = server
        self._tls_first = tls_first
        self._transport: asyncio.Transport
        self._connection: Connection
        self._busy = False  # a step is outstanding
        self._reading = self._writable = self._open = True
        self._held_answer = b""  # for the outbox. Nothing may be sent ahead of it.
        self._stalled = False  # a pause waits for the client to read
        self._budget: BufferBudget[LdapProtocol] | None = None  # while it counts in one
        self._job: Job
        self._outstanding: asyncio.Future[Any] | None = None
        self._turns = server.runner.turns
        self.network = ""
        self.active_s = monotonic()
        self.deadline_s = inf  # finite while the client is in the middle of something

    @property
    def is_bound(self) -> bool:
        return self._connection.is_bound

    @property
    def is_busy(self) -> bool:
        return self._busy

    @property
    def unwatched_descriptor(self) -> int | None:
        """The socket, while nothing reads it and so nothing would notice that its client went."""
        if self._reading or not self._open or self._transport.is_closing():
            return None
        descriptor: int = self._transport.get_extra_info("socket").fileno()
        return descriptor

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        server, client = self._server, (transport.get_extra_info("peername") or ("",))[0]
        tls = Tls.ACTIVE if self._tls_first else Tls.OFFERED if server.tls else Tls.UNAVAILABLE
        self._connection = Connection(
            server.accounts, client, loopback=is_loopback(client), tls=tls, results=server.results
        )
        self._job = Job(server.runner, self._connection.owner)
        self.network = network_of(client)
        server.admit(self)

    def connection_lost(self, error: Exception | None) -> None:
        self._open = False
        self._connection.close()
        self._job.close()
        # After an abort, the transport frees what it holds on the loop's next pass.
        self._server.loop.call_soon(self._release_buffers)
        self._server.forget(self)

    def data_received(self, data: bytes) -> None:
        if self._held_answer:
            self.send_held_answer()
        if not self._busy and not self._turns.marked and self._answer_at_once(data):
            return
        self._connection.handle_bytes(data)
        if self._busy:
            if self._reading and self._connection.unread_bytes > _MAX_BACKLOG_BYTES:
                self._reading = False
                self._transport.pause_reading()
        elif self._turns.marked and self._turns.is_marked(self._job.payer, now().monotonic_us):
            self._busy = True
            self._advance_in_turn()
        else:
            self.advance()

    def eof_received(self) -> None:
        self.send_held_answer()

    def _answer_at_once(self, data: bytes) -> bool:
        """What ``advance`` does, for the one case that is worth the microseconds."""
        if not self._open or self._server.buffers.shedding:
            return False
        moment, turns = now(), self._turns
        began_us = moment.monotonic_us
        if began_us > turns.cpu_reading_until_us:
            turns.read_cpu_clock(began_us)
        if (answer := self._connection.answer_at_once(data, moment)) is None:
            return False
        self.active_s = began_us / 1e6
        if (ended_us := monotonic_ns() // 1000) - began_us > SLOW_US:
            turns.mark_if_slow(self._job.payer, ended_us)
        self._held_answer = answer
        self._server.outbox.post(self)
        return True

    def send_held_answer(self) -> None:
        answer, self._held_answer = self._held_answer, b""
        if answer and not self._transport.is_closing():
            self._transport.write(answer)
            if not self._writable:
                self._busy = True
                self._count_buffers(len(answer))
                self._carry_out(PAUSE, True)

    def pause_writing(self) -> None:
        self._writable = False

    def resume_writing(self) -> None:
        self._writable = True
        if self._stalled:
            self._stalled = False
            self._advance_in_turn()

    def advance(self, result: Any = None) -> None:
        if not self._open:
            return
        if self._transport.is_closing():  # and has not told us so yet
            self.connection_lost(None)
            return
        if self._server.buffers.shedding:
            self._busy = True
            self._server.loop.call_soon(self.advance, result)
            return
        moment = now()
        self.active_s, self.deadline_s = moment.monotonic_us / 1e6, inf
        if moment.monotonic_us > self._turns.cpu_reading_until_us:
            self._turns.read_cpu_clock(moment.monotonic_us)
        try:
            data, step = self._connection.advance(moment, result)
        except Exception:
            log.exception("an LDAP operation failed")
            self.hang_up(Result.OTHER, "internal error; see the server's log")
            return
        if data:
            self._transport.write(data)
        if (ended_us := monotonic_ns() // 1000) - moment.monotonic_us > SLOW_US:
            self._turns.mark_if_slow(self._job.payer, ended_us)
        self._busy = step is not None or not self._writable
        self._count_buffers(len(data))
        if self._busy:
            self._carry_out(step or PAUSE, bool(data))
            return
        if self._job.long_read:
            self._job.leave_long_reads()
        if self._connection.unread_bytes:
            self.deadline_s = self.active_s + self._server.limits.stall_s
        if not self._reading:
            self._reading = True
            self._transport.resume_reading()

    def _count_buffers(self, written_bytes: int) -> None:
        held = self._connection.unread_bytes + (0 if self._writable else written_bytes)
        if held >= SMALL_BYTES:
            server = self._server
            budget = server.buffers if self.is_bound else server.anonymous_buffers
            if budget is not self._budget:
                self._release_buffers()
                self._budget = budget
            budget.hold(self, held)
        elif self._budget:
            self._release_buffers()

    def _release_buffers(self) -> None:
        if self._budget:
            self._budget.release(self)
            self._budget = None

    def _advance_in_turn(self) -> None:
        self._advance_after(self._job.next_turn())

    def hang_up(self, result: Result, reason: str) -> None:
        self.send_held_answer()
        if self._open and self._writable and not (self._busy or self._transport.is_closing()):
            self._transport.write(responses.disconnection(result, reason))
            self._close()
        else:
            self.abort()

    def abort(self) -> None:
        self._transport.abort()
        self.connection_lost(None)

    def _close(self) -> None:
        self._open = False
        self.deadline_s = monotonic() + self._server.limits.stall_s
        self._transport.close()

    def _carry_out(self, step: Step | SocketStep, has_sent: bool) -> None:
        if step is PAUSE and (has_sent or not self._writable):
            # The answer is gathered, and now goes at the client's pace.
            self._job.leave_long_reads()
            if self._writable:
                self._advance_in_turn()
            else:
                self._stalled = True
                self.deadline_s = self.active_s + self._server.limits.unread_s
        elif step is CLOSE:
            self._job.close()
            self._close()
        elif step is START_TLS:
            self._job.leave_long_reads()
            self._start_tls()
        else:
            self._advance_after(self._job.start(step))

    def _start_tls(self) -> None:
        # At once, so that no byte of the handshake is taken for LDAP.
        self._transport.pause_reading()
        self._busy = True
        self.deadline_s = monotonic() + self._server.limits.stall_s
        self._advance_after(self._server.loop.create_task(self._shake_hands()))

    async def _shake_hands(self) -> None:
        assert self._server.tls is not None
        loop, context = self._server.loop, self._server.tls
        try:
            transport = await loop.start_tls(self._transport, self, context, server_side=True)
        except OSError:
            transport = None
        if transport is None:
            self.abort()
        else:
            self._transport = transport

    def _advance_after(self, outstanding: asyncio.Future[Any]) -> None:
        self._outstanding = outstanding  # The loop holds a task only weakly.
        outstanding.add_done_callback(self._handle_done)

    def _handle_done(self, task: asyncio.Future[Any]) -> None:
        self._outstanding = None
        if task.cancelled():
            return
        if error := task.exception():
            log.error("an LDAP operation failed", exc_info=error)
            self.abort()
        else:
            self.advance(task.result())
