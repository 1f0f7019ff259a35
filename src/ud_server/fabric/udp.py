"""The one UDP socket that both dials and accepts."""

import asyncio
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import anyio

from ud_proto.syntax import Endpoint

Address = tuple[Any, ...]

_BUFFER_BYTES = 4 * 1024 * 1024  # holds a burst while the loop is busy; the kernel may give less
_MAX_DATAGRAM_BYTES = 65535
_DATAGRAMS_PER_TURN = 64


class UdpSocket:
    """Raises ``OSError`` if ``bind`` cannot be had. ``[::]`` serves IPv4 as well."""

    def __init__(self, bind: Endpoint) -> None:
        family, *_, address = socket.getaddrinfo(bind.host, bind.port, type=socket.SOCK_DGRAM)[0]
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        try:
            if family == socket.AF_INET6:
                self._socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            self._socket.bind(address)
        except OSError:
            self._socket.close()
            raise
        self._socket.setblocking(False)
        for option in (socket.SO_RCVBUF, socket.SO_SNDBUF):
            with suppress(OSError):
                self._socket.setsockopt(socket.SOL_SOCKET, option, _BUFFER_BYTES)
        self.bound = endpoint_of(self._socket.getsockname())

    def get_extra_info(self, name: str) -> socket.socket:
        """What aioquic asks of an asyncio transport, in order to set the socket's options."""
        return self._socket

    async def resolve(self, endpoint: Endpoint) -> list[Address]:
        return await anyio.to_thread.run_sync(self._resolve, endpoint, abandon_on_cancel=True)

    async def wait_readable(self) -> None:
        await anyio.wait_readable(self._socket)

    @contextmanager
    def watched(self, on_readable: Callable[[], None]) -> Iterator[None]:
        """It is called in each pass of the event loop for as long as a datagram waits."""
        loop, descriptor = asyncio.get_running_loop(), self._socket.fileno()
        loop.add_reader(descriptor, on_readable)
        try:
            yield
        finally:
            loop.remove_reader(descriptor)

    def drain(self) -> Iterator[tuple[bytes, Address]]:
        for _ in range(_DATAGRAMS_PER_TURN):
            try:
                yield self._socket.recvfrom(_MAX_DATAGRAM_BYTES)
            except BlockingIOError:
                return
            except ConnectionError:
                continue  # an earlier datagram bounced

    def send(self, datagram: bytes, address: Address) -> OSError | None:
        """A datagram that cannot go is as good as lost, and QUIC sends its contents again."""
        try:
            self._socket.sendto(datagram, address)
        except OSError as error:
            return error
        return None

    def close(self) -> None:
        self._socket.close()

    def _resolve(self, endpoint: Endpoint) -> list[Address]:
        family = self._socket.family
        flags = socket.AI_V4MAPPED | socket.AI_ALL if family == socket.AF_INET6 else 0
        found = socket.getaddrinfo(
            endpoint.host, endpoint.port, family, socket.SOCK_DGRAM, flags=flags
        )
        return [address for *_, address in found]


def endpoint_of(address: Address) -> Endpoint:
    return Endpoint(address[0], address[1])
