"""HTTP/1.1 for one connection, without its socket: all that the two transports share."""

import select
import time
from collections.abc import Iterator

import h11

from ud_client.errors import ConnectionFailed, NoAnswer, TimedOut
from ud_client.steps import Call
from ud_client.transport.origin import Origin

RECEIVE_BYTES = 64 * 1024
# Well short of a server's idle limit, so that it never closes a connection just as we reuse it.
MAX_IDLE_S = 4.0


class Wire:
    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._http = h11.Connection(h11.CLIENT)
        self._method = ""
        self._idle_since_s = 0.0

    def request(self, call: Call) -> Iterator[bytes]:
        """The bytes to send. A whole body shares one piece with the head."""
        self._method = call.method
        headers = [("host", self._origin.authority), *call.headers.items()]
        body, send = call.body, self._http.send
        if not isinstance(body, bytes):
            if "content-length" not in call.headers:
                headers.append(("transfer-encoding", "chunked"))
        elif body or call.method not in ("GET", "HEAD"):
            headers.append(("content-length", str(len(body))))
        target = self._origin.prefix + call.target
        head = send(h11.Request(method=call.method, target=target, headers=headers))
        if isinstance(body, bytes):
            yield head + send(h11.Data(body)) + send(h11.EndOfMessage())
            return
        yield head
        for piece in filter(None, body):
            yield send(h11.Data(piece))
        if end := send(h11.EndOfMessage()):
            yield end

    def receive(self, data: bytes) -> None:
        """Empty ``data`` is the end of the connection."""
        if not data and self._http.their_state is h11.SEND_RESPONSE:
            raise self.failure(ConnectionError("the server closed the connection"))
        self._http.receive_data(data)

    def next_event(self) -> h11.Response | h11.Data | h11.EndOfMessage | None:
        """``None`` asks for more bytes."""
        try:
            event = self._http.next_event()
            while isinstance(event, h11.InformationalResponse):
                event = self._http.next_event()
        except h11.RemoteProtocolError as error:
            raise self.failure(error) from error
        return event if isinstance(event, h11.Response | h11.Data | h11.EndOfMessage) else None

    def rest(self) -> bool:
        """End the exchange, and say whether the connection can carry another."""
        if self._http.our_state is not h11.DONE or self._http.their_state is not h11.DONE:
            return False
        self._http.start_next_cycle()
        self._idle_since_s = time.monotonic()
        return self._http.trailing_data == (b"", False)

    def is_fresh(self, descriptor: int) -> bool:
        """An idle connection that is readable has been closed by the server."""
        if descriptor < 0 or time.monotonic() - self._idle_since_s > MAX_IDLE_S:
            return False
        if not hasattr(select, "poll"):  # Windows, whose select takes any descriptor.
            return not select.select([descriptor], [], [], 0)[0]
        poll = select.poll()
        poll.register(descriptor, select.POLLIN)
        return not poll.poll(0)

    def failure(self, cause: Exception) -> NoAnswer:
        doubt = "" if self._method in ("GET", "HEAD") else "; the write may have been applied"
        if isinstance(cause, TimeoutError):
            return TimedOut(f"{self._origin.url} did not answer in time{doubt}")
        return NoAnswer(f"no whole answer from {self._origin.url}: {_reason(cause)}{doubt}")


def response_headers(response: h11.Response) -> dict[str, str]:
    return {name.decode(): value.decode("latin-1") for name, value in response.headers}


def unreachable(origin: Origin, cause: Exception) -> ConnectionFailed:
    return ConnectionFailed(f"cannot connect to {origin.url}: {_reason(cause)}")


def _reason(cause: Exception) -> str:
    return getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
