"""The only code that touches aioquic's private attributes. A figure that has gone is None."""

from collections.abc import Iterable

from aioquic.quic.congestion.base import register_congestion_control
from aioquic.quic.congestion.reno import RenoCongestionControl
from aioquic.quic.connection import QuicConnection
from aioquic.quic.packet_builder import QuicSentPacket
from aioquic.tls import Epoch

from ud_server.fabric.udp import Address

COUNTING_RENO = "ud-counting-reno"
# Well within the 25 ms that aioquic tells its peers to allow for.
_LONE_ACK_DELAY_S = 0.01


class _CountingReno(RenoCongestionControl):
    lost_packets = 0

    def on_packets_lost(self, *, now: float, packets: Iterable[QuicSentPacket]) -> None:
        lost = list(packets)
        self.lost_packets += len(lost)
        super().on_packets_lost(now=now, packets=lost)


register_congestion_control(COUNTING_RENO, _CountingReno)


def lost_packets(quic: QuicConnection) -> int | None:
    control = getattr(getattr(quic, "_loss", None), "_cc", None)
    return control.lost_packets if isinstance(control, _CountingReno) else None


def path_mtu(quic: QuicConnection) -> int | None:
    return getattr(quic, "_max_datagram_size", None)


def receive_delaying_ack(quic: QuicConnection, data: bytes, address: Address, now_s: float) -> None:
    """A packet is acknowledged with the next one, or after a delay (RFC 9000, section 13.2.2).

    By itself aioquic waits only 1 ms, so both nodes would spend time on the acknowledgement of a
    lone write just when its writer and its first readers are waiting.
    """
    if (space := quic._spaces.get(Epoch.ONE_RTT)) is None:
        quic.receive_datagram(data, address, now_s)
        return
    owed_s, space.ack_at = space.ack_at, None
    quic.receive_datagram(data, address, now_s)
    if space.ack_at is None:
        space.ack_at = owed_s
    else:
        space.ack_at = now_s + _LONE_ACK_DELAY_S if owed_s is None else min(owed_s, space.ack_at)


def dismantle(quic: QuicConnection) -> None:
    """Frees a finished connection now. Its many cycles would keep it until a full collection."""
    vars(quic).clear()
