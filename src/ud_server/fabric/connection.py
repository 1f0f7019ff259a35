"""One QUIC connection, and the bytes that it has put on the wire."""

from math import inf

from aioquic.quic.connection import QuicConnection

from ud_proto.api.payloads.fabric import QuicStats
from ud_proto.gip.commands import Abort, Ping, Write
from ud_server.fabric.quic_internals import lost_packets, path_mtu, receive_delaying_ack
from ud_server.fabric.udp import Address, UdpSocket


class Connection:
    def __init__(self, link: int, quic: QuicConnection, udp: UdpSocket) -> None:
        self.link = link
        self.quic = quic
        self.ids: set[bytes] = set()
        self.timer_s = inf
        self._udp = udp
        self._bytes_sent = self._bytes_received = 0
        if quic.configuration.max_datagram_size:
            quic.enable_path_mtu_discovery()

    def receive(self, datagram: bytes, address: Address, now_s: float) -> None:
        self._bytes_received += len(datagram)
        receive_delaying_ack(self.quic, datagram, address, now_s)

    def obey(self, command: Write | Abort | Ping) -> None:
        quic = self.quic
        match command:
            case Write():
                if quic.can_send_stream_data(command.stream):
                    quic.send_stream_data(command.stream, command.data, command.end)
            case Abort():
                # A stream's slot is free only once both directions have ended.
                quic.reset_stream(command.stream, 0)
                quic.stop_stream(command.stream, 0)
            case Ping():
                quic.send_ping(0)

    def close(self, reason: str, now_s: float) -> None:
        self.transmit(now_s)
        self.quic.close(reason_phrase=reason)
        self.transmit(now_s)

    def transmit(self, now_s: float) -> OSError | None:
        """Gives the system's reason if it would not send."""
        failure = None
        for datagram, address in self.quic.datagrams_to_send(now_s):
            failure = self._udp.send(datagram, address)
            if failure is None:
                self._bytes_sent += len(datagram)
        timer_s = self.quic.get_timer()
        self.timer_s = inf if timer_s is None else timer_s
        return failure

    def stats(self) -> QuicStats:
        statistics = self.quic.get_statistics()
        rtt_s = statistics.smoothed_rtt
        return QuicStats(
            rtt_ms=None if rtt_s is None else round(rtt_s * 1000, 3),
            congestion_window=statistics.congestion_window,
            lost_packets=lost_packets(self.quic),
            mtu=path_mtu(self.quic),
            bytes_sent=self._bytes_sent,
            bytes_received=self._bytes_received,
        )
