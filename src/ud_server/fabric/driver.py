"""Runs a ``Fabric`` over aioquic. It moves bytes and keeps time, and decides nothing."""

import logging
import random
from asyncio import BaseTransport, Event
from collections.abc import Callable
from functools import partial
from math import inf
from typing import cast

import anyio
from aioquic.asyncio.fragmentation import prevent_fragmentation
from aioquic.buffer import Buffer
from aioquic.quic import events
from aioquic.quic.connection import QuicConnection
from aioquic.quic.packet import pull_quic_header

from ud_proto.api.payloads.fabric import QuicStats
from ud_proto.clock import Now
from ud_proto.gip.commands import Close, Command, Dial
from ud_proto.gip.fabric import Fabric, seconds
from ud_proto.syntax import parse_endpoint
from ud_server.fabric import tls
from ud_server.fabric.alarm_clock import AlarmClock
from ud_server.fabric.connection import Connection
from ud_server.fabric.doorway import Doorway
from ud_server.fabric.quic_internals import dismantle
from ud_server.fabric.udp import Address, UdpSocket, endpoint_of
from ud_server.runtime import clock

_log = logging.getLogger(__name__)
# aioquic warns of each bad packet, which would let anyone fill the log.
logging.getLogger("quic").setLevel(logging.ERROR)
# After a fault, so that one that comes back at once cannot take the whole loop and fill the log.
_REST_S = 1.0


