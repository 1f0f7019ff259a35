"""One client's byte stream, with a record of how long it has kept the server waiting."""

import os
from math import inf
from socket import SO_ERROR, SOL_SOCKET
from time import monotonic

import anyio
from anyio.abc import ByteStream
from anyio.lowlevel import checkpoint
from anyio.streams.tls import TLSStream

from ud_server.http.limits import KIB, Limits
from ud_server.http.tcp_stream import TcpStream
from ud_server.runtime.buffers import BufferBudget

# A reply goes out in slices, so that a slow reader shows progress and a stalled one does not.
_SEND_SLICE_BYTES = 256 * KIB


class ClientGone(Exception):
    """The client closed or broke the connection."""


class Wire:
    """The server's watchdog reads these fields and cancels ``scope``.

    That is far cheaper than a timeout around each read and write.
    """

    def __init__(self, tcp: TcpStream, limits: Limits, buffers: "BufferBudget[Wire]") -> None:
        self.tcp = tcp
        self.stream: ByteStream = tcp  # or TLS over it
        self.network = ""  # of the peer, once that is known
        self.limits = limits
        self.buffers = buffers
        self.scope = anyio.CancelScope()
        self.idle = True
        self.working = False  # on a request whose reply has not begun
        self.closing = False
        self._sent_early = False
        # When the connection opened or last began or finished a request.
        self.since_s = monotonic()
        # Finite only while the server waits for the client.
        self.deadline_s = self.since_s + limits.stall_s

    async def receive(self, deadline_s: float) -> bytes:
        self.deadline_s = deadline_s
        try:
            data = await self.stream.receive()
        except (anyio.EndOfStream, anyio.BrokenResourceError, OSError) as error:
            raise ClientGone from error
        finally:
            self.deadline_s = inf
        while self.buffers.shedding:
            await checkpoint()
        return data

    async def send_eof(self) -> None:
        """TLS has no way to close one direction."""
        if not isinstance(self.stream, TLSStream):
            try:
                await self.stream.send_eof()
            except (anyio.BrokenResourceError, OSError) as error:
                raise ClientGone from error

    def may_still_read(self) -> bool:
        """Whether a client whose input has ended may yet be waiting for its reply.

        Only sending tells, since a closed socket answers with a reset. Every reply starts with the
        same byte, so that is sent early, and a later call sees the reset.
        """
        if isinstance(self.stream, TLSStream):
            return False  # TLS has no way to close one direction
        try:
            if not self._sent_early:
                os.write(self.tcp.socket.fileno(), b"H")
                self._sent_early = True
            return not self.tcp.socket.getsockopt(SOL_SOCKET, SO_ERROR)
        except OSError as error:
            return isinstance(error, BlockingIOError)

    async def send(self, data: bytes) -> None:
        if self._sent_early:
            data, self._sent_early = data[1:], False
        self.buffers.hold(self, len(data))
        try:
            for start in range(0, len(data), _SEND_SLICE_BYTES):
                self.deadline_s = monotonic() + self.limits.stall_s
                await self.stream.send(data[start : start + _SEND_SLICE_BYTES])
        except (anyio.BrokenResourceError, OSError) as error:
            raise ClientGone from error
        finally:
            self.deadline_s = inf
            self.buffers.release(self)
        while self.buffers.shedding:  # The next request may be waiting already.
            await checkpoint()
