"""Listening addresses and TLS settings, for every listener of the daemon."""

import ssl
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple, cast
from urllib.parse import urlsplit

import anyio
from anyio.abc import SocketAttribute, SocketStream
from anyio.streams.stapled import MultiListener

from ud_server.errors import StartupError

_LOOPBACK_FOR_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Read ``HOST:PORT``, with an IPv6 host in brackets. Raises ``ValueError``."""
        parts = urlsplit(f"//{text}")
        if not parts.hostname or parts.port is None or parts.netloc != text:
            raise ValueError(f"{text!r} is not HOST:PORT")
        return cls(parts.hostname, parts.port)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@lru_cache(maxsize=1024)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


async def listen(address: Address) -> MultiListener[SocketStream]:
    try:
        return await anyio.create_tcp_listener(local_host=address.host, local_port=address.port)
    except OSError as error:
        raise StartupError(f"cannot listen on {address}: {error.strerror or error}") from error


def local_address(listener: MultiListener[SocketStream]) -> Address:
    """Where a program on this machine reaches the listener."""
    host, port = cast(tuple[str, int], listener.listeners[0].extra(SocketAttribute.local_address))
    return Address(_LOOPBACK_FOR_WILDCARD.get(host, host), port)


def tls_context(certificate: Path, key: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With no password given, OpenSSL would wait at a prompt for an encrypted key.
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise StartupError(
            f"cannot use {certificate} and {key} as a PEM certificate and its unencrypted key: "
            f"{error.strerror}"
        ) from error
    return context
