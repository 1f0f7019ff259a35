"""HTTP over anyio streams, with connections kept for reuse."""

from collections.abc import Mapping

import anyio
import h11
from anyio.abc import ByteStream, SocketAttribute
from anyio.streams.tls import TLSStream

from ud_client.steps import Call
from ud_client.transport.origin import Origin, Trust
from ud_client.transport.wire import RECEIVE_BYTES, Wire, response_headers, unreachable

# Further calls wait their turn, so that a burst of tasks stays under a server's connection limit.
MAX_CONNECTIONS = 100

_BROKEN = (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError)


class AsyncHttpTransport:
    """Safe to share between tasks: each call in flight has a connection to itself."""

    def __init__(self, url: str, *, trust: Trust = None) -> None:
        self._origin = Origin.parse(url)
        self._tls = self._origin.tls_context(trust)
        self._idle: list[_Connection] = []
        self._long_reads = anyio.Semaphore(MAX_CONNECTIONS, fast_acquire=True)

    async def send(self, call: Call, timeout_s: float) -> "_Connection":
        await self._long_reads.acquire()
        connection = None
        try:
            connection = await self._reuse() or await self._connect(timeout_s)
            await connection.begin(call, timeout_s)
        except BaseException:
            self._long_reads.release()
            if connection:
                await anyio.aclose_forcefully(connection.stream)
            raise
        return connection

    async def aclose(self) -> None:
        while self._idle:
            await anyio.aclose_forcefully(self._idle.pop().stream)

    async def release(self, connection: "_Connection") -> None:
        self._long_reads.release()
        if connection.wire.rest():
            self._idle.append(connection)
        else:
            await anyio.aclose_forcefully(connection.stream)

    async def _reuse(self) -> "_Connection | None":
        while self._idle:
            connection = self._idle.pop()
            if connection.wire.is_fresh(connection.socket.fileno()):
                return connection
            await anyio.aclose_forcefully(connection.stream)
        return None

    async def _connect(self, timeout_s: float) -> "_Connection":
        origin = self._origin
        stream: ByteStream | None = None
        try:
            with anyio.fail_after(timeout_s):
                stream = await anyio.connect_tcp(origin.host, origin.port)
                if self._tls:
                    stream = await TLSStream.wrap(
                        stream,
                        hostname=origin.host,
                        ssl_context=self._tls,
                        standard_compatible=False,
                    )
        except BaseException as error:
            if stream:
                await anyio.aclose_forcefully(stream)
            if isinstance(error, (*_BROKEN, anyio.EndOfStream)):
                raise unreachable(origin, error) from error
            raise
        return _Connection(stream, Wire(origin), self)


class _Connection:
    status: int
    headers: Mapping[str, str]

    def __init__(self, stream: ByteStream, wire: Wire, owner: AsyncHttpTransport) -> None:
        self.stream = stream
        self.socket = stream.extra(SocketAttribute.raw_socket)
        self.wire = wire
        self._owner = owner
        self._timeout_s = 0.0

    async def begin(self, call: Call, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        for piece in self.wire.request(call):
            try:
                with anyio.fail_after(timeout_s):
                    await self.stream.send(piece)
            except TimeoutError as error:
                raise self.wire.failure(error) from error
            except _BROKEN:
                break  # A server that refuses a body says why before it hangs up.
        head = await self._next_event()
        assert isinstance(head, h11.Response)
        self.status, self.headers = head.status_code, response_headers(head)

    async def read(self) -> bytes | None:
        event = await self._next_event()
        return bytes(event.data) if isinstance(event, h11.Data) else None

    async def aclose(self) -> None:
        await self._owner.release(self)

    async def _next_event(self) -> h11.Event:
        while (event := self.wire.next_event()) is None:
            try:
                with anyio.fail_after(self._timeout_s):
                    self.wire.receive(await self.stream.receive(RECEIVE_BYTES))
            except anyio.EndOfStream:
                self.wire.receive(b"")
            except _BROKEN as error:
                raise self.wire.failure(error) from error
        return event
