"""QUIC settings. TLS only encrypts a link; Noise is what proves who is on it."""

import ssl
from datetime import UTC, datetime

from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.packet import QuicProtocolVersion
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ud_server.fabric.quic_internals import COUNTING_RENO

ALPN = "gip/1"
CONNECTION_ID_BYTES = 8
VERSIONS = [QuicProtocolVersion.VERSION_1.value]
# What fills a jumbo frame. Path discovery tries it first, and then the usual sizes.
_LARGEST_DATAGRAM_BYTES = 8952
# What a stranger can make us hold out of order. It grows sixteenfold as data is delivered.
_FIRST_WINDOW_BYTES = 128 * 1024


def dialling_configuration(idle_s: float, discover_mtu: bool) -> QuicConfiguration:
    return QuicConfiguration(
        is_client=True,
        alpn_protocols=[ALPN],
        congestion_control_algorithm=COUNTING_RENO,
        connection_id_length=CONNECTION_ID_BYTES,
        idle_timeout=idle_s,
        max_data=_FIRST_WINDOW_BYTES,
        max_stream_data=_FIRST_WINDOW_BYTES,
        max_datagram_size=_LARGEST_DATAGRAM_BYTES if discover_mtu else None,
        # Only the directory says where a machine is.
        migrate_to_preferred_address=False,
        supported_versions=VERSIONS,
        verify_mode=ssl.CERT_NONE,
    )


def accepting_configuration(idle_s: float, discover_mtu: bool) -> QuicConfiguration:
    """With a throwaway certificate, which nobody checks."""
    key = Ed25519PrivateKey.generate()
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "gip")])
    configuration = dialling_configuration(idle_s, discover_mtu)
    configuration.is_client = False
    configuration.private_key = key
    configuration.certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=datetime(2000, 1, 1, tzinfo=UTC),
        not_valid_after=datetime(9999, 12, 31, tzinfo=UTC),
    ).sign(key, None)
    return configuration
