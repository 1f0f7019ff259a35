"""Where a server is."""

import ipaddress
import os
from typing import TYPE_CHECKING, Self, TypeAlias
from urllib.parse import urlsplit

from attrs import frozen

if TYPE_CHECKING:
    from ssl import SSLContext

# A file of certificates to trust in place of the system's, or a context to use as it is.
Trust: TypeAlias = "str | os.PathLike[str] | SSLContext | None"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@frozen
class Origin:
    """``prefix`` is the path under which a proxy mounts the server."""

    url: str
    host: str
    port: int
    authority: str
    prefix: str
    secure: bool

    @classmethod
    def parse(cls, url: str) -> Self:
        """Raises ``ValueError``."""
        parts = urlsplit(url)
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("a server's URL takes no credentials, query or fragment")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"{url!r} is not a URL like http://127.0.0.1:5389")
        secure = parts.scheme == "https"
        port = parts.port or (443 if secure else 80)
        return cls(url, parts.hostname, port, parts.netloc, parts.path.rstrip("/"), secure)

    @property
    def is_private(self) -> bool:
        """Whether what is sent here is hidden from the network."""
        return self.secure or is_loopback(self.host)

    def tls_context(self, trust: Trust) -> "SSLContext | None":
        if not self.secure:
            return None
        import ssl  # Slow to import, and most commands talk to loopback.

        if isinstance(trust, ssl.SSLContext):
            return trust
        return ssl.create_default_context(cafile=trust)
