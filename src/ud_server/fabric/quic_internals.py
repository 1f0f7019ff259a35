"""The only code that touches aioquic's private attributes. A figure that has gone is None."""

from collections.abc import Iterable

from aioquic.quic.congestion.base import register_congestion_control
from aioquic.quic.congestion.reno import RenoCongestionControl
from aioquic.quic.connection import QuicConnection
from aioquic.quic.packet_builder import QuicSentPacket

COUNTING_RENO = "ud-counting-reno"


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


def dismantle(quic: QuicConnection) -> None:
    """Frees a finished connection now. Its many cycles would keep it until a full collection."""
    vars(quic).clear()
