"""A blocking QUIC link to a daemon of the test's own, for bytes that no fabric would send."""

import time
from contextlib import suppress

from aioquic.quic import events
from aioquic.quic.connection import QuicConnection

from tests.fabric.udp_relay import loopback_socket
from ud_server.fabric.tls import dialling_configuration


class RawLink:
    def __init__(self, port):
        self.received, self.closed, self.connected = {}, False, False
        self._udp, self._target = loopback_socket(), ("127.0.0.1", port)
        self._udp.settimeout(0.02)
        self._quic = QuicConnection(configuration=dialling_configuration(60, False))
        self._quic.connect(self._target, time.monotonic())

    def __enter__(self):
        self.run_until(lambda: self.connected)
        return self

    def __exit__(self, *_):
        self._udp.close()

    def write(self, stream, data):
        self._quic.send_stream_data(stream, data)
        self._transmit()

    def read(self, stream):
        self.run_until(lambda: self.received.get(stream))
        return self.received.pop(stream)

    def run_until(self, condition):
        deadline = time.monotonic() + 60
        self._transmit()
        while not condition():
            assert time.monotonic() < deadline
            with suppress(TimeoutError):
                self._quic.receive_datagram(self._udp.recv(65535), self._target, time.monotonic())
            self._quic.handle_timer(time.monotonic())
            while event := self._quic.next_event():
                self.connected |= isinstance(event, events.HandshakeCompleted)
                self.closed |= isinstance(event, events.ConnectionTerminated)
                if isinstance(event, events.StreamDataReceived):
                    stream = event.stream_id
                    self.received[stream] = self.received.get(stream, b"") + event.data
            self._transmit()

    def _transmit(self):
        for datagram, address in self._quic.datagrams_to_send(time.monotonic()):
            self._udp.sendto(datagram, address)
        self._quic.get_timer()
