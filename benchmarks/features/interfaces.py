"""A feature, and the ways of calling one."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from time import perf_counter
from typing import Any, Self

from anyio.from_thread import start_blocking_portal
from attrs import define, frozen

from benchmarks import http_wire
from benchmarks.load import Connection, Endpoint
from benchmarks.udd import Udd
from ud_client import AsyncClient, Client
from ud_client.steps import Call

INTERFACES = ("HTTP", "Client", "AsyncClient", "ud", "LDAP")


@frozen
class Feature:
    """``call`` takes either client. ``shows`` is text that every interface's answer must hold."""

    name: str
    call: Callable[[Any], object] | None
    ud: Sequence[str] | None = None
    ldap: bytes | None = None
    shows: str = ""
    prepare: Callable[[], None] = lambda: None  # runs before each use, and is not timed
    once: bool = False  # a second use would find nothing to do

    def offers(self, interface: str) -> bool:
        return {"ud": self.ud, "LDAP": self.ldap}.get(interface, self.call) is not None


@define
class _Answer:
    status: int
    headers: Mapping[str, str]
    body: bytes | None

    def read(self) -> bytes | None:
        body, self.body = self.body, None
        return body

    def close(self) -> None:
        pass


class _RawTransport:
    """Carries a client's requests over a plain socket, and counts only the time spent there."""

    def __init__(self, port: int) -> None:
        self.connection = Endpoint(port, partial(http_wire.scan, any_status=True)).connect()
        self.seconds = 0.0

    def send(self, call: Call, timeout_s: float) -> _Answer:
        body = call.body if isinstance(call.body, bytes) else b""
        headers = {"host": "127.0.0.1", "content-length": len(body), **call.headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        request = f"{call.method} {call.target} HTTP/1.1\r\n{lines}\r\n".encode() + body
        start = perf_counter()
        answer = self.connection.ask(request)
        self.seconds += perf_counter() - start
        head, _, content = bytes(answer).partition(b"\r\n\r\n")
        fields = (line.partition(": ") for line in head.decode().split("\r\n")[1:])
        return _Answer(int(head[9:12]), {name: value for name, _, value in fields}, content)

    def close(self) -> None:
        self.connection.socket.close()


class Interfaces:
    """All of them, connected to one node as an admin of the root."""

    def __init__(self, udd: Udd, ldap: Endpoint, timeout_s: float = 600) -> None:
        self._udd = udd
        self._stack = stack = ExitStack()
        self._raw = _RawTransport(udd.http.port)
        self._over_raw = stack.enter_context(Client(udd.url, udd.token, transport=self._raw))
        self._client = stack.enter_context(Client(udd.url, udd.token, timeout=timeout_s))
        self._loop = stack.enter_context(start_blocking_portal())
        awaited = AsyncClient(udd.url, udd.token, timeout=timeout_s)
        self._async_client = stack.enter_context(self._loop.wrap_async_context_manager(awaited))
        self._ldap: Connection = stack.enter_context(ldap.connect())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def seconds(self, interface: str, feature: Feature) -> float:
        """Use the feature once, and check the answer."""
        start = perf_counter()
        answer: object
        if interface == "ud" and feature.ud:
            answer = self._udd.run("ud", *feature.ud)
        elif interface == "LDAP" and feature.ldap:
            answer = self._ldap.ask(feature.ldap)
        elif interface == "AsyncClient":
            answer, start, end = self._loop.call(self._awaited, feature)
        else:
            assert feature.call
            self._raw.seconds = 0.0
            answer = feature.call(self._over_raw if interface == "HTTP" else self._client)
            answer = list(answer) if isinstance(answer, Iterator) else answer
        if interface != "AsyncClient":
            end = perf_counter()
        if feature.shows and feature.shows not in _text(answer):
            raise RuntimeError(f"{feature.name}, {interface}: {feature.shows[:99]!r} is missing")
        return self._raw.seconds if interface == "HTTP" else end - start

    async def _awaited(self, feature: Feature) -> tuple[object, float, float]:
        assert feature.call
        start = perf_counter()
        pending = feature.call(self._async_client)
        if isinstance(pending, AsyncIterator):
            return [item async for item in pending], start, perf_counter()
        assert isinstance(pending, Awaitable)
        return await pending, start, perf_counter()


def _text(answer: object) -> str:
    return answer.decode(errors="replace") if isinstance(answer, bytearray) else str(answer)
