"""Answers datagrams that belong to no connection, keeping nothing until a Retry comes back."""

import os

from aioquic.quic.configuration import SMALLEST_MAX_DATAGRAM_SIZE, QuicConfiguration
from aioquic.quic.connection import QuicConnection
from aioquic.quic.packet import QuicHeader, QuicPacketType, encode_quic_retry
from aioquic.quic.retry import QuicRetryTokenHandler

from ud_server.fabric.tls import CONNECTION_ID_BYTES, VERSIONS
from ud_server.fabric.udp import Address, UdpSocket


class Doorway:
    def __init__(self, udp: UdpSocket, configuration: QuicConfiguration) -> None:
        self._udp = udp
        self._configuration = configuration
        self._tokens = QuicRetryTokenHandler()

    def admit(
        self, header: QuicHeader, size: int, address: Address, now_s: float
    ) -> QuicConnection | None:
        """A new connection, for a caller that has shown it can receive at its address."""
        if (
            header.packet_type != QuicPacketType.INITIAL
            or header.version not in VERSIONS
            or size < SMALLEST_MAX_DATAGRAM_SIZE
        ):
            return None
        if not header.token:
            self._udp.send(self._retry(header, address, now_s), address)
            return None
        try:
            original_id = self._tokens.validate_token(
                address=address,
                destination_cid=header.destination_cid,
                token=header.token,
                now=now_s,
            )
        except ValueError:
            return None
        return QuicConnection(
            configuration=self._configuration,
            original_destination_connection_id=original_id,
            retry_source_connection_id=header.destination_cid,
        )

    def _retry(self, header: QuicHeader, address: Address, now_s: float) -> bytes:
        assert header.version is not None
        retry_id = os.urandom(CONNECTION_ID_BYTES)
        return encode_quic_retry(
            version=header.version,
            source_cid=retry_id,
            destination_cid=header.source_cid,
            original_destination_cid=header.destination_cid,
            retry_token=self._tokens.create_token(
                address=address,
                original_destination_connection_id=header.destination_cid,
                retry_source_connection_id=retry_id,
                now=now_s,
            ),
        )
