"""A loopback UDP relay that drops, delays, repeats and so reorders datagrams."""

import heapq
import selectors
import socket
import threading
import time
from itertools import count
from math import inf
from random import Random


def loopback_socket():
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
    udp.bind(("127.0.0.1", 0))
    return udp


class UdpRelay:
    """Callers send to ``address`` and reach ``target_port``. Set ``cut`` to pass nothing."""

    def __init__(self, target_port, *, drop=0.0, delay_s=0.0, seed=0):
        self.target_port, self.drop, self.delay_s = target_port, drop, delay_s
        self.cut = False
        self.passed_bytes, self.cut_after_bytes = 0, inf
        self._random = Random(seed)
        self._front = loopback_socket()
        self.address = f"127.0.0.1:{self._front.getsockname()[1]}"
        self._backs = {}
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._front, selectors.EVENT_READ)
        self._held, self._order = [], count()
        self._running = True
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._running = False
        self._thread.join()
        for closing in (self._selector, self._front, *self._backs.values()):
            closing.close()

    def _run(self):
        while self._running:
            wait_s = self._held[0][0] - time.monotonic() if self._held else 0.05
            for key, _ in self._selector.select(max(0, wait_s)):
                datagram, source = key.fileobj.recvfrom(65535)
                if key.fileobj is self._front:
                    self._hold(self._back_for(source), datagram, ("127.0.0.1", self.target_port))
                else:
                    self._hold(self._front, datagram, key.data)
            while self._held and self._held[0][0] <= time.monotonic():
                *_, udp, datagram, destination = heapq.heappop(self._held)
                udp.sendto(datagram, destination)

    def _back_for(self, caller):
        if caller not in self._backs:
            self._backs[caller] = loopback_socket()
            self._selector.register(self._backs[caller], selectors.EVENT_READ, caller)
        return self._backs[caller]

    def _hold(self, udp, datagram, destination):
        if self.cut or self._random.random() < self.drop:
            return
        self.passed_bytes += len(datagram)
        if self.passed_bytes > self.cut_after_bytes:
            self.cut = True
        for _ in range(2 if self._random.random() < self.drop else 1):
            due_s = time.monotonic() + self._random.uniform(0, self.delay_s)
            heapq.heappush(self._held, (due_s, next(self._order), udp, datagram, destination))
