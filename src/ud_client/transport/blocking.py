"""HTTP over blocking sockets, with connections kept for reuse."""

import socket
from collections.abc import Mapping

import h11

from ud_client.steps import Call
from ud_client.transport.origin import Origin, Trust
from ud_client.transport.wire import RECEIVE_BYTES, Wire, response_headers, unreachable


class HttpTransport:
    """Safe to share between threads: each call in flight has a connection to itself."""

    def __init__(self, url: str, *, trust: Trust = None) -> None:
        self._origin = Origin.parse(url)
        self._tls = self._origin.tls_context(trust)
        self._idle: list[_Connection] = []

    def send(self, call: Call, timeout_s: float) -> "_Connection":
        connection = self._reuse() or self._connect(timeout_s)
        try:
            connection.begin(call, timeout_s)
        except BaseException:
            connection.socket.close()
            raise
        return connection

    def close(self) -> None:
        while self._idle:
            self._idle.pop().socket.close()

    def _reuse(self) -> "_Connection | None":
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return None
            if connection.wire.is_fresh(connection.socket.fileno()):
                return connection
            connection.socket.close()

    def _connect(self, timeout_s: float) -> "_Connection":
        origin = self._origin
        try:
            opened = socket.create_connection((origin.host, origin.port), timeout_s)
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                opened = self._tls.wrap_socket(opened, server_hostname=origin.host)
        except OSError as error:
            raise unreachable(origin, error) from error
        return _Connection(opened, Wire(origin), self._idle)


class _Connection:
    status: int
    headers: Mapping[str, str]

    def __init__(self, opened: socket.socket, wire: Wire, idle: list["_Connection"]) -> None:
        self.socket = opened
        self.wire = wire
        self._idle = idle

    def begin(self, call: Call, timeout_s: float) -> None:
        if timeout_s != self.socket.gettimeout():
            self.socket.settimeout(timeout_s)
        for piece in self.wire.request(call):
            try:
                self.socket.sendall(piece)
            except TimeoutError as error:
                raise self.wire.failure(error) from error
            except OSError:
                break  # A server that refuses a body says why before it hangs up.
        head = self._next_event()
        assert isinstance(head, h11.Response)
        self.status, self.headers = head.status_code, response_headers(head)

    def read(self) -> bytes | None:
        event = self._next_event()
        return bytes(event.data) if isinstance(event, h11.Data) else None

    def close(self) -> None:
        if self.wire.rest():
            self._idle.append(self)
        else:
            self.socket.close()

    def _next_event(self) -> h11.Event:
        while (event := self.wire.next_event()) is None:
            try:
                self.wire.receive(self.socket.recv(RECEIVE_BYTES))
            except OSError as error:
                raise self.wire.failure(error) from error
        return event
