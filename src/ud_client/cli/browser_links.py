"""Links for a browser, which is seldom on the node's own machine."""

import socket
from pathlib import Path
from urllib.parse import urlsplit

from ud_client.cli.context import Context
from ud_client.transport.origin import is_loopback


def browser_link(context: Context, link: str) -> str:
    """A data folder names the address that was bound, but a browser needs the certificate's."""
    parts, certificate = urlsplit(link), context.server.certificate
    hosts = _public_hosts(certificate) if certificate else []
    if hosts and parts.hostname not in hosts:
        # Nodes may share a certificate, and a console link works only at the one that made it.
        machine = _first_label(socket.gethostname())
        name = next((host for host in hosts if _first_label(host) == machine), hosts[0])
        host = f"[{name}]" if ":" in name else name
        parts = parts._replace(netloc=host if parts.port == 443 else f"{host}:{parts.port}")
    return parts.geturl()


def works_only_here(link: str) -> bool:
    return is_loopback(urlsplit(link).hostname or "")


def _first_label(host: str) -> str:
    return host.partition(".")[0].lower()


def _public_hosts(certificate: Path) -> list[str]:
    from cryptography import x509  # Slow to import, and few commands need it.

    extensions = x509.load_pem_x509_certificate(certificate.read_bytes()).extensions
    try:
        names = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return []
    addresses = map(str, names.get_values_for_type(x509.IPAddress))
    hosts = [*names.get_values_for_type(x509.DNSName), *addresses]
    return [host for host in hosts if "*" not in host and not is_loopback(host)]
