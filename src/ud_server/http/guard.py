"""Who may speak to a listener at all, and from which address."""

from collections.abc import Mapping
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address
from urllib.parse import urlsplit

from attrs import frozen

from ud_proto.errors import Forbidden
from ud_server.net import is_loopback


@frozen(cache_hash=True)
class Guard:
    """``proxies`` end TLS for a listener that has none. ``no_auth`` means every caller is admin."""

    tls: bool = False
    no_auth: bool = False
    proxies: tuple[IPv4Network | IPv6Network, ...] = ()

    def admit(self, peer: str, headers: Mapping[str, str]) -> str:
        """Return the caller's address, or raise ``Forbidden``."""
        if self.no_auth:
            self._refuse_web_pages(headers)
        if self.proxies and _is_proxy(self, peer):
            return self._forwarded_client(peer, headers)
        if not self.tls and not is_loopback(peer):
            raise Forbidden("this listener has no TLS, so it answers only its proxy and loopback")
        return peer

    def _refuse_web_pages(self, headers: Mapping[str, str]) -> None:
        # A page can point its own name at loopback, or post across origins.
        host = headers.get("host", "localhost").lower()
        if not _names_loopback(host):
            raise Forbidden("without authentication, the Host header must name loopback")
        origin = headers.get("origin")
        if origin is not None and origin.lower() != f"{'https' if self.tls else 'http'}://{host}":
            raise Forbidden("without authentication, requests from another Origin are refused")

    def _forwarded_client(self, peer: str, headers: Mapping[str, str]) -> str:
        if headers.get("x-forwarded-proto", "https").rpartition(",")[2].strip().lower() != "https":
            raise Forbidden("the proxy received this request without TLS; use https")
        # Each proxy appends its caller. Whatever stands before the last stranger is hearsay.
        for hop in reversed(headers.get("x-forwarded-for", "").split(",")):
            try:
                peer = str(ip_address(hop.strip()))
            except ValueError:
                break
            if not _is_proxy(self, peer):
                break
        return peer


@lru_cache(maxsize=1024)
def _is_proxy(guard: Guard, address: str) -> bool:
    return any(ip_address(address) in network for network in guard.proxies)


@lru_cache(maxsize=16)
def _names_loopback(host_header: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False
