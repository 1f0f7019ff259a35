"""The certificate that every listener presents, which can be replaced while they run."""

import re
import ssl
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ud_proto.api.routes.monitoring import Sample
from ud_server.net import tls_context

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


class ServedCertificate:
    """Listeners keep ``context``. ``pem`` is the node's own certificate, without its chain."""

    def __init__(self, chain: Path, key: Path) -> None:
        self._chain = chain
        self._key = key
        self.reload()
        self.context = self._current
        # Loading into the one context would keep an old certificate with another kind of key.
        self.context.sni_callback = self._use_current

    def reload(self) -> None:
        """Raises ``StartupError`` or ``OSError``, and then goes on with what it had."""
        current = tls_context(self._chain, self._key)
        self.pem = b"".join(_CERTIFICATE.findall(self._chain.read_bytes())[:1])
        self._current = current

    def samples(self) -> Iterator[Sample]:
        from cryptography.x509 import load_pem_x509_certificate

        with suppress(ValueError):  # OpenSSL takes some that this stricter reader does not
            yield Sample(
                "ud_tls_certificate_expiry_timestamp_seconds",
                "When the certificate being served expires, in Unix time.",
                int(load_pem_x509_certificate(self.pem).not_valid_after_utc.timestamp()),
            )

    def _use_current(self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        connection.context = self._current
