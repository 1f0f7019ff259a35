"""A load generator for both protocols: raw sockets, and every answer checked."""

import select
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from statistics import median
from time import perf_counter, process_time

from attrs import frozen

Scan = Callable[[bytes | bytearray, int], tuple[int, bool]]
Exchange = tuple[bytes, bytes]
"""A request, and bytes that its answer must hold."""

TIMEOUT_S = 600


@frozen
class Endpoint:
    port: int
    scan: Scan
    greeting: bytes = b""  # sent, and answered, once on each connection

    def connect(self) -> "Connection":
        return Connection(self)


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self.socket = socket.create_connection(("127.0.0.1", endpoint.port), TIMEOUT_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._scan = endpoint.scan
        if endpoint.greeting:
            self.ask(endpoint.greeting)

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *error: object) -> None:
        self.socket.close()

    def ask(self, request: bytes) -> bytearray:
        self.socket.sendall(request)
        answer, at, done = bytearray(), 0, False
        while not done:
            if not (piece := self.socket.recv(65536)):
                raise ConnectionError("the server closed the connection")
            answer += piece
            at, done = self._scan(answer, at)
        return answer


def check(answer: bytes | bytearray, expected: bytes) -> None:
    if expected not in answer:
        raise RuntimeError(f"{expected!r} is missing from {bytes(answer[:500])!r}")


def median_ms(endpoint: Endpoint, exchanges: Sequence[Exchange]) -> float:
    """One at a time, on one connection."""
    times = []
    with endpoint.connect() as connection:
        for request, expected in exchanges:
            start = perf_counter()
            answer = connection.ask(request)
            times.append(perf_counter() - start)
            check(answer, expected)
    return median(times) * 1000


def rate(endpoint: Endpoint, connections: int, exchanges: Sequence[Exchange]) -> float:
    """Answers a second, with one request in flight on each connection."""
    with ExitStack() as stack:
        poller = stack.enter_context(select.epoll())
        opened = [stack.enter_context(endpoint.connect()).socket for _ in range(connections)]
        sockets = {each.fileno(): each for each in opened}
        todo, scan = iter(exchanges), endpoint.scan
        waiting: dict[int, tuple[bytes, bytes]] = {}  # what is expected, and what has come so far
        start, cpu_start = perf_counter(), process_time()
        for (number, each), (request, expected) in zip(sockets.items(), todo, strict=False):
            each.settimeout(None)
            poller.register(number, select.EPOLLIN)
            each.sendall(request)
            waiting[number] = expected, b""
        while waiting:
            if not (events := poller.poll(TIMEOUT_S)):
                raise TimeoutError("the server stopped answering")
            for number, _ in events:
                expected, answer = waiting.pop(number)
                if not (piece := sockets[number].recv(65536)):
                    raise ConnectionError("the server closed the connection")
                answer += piece
                if not scan(answer, 0)[1]:
                    waiting[number] = expected, answer
                    continue
                check(answer, expected)
                if following := next(todo, None):
                    sockets[number].sendall(following[0])
                    waiting[number] = following[1], b""
        elapsed = perf_counter() - start
    _warn_if_busy(process_time() - cpu_start, elapsed)
    return len(exchanges) / elapsed


def visit_rate(endpoint: Endpoint, at_once: int, visits: Sequence[Sequence[Exchange]]) -> float:
    """Visits a second. Each connects, makes its exchanges one after another, and closes."""
    todo = iter(visits)
    going: dict[int, tuple[socket.socket, Sequence[Exchange], bytes]] = {}

    def begin_next() -> None:
        if exchanges := next(todo, None):
            opened = socket.socket()
            opened.connect(("127.0.0.1", endpoint.port))
            opened.sendall(exchanges[0][0])
            poller.register(opened, select.EPOLLIN)
            going[opened.fileno()] = opened, exchanges, b""

    with select.epoll() as poller:
        start, cpu_start = perf_counter(), process_time()
        for _ in range(at_once):
            begin_next()
        while going:
            if not (events := poller.poll(TIMEOUT_S)):
                raise TimeoutError("the server stopped answering")
            for number, _ in events:
                opened, exchanges, answer = going.pop(number)
                if not (piece := opened.recv(65536)):
                    raise ConnectionError("the server closed the connection")
                answer += piece
                if not endpoint.scan(answer, 0)[1]:
                    going[number] = opened, exchanges, answer
                    continue
                check(answer, exchanges[0][1])
                if exchanges := exchanges[1:]:
                    opened.sendall(exchanges[0][0])
                    going[number] = opened, exchanges, b""
                else:
                    opened.close()
                    begin_next()
        elapsed = perf_counter() - start
    _warn_if_busy(process_time() - cpu_start, elapsed)
    return len(visits) / elapsed


def _warn_if_busy(cpu_s: float, elapsed_s: float) -> None:
    if (busy := cpu_s / elapsed_s) > 0.9:
        print(f"warning: the load generator was {busy:.0%} busy", file=sys.stderr)
