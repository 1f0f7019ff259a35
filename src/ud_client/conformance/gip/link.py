"""One QUIC connection to the node under test, which moves only while a check waits on it."""

import socket
import ssl
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Final

from aioquic.quic import events
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.connection import NetworkAddress, QuicConnection

from ud_proto.syntax import parse_endpoint

# A condition may also depend on another thread, which no packet would announce.
_LONGEST_SLEEP_S: Final = 0.02


class Link:
    """Raises ``OSError`` if the address cannot be resolved or routed."""

    def __init__(self, address: str, patience_s: float) -> None:
        self.patience_s = patience_s
        self.connected = False
        self.end_reason: str | None = None
        self.arrived: defaultdict[int, bytearray] = defaultdict(bytearray)  # by stream, unread
        self.ended_streams: set[int] = set()
        endpoint = parse_endpoint(address)
        found = socket.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_DGRAM)
        family = found[0][0]
        self._remote: NetworkAddress = found[0][4]
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        try:
            self._socket.connect(self._remote)
        except OSError:
            self._socket.close()
            raise
        settings = QuicConfiguration(alpn_protocols=["gip/1"], verify_mode=ssl.CERT_NONE)
        self._quic = QuicConnection(configuration=settings)
        self._quic.connect(self._remote, time.monotonic())

    def new_stream(self, one_way: bool = False) -> int:
        stream = self._quic.get_next_available_stream_id(one_way)
        self._quic.send_stream_data(stream, b"")
        return stream

    def write(self, stream: int, data: bytes, end: bool = False) -> None:
        """Sends at once, so that each write is a packet of its own."""
        if self.end_reason is None and self._quic.can_send_stream_data(stream):
            self._quic.send_stream_data(stream, data, end)
            self._transmit()

    def wait(self, condition: Callable[[], object]) -> bool:
        """False if the link ends, or patience runs out, before the condition holds."""
        deadline = time.monotonic() + self.patience_s
        while not condition():
            if self.end_reason is not None or time.monotonic() > deadline:
                return False
            self._turn()
        return True

    def close(self) -> None:
        self._quic.close()
        self._transmit()
        self._socket.close()

    def _turn(self) -> None:
        self._transmit()
        sleep_s = (self._quic.get_timer() or 0) - time.monotonic()
        self._socket.settimeout(min(max(sleep_s, 0.001), _LONGEST_SLEEP_S))
        try:
            self._quic.receive_datagram(self._socket.recv(65_535), self._remote, time.monotonic())
        except TimeoutError:
            self._quic.handle_timer(time.monotonic())
        except OSError as error:
            self.end_reason = str(error)
        while event := self._quic.next_event():
            match event:
                case events.HandshakeCompleted():
                    self.connected = True
                case events.StreamDataReceived():
                    self.arrived[event.stream_id] += event.data
                    if event.end_stream:
                        self.ended_streams.add(event.stream_id)
                case events.StreamReset():
                    self.ended_streams.add(event.stream_id)
                case events.ConnectionTerminated():
                    self.end_reason = event.reason_phrase or "no reason was given"

    def _transmit(self) -> None:
        try:
            for datagram, _ in self._quic.datagrams_to_send(time.monotonic()):
                self._socket.send(datagram)
        except OSError as error:
            self.end_reason = self.end_reason or str(error)