class QuicDriver:
    """``work`` is called before each poll of the fabric, and says when it must be called again."""

    def __init__(
        self, fabric: Fabric, udp: UdpSocket, accepting: bool, work: Callable[[Now], float]
    ) -> None:
        self._fabric = fabric
        self._udp = udp
        self._accepting = accepting
        self._work = work
        self._work_due_s = inf
        self.on_flushed: Callable[[], None] = lambda: None
        settings = fabric.timing.idle_s, prevent_fragmentation(cast(BaseTransport, udp))
        self._dialling = tls.dialling_configuration(*settings)
        self._doorway = Doorway(udp, tls.accepting_configuration(*settings))
        self._by_link: dict[int, Connection] = {}
        self._by_id: dict[bytes, Connection] = {}
        self._touched: set[Connection] = set()
        self._dials: list[Dial] = []
        self._has_dials = Event()
        self._alarm = AlarmClock(partial(self.flush, timers=True))
        self._rested_s = -inf

    async def run(self) -> None:
        """Until cancelled; then it says goodbye to every peer."""
        try:
            self._alarm.start()
            with self._udp.watched(self._read):
                async with anyio.create_task_group() as tasks:
                    while True:
                        await self._has_dials.wait()
                        self._has_dials.clear()
                        while self._dials:
                            tasks.start_soon(self._dial, self._dials.pop(0))
        finally:
            self.flush()
            self._alarm.stop()
            self._obey(self._fabric.shut_down(clock.now()))

    def stats(self, link: int) -> QuicStats | None:
        connection = self._by_link.get(link)
        return connection.stats() if connection else None

    def wake(self) -> None:
        """Flush on the next pass of the loop."""
        self._alarm.ring()

    def flush(self, timers: bool = False) -> None:
        """A fault in here costs the links, which are dialled again, and never the caller's task."""
        try:
            if timers:
                self._handle_timers()
            self._exchange()
            self.on_flushed()
        except Exception:
            _log.exception("the links to other nodes failed, and will start again")
            self._rested_s = seconds(clock.now()) + _REST_S
            for connection in list(self._by_link.values()):
                self._lose(connection, "an internal error", clock.now())
            self._fabric.request_review()
        self._alarm.set(self._next_deadline_s())

    def _exchange(self) -> None:
        while True:
            now = clock.now()
            for connection in list(self._touched):
                self._report_events(connection, now)
            self._work_due_s = self._work(now)
            self._obey(self._fabric.poll_commands(now))
            if not self._transmit():
                break

    def _read(self) -> None:
        now, connections = clock.now(), len(self._by_link)
        for datagram, address in self._udp.drain():
            self._receive(datagram, address, now)
            if len(self._by_link) > connections:
                break  # a TLS handshake is work enough for one pass of the loop
        if not self._alarm.has_rung:  # a busy link has one flush in each pass, not two
            self.flush(timers=True)

    def _receive(self, datagram: bytes, address: Address, now: Now) -> None:
        try:
            header = pull_quic_header(Buffer(data=datagram), tls.CONNECTION_ID_BYTES)
        except ValueError:
            return
        connection = self._by_id.get(header.destination_cid)
        if connection is None and self._accepting:
            quic = self._doorway.admit(header, len(datagram), address, seconds(now))
            if quic is not None:
                link = self._fabric.handle_accepted(str(endpoint_of(address)), now)
                connection = self._add(link, quic)
                self._route(header.destination_cid, connection)
        if connection is not None:
            self._touched.add(connection)
            try:
                connection.receive(datagram, address, seconds(now))
            except Exception:
                # Anyone can send us a packet, so a fault in parsing one must cost only its link.
                _log.exception("a datagram from %s could not be handled", endpoint_of(address))
                self._lose(connection, "a datagram could not be handled", now)

    async def _dial(self, dial: Dial) -> None:
        try:
            addresses = await self._udp.resolve(parse_endpoint(dial.address))
        except OSError as error:
            self._fabric.handle_lost(dial.link, error.strerror or str(error), clock.now())
        else:
            if dial.link in self._fabric.links:
                connection = self._add(dial.link, QuicConnection(configuration=self._dialling))
                # Each of a name's addresses is tried as the dial is repeated.
                connection.quic.connect(random.choice(addresses), seconds(clock.now()))
                if error_sending := connection.transmit(seconds(clock.now())):
                    self._lose(connection, str(error_sending.strerror), clock.now())
        self.flush()

    def _handle_timers(self) -> None:
        now_s = seconds(clock.now())
        for connection in self._by_link.values():
            if connection.timer_s <= now_s:
                connection.quic.handle_timer(now_s)
                self._touched.add(connection)

    def _next_deadline_s(self) -> float:
        timers_s = (connection.timer_s for connection in self._by_link.values())
        return max(self._rested_s, min(self._fabric.deadline_s, self._work_due_s, *timers_s))

    def _report_events(self, connection: Connection, now: Now) -> None:
        fabric, link = self._fabric, connection.link
        while event := connection.quic.next_event():
            match event:
                case events.StreamDataReceived():
                    fabric.handle_data(link, event.stream_id, event.data, event.end_stream, now)
                case events.StreamReset():
                    fabric.handle_reset(link, event.stream_id, now)
                case events.HandshakeCompleted():
                    fabric.handle_connected(link, now)
                case events.ConnectionIdIssued():
                    self._route(event.connection_id, connection)
                case events.ConnectionIdRetired():
                    connection.ids.discard(event.connection_id)
                    self._by_id.pop(event.connection_id, None)
                case events.ConnectionTerminated():
                    self._lose(connection, event.reason_phrase or "closed by the peer", now)
                    return

    def _obey(self, commands: list[Command]) -> None:
        for command in commands:
            if isinstance(command, Dial):
                self._dials.append(command)
                self._has_dials.set()
            elif connection := self._by_link.get(command.link):
                self._touched.add(connection)
                if isinstance(command, Close):
                    # No closing period is kept, so a closed link holds no memory.
                    connection.close(command.reason, seconds(clock.now()))
                    self._forget(connection)
                else:
                    connection.obey(command)

    def _transmit(self) -> bool:
        """Whether the fabric has more to say as a result."""
        touched, self._touched = self._touched, set()
        for connection in touched:
            now = clock.now()
            connection.transmit(seconds(now))
            self._report_events(connection, now)
        return self._fabric.deadline_s == -inf

    def _add(self, link: int, quic: QuicConnection) -> Connection:
        connection = self._by_link[link] = Connection(link, quic, self._udp)
        self._route(quic.host_cid, connection)
        return connection

    def _route(self, connection_id: bytes, connection: Connection) -> None:
        connection.ids.add(connection_id)
        self._by_id[connection_id] = connection

    def _lose(self, connection: Connection, reason: str, now: Now) -> None:
        self._forget(connection)
        self._fabric.handle_lost(connection.link, reason, now)

    def _forget(self, connection: Connection) -> None:
        self._by_link.pop(connection.link, None)
        self._touched.discard(connection)
        while connection.ids:
            self._by_id.pop(connection.ids.pop(), None)
        dismantle(connection.quic)
