"""Accepts connections, and drops the clients that have gone or would starve the others."""

import asyncio
import logging
import ssl
from collections import Counter
from contextlib import suppress
from math import inf
from socket import socket
from time import monotonic

import anyio
from anyio.abc import SocketAttribute, SocketListener, SocketStream, TaskGroup
from anyio.lowlevel import checkpoint
from anyio.streams.stapled import MultiListener
from anyio.streams.tls import TLSStream

from ud_proto.auth.throttle import network_of
from ud_server.http.connection import Connection
from ud_server.http.guard import Guard
from ud_server.http.hangups import hung_up
from ud_server.http.limits import Limits
from ud_server.http.router import Handler
from ud_server.http.tcp_stream import TcpStream
from ud_server.http.wire import ClientGone, Wire
from ud_server.runtime.buffers import BufferBudget

log = logging.getLogger(__name__)

_WATCH_INTERVAL_S = 0.1
_ACCEPT_RETRY_S = 0.1


class HttpServer:
    def __init__(
        self,
        handler: Handler,
        guard: Guard | None = None,
        tls: ssl.SSLContext | None = None,
        limits: Limits | None = None,
    ) -> None:
        self._handler = handler
        self._guard = guard or Guard(tls=tls is not None)
        self._tls = tls
        self._limits = limits or Limits()
        self._wires: set[Wire] = set()
        self._buffers = BufferBudget(self._limits.buffered_bytes, self._drop)

    async def serve(self, listener: MultiListener[SocketStream], stop: anyio.Event) -> None:
        """Serve until ``stop``, then close ``listener`` and let requests in flight finish."""
        async with anyio.create_task_group() as connections:
            connections.start_soon(self._watch)
            async with listener, anyio.create_task_group() as accepting:
                for socket_listener in listener.listeners:
                    assert isinstance(socket_listener, SocketListener)
                    accepting.start_soon(self._accept, socket_listener, connections)
                await stop.wait()
                accepting.cancel_scope.cancel()
            await self._drain()
            connections.cancel_scope.cancel()

    async def _accept(self, listener: SocketListener, connections: TaskGroup) -> None:
        loop, listening = asyncio.get_running_loop(), listener.extra(SocketAttribute.raw_socket)
        while True:
            await checkpoint()
            try:
                accepted, (peer, *_) = await loop.sock_accept(listening)
            except OSError as error:
                log.warning("cannot accept a connection: %s", error)
                await anyio.sleep(_ACCEPT_RETRY_S)
                continue
            network = network_of(peer)
            if not self._make_room(network) or (stream := await _stream_of(accepted)) is None:
                accepted.close()
                continue
            wire = Wire(stream, self._limits, self._buffers)
            wire.network = network
            self._wires.add(wire)
            connections.start_soon(self._converse, stream, wire, peer)

    async def _converse(self, stream: TcpStream, wire: Wire, peer: str) -> None:
        try:
            with wire.scope:
                if self._tls is not None:
                    wire.stream = await _start_tls(stream, self._tls)
                await Connection(wire, peer, self._guard, self._handler).serve()
        except ClientGone:
            pass
        except Exception:
            log.exception("a response failed part of the way through")
        finally:
            self._wires.discard(wire)
            self._buffers.release(wire)
            await stream.aclose()

    async def _watch(self) -> None:
        while True:
            await anyio.sleep(_WATCH_INTERVAL_S)
            now_s = monotonic()
            for wire in [wire for wire in self._wires if wire.deadline_s < now_s]:
                self._drop(wire)
            for wire in hung_up([w for w in self._wires if w.working and w.deadline_s == inf]):
                self._drop(wire)

    async def _drain(self) -> None:
        with anyio.move_on_after(self._limits.grace_s):
            while self._wires:
                for wire in list(self._wires):
                    wire.closing = True
                    if wire.idle:
                        self._drop(wire)
                await anyio.sleep(0.01)

    def _make_room(self, network: str) -> bool:
        """The network with the most connections gives one up, so a flood costs only itself."""
        if len(self._wires) < self._limits.connections:
            return True
        held = Counter(wire.network for wire in self._wires)
        held[network] += 1
        most = max(held.values())
        theirs = [wire for wire in self._wires if held[wire.network] == most]
        if waited_for := [wire for wire in theirs if wire.deadline_s < inf]:
            self._drop(min(waited_for, key=lambda wire: wire.since_s))
        elif held[network] < most:
            self._drop(max(theirs, key=lambda wire: wire.since_s))  # the least work is wasted
        return len(self._wires) < self._limits.connections

    def _drop(self, wire: Wire) -> None:
        self._wires.discard(wire)
        wire.scope.cancel()


async def _stream_of(accepted: socket) -> TcpStream | None:
    """None if the client has reset the connection already."""
    with anyio.CancelScope(shield=True), suppress(OSError):
        return await TcpStream.of(accepted)
    return None


async def _start_tls(stream: TcpStream, context: ssl.SSLContext) -> TLSStream:
    try:
        # HTTP marks the end of its own messages, and many clients never send close_notify.
        return await TLSStream.wrap(
            stream, server_side=True, ssl_context=context, standard_compatible=False
        )
    except (anyio.EndOfStream, anyio.BrokenResourceError, OSError) as error:
        raise ClientGone from error
