"""Runs a node's ``Member`` on its socket, in step with its log."""

import logging
from collections.abc import Callable, Sequence
from importlib import import_module
from math import inf
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread

from ud_proto.clock import Now
from ud_proto.gip.fabric import Event
from ud_proto.gip.member import Member
from ud_server.fabric.udp import UdpSocket
from ud_server.storage.log import Log

if TYPE_CHECKING:
    from ud_proto.api.payloads.fabric import QuicStats
    from ud_server.fabric.driver import QuicDriver

logger = logging.getLogger(__name__)

_WORTH_LOGGING: Sequence[str] = ("cloned", "sync-refused", "protocol-error", "cut-off")


class FabricHost:
    """QUIC is loaded only once there is someone to talk to, which a lone node may never have."""

    def __init__(self, member: Member, log: Log, udp: UdpSocket, accepting: bool) -> None:
        self.member = member
        self.bind = str(udp.bound)
        self.port_was_taken = False
        self._log = log
        self._udp = udp
        self._accepting = accepting
        self._driver: QuicDriver | None = None
        self._advanced_at = -1  # the log's position after the last ``advance``
        self._alone = anyio.CancelScope()
        self._waiters: dict[anyio.Event, Callable[[], object]] = {}
        member.fabric.observer = _log_event
        # A message leaves only once its frames are durable, but can be made during their fsync.
        log.on_commit_begun = self._prepare_messages
        log.on_durable.append(self._follow_log)

    async def run(self) -> None:
        """Until cancelled."""
        if self.member.is_idle:
            with self._alone:
                await self._udp.wait_readable()
            # Requests are being served by now, and need not wait for all of the import.
            await to_thread.run_sync(import_module, "ud_server.fabric.driver")
        from ud_server.fabric.driver import QuicDriver

        self._driver = QuicDriver(self.member.fabric, self._udp, self._accepting, self._work)
        self._driver.on_flushed = self._check_waiters
        try:
            await self._driver.run()
        finally:
            self._driver = None

    def stats(self, link: int) -> "QuicStats | None":
        return self._driver.stats(link) if self._driver else None

    def wake(self) -> None:
        if self._driver:
            self._driver.wake()
        else:
            self._alone.cancel()

    async def until(self, condition: Callable[[], object], timeout_s: float | None) -> None:
        if condition():
            return
        met = anyio.Event()
        self._waiters[met] = condition
        self.wake()
        try:
            with anyio.move_on_after(timeout_s):
                await met.wait()
        finally:
            del self._waiters[met]

    def _prepare_messages(self) -> None:
        if self._advanced_at != self.member.node.log_position:  # or it is what a peer has just sent
            self._follow_log()

    def _follow_log(self) -> None:
        if not self.member.is_idle:
            self.wake()

    def _work(self, now: Now) -> float:
        fabric = self.member.fabric
        try:
            due_s = self.member.advance(self._log.durable_position, now)
        except Exception:
            # One message that trips a fault must not stop every node that it reaches.
            logger.exception("replication failed, and will start again")
            for link in list(fabric.links.values()):
                fabric.close(link, "an internal error")
            return inf
        self._advanced_at = self.member.node.log_position
        return due_s

    def _check_waiters(self) -> None:
        for met, condition in self._waiters.items():
            if condition():
                met.set()


def _log_event(event: Event) -> None:
    if event.kind in _WORTH_LOGGING:
        subject = f"{event.kind} with {event.name!r}" if event.name else event.kind
        logger.warning("%s: %s", subject, event.detail)
