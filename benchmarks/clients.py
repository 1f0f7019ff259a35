"""What our clients add: the start of ``ud``, and a ``Client`` call beside a bare h11 one."""

import socket
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from time import perf_counter

import h11

from benchmarks import data
from benchmarks.load import check
from benchmarks.rows import Row
from benchmarks.udd import BIN, Udd
from ud_client import Client

STARTS = 21
CALLS = 3000
USERS = 1000


class BareClient:
    """Sends a request and gathers the body, without decoding it."""

    def __init__(self, udd: Udd) -> None:
        self.socket = socket.create_connection(("127.0.0.1", udd.http.port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._headers = [("host", "127.0.0.1"), ("authorization", f"Bearer {udd.token}")]
        self._http = h11.Connection(h11.CLIENT)

    def get(self, target: str) -> bytes:
        http, body = self._http, b""
        events = h11.Request(method="GET", target=target, headers=self._headers), h11.EndOfMessage()
        self.socket.sendall(b"".join(http.send(event) or b"" for event in events))
        while not isinstance(event := http.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                http.receive_data(self.socket.recv(65536))
            elif isinstance(event, h11.Data):
                body += event.data
        http.start_next_cycle()
        return body


def rows(folder: Path, users: int) -> Iterator[Row]:
    yield Row("`ud --help`", median(_help_ms() for _ in range(STARTS)), 150, "ms", 1, "limit")
    with Udd(folder / "udd") as udd:
        udd.create_domain()
        udd.start()
        udd.seed(USERS)
        bare = BareClient(udd)
        with Client(udd.url, udd.token) as client, bare.socket:
            ours, peer = _call_ms(
                lambda guid: client.get(guid).name.encode(),
                lambda guid: bare.get(f"/api/objects/{guid}"),
            )
    yield Row("`Client.get` of a user", ours, peer, "ms", 0.5, "bare h11")


def _help_ms() -> float:
    start = perf_counter()
    done = subprocess.run([BIN / "ud", "--help"], capture_output=True, check=True)
    elapsed = perf_counter() - start
    check(done.stdout, b"import")
    return elapsed * 1000


def _call_ms(*readers: Callable[[str], bytes]) -> list[float]:
    """Each reader's median. They take turns, so that a noisy moment hits them alike."""
    times: list[list[float]] = [[] for _ in readers]
    for turn in range(CALLS):
        guid, name = data.user_guid(turn % USERS), data.user_name(turn % USERS).encode()
        for read, taken in zip(readers, times, strict=True):
            start = perf_counter()
            answer = read(guid)
            taken.append(perf_counter() - start)
            check(answer, name)
    return [median(taken) * 1000 for taken in times]
