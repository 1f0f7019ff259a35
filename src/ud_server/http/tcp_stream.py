"""An accepted TCP connection as a byte stream, at less cost than anyio's.

That one stops and restarts reading around each receive, and gives up a pass of the event loop in
each send. Together those take longer than most requests do.
"""

import asyncio
from socket import IPPROTO_TCP, TCP_NODELAY
from socket import socket as Socket
from typing import Final, Self, cast

from anyio import BrokenResourceError, EndOfStream
from anyio.abc import ByteStream
from anyio.lowlevel import checkpoint

# With this much unread, TCP holds the client back.
_MAX_UNREAD_BYTES: Final = 16 << 10


class TcpStream(asyncio.Protocol, ByteStream):
    """For one task. Any call lets other tasks run, except the first send after a receive."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport
        self._unread = b""
        self._reading = self._writable = True
        self._input_ended = self._has_just_received = False
        self._changed: asyncio.Future[None] | None = None

    @classmethod
    async def of(cls, accepted: Socket) -> Self:
        """It then owns the socket. Raises ``OSError``."""
        accepted.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)
        return (await asyncio.get_running_loop().connect_accepted_socket(cls, accepted))[1]

    @property
    def is_open(self) -> bool:
        return not self._transport.is_closing()

    @property
    def socket(self) -> Socket:
        """Only while it is open."""
        return cast(Socket, self._transport.get_extra_info("socket"))

    async def receive(self, max_bytes: int = 64 << 10) -> bytes:
        if self._unread:
            await checkpoint()
        while not self._unread:
            if self._input_ended:
                raise EndOfStream
            if not self._reading and self.is_open:
                self._reading = True
                self._transport.resume_reading()
            await self._next_change()
        data, self._unread = self._unread[:max_bytes], self._unread[max_bytes:]
        self._has_just_received = True
        return data

    async def send(self, item: bytes) -> None:
        """Returns once the kernel has taken all of it."""
        if not self._has_just_received:
            await checkpoint()
        self._has_just_received = False
        if self._transport.is_closing():
            raise BrokenResourceError
        self._transport.write(item)
        while not self._writable:
            await self._next_change()
            if not self.is_open:
                raise BrokenResourceError

    async def send_eof(self) -> None:
        if not self.is_open:
            raise BrokenResourceError
        self._transport.write_eof()

    async def aclose(self) -> None:
        self._unread = b""
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(0)

    def data_received(self, data: bytes) -> None:
        self._unread += data
        if len(self._unread) >= _MAX_UNREAD_BYTES:
            self._reading = False
            self._transport.pause_reading()
        self._wake()

    def eof_received(self) -> bool:
        self._input_ended = True
        self._wake()
        return True  # the client may still be reading

    def connection_lost(self, error: Exception | None) -> None:
        self.eof_received()

    def pause_writing(self) -> None:
        self._writable = False

    def resume_writing(self) -> None:
        self._writable = True
        self._wake()

    def _next_change(self) -> asyncio.Future[None]:
        self._changed = self._loop.create_future()
        return self._changed

    def _wake(self) -> None:
        if self._changed and not self._changed.done():
            self._changed.set_result(None)
