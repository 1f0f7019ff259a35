"""The ``endpoint`` syntax: ``host[:port]``, where a machine can be dialled."""

import re
from ipaddress import IPv4Address, IPv6Address

from attrs import frozen

from ud_proto.syntax.refusal import violation

GIP_PORT = 5390
_MAX_DNS_NAME_BYTES = 253

_SHAPE = re.compile(r"(?:\[(?P<ipv6>[^\]]*)\]|(?P<name>[^:\[\]]+))(?::(?P<port>[^:]*))?")
_LABEL = re.compile("[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?")
_PORT = re.compile("[1-9][0-9]{0,4}")


@frozen
class Endpoint:
    """``host`` is ready for a resolver: an IPv6 literal has no brackets."""

    host: str
    port: int = GIP_PORT

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_endpoint(text: str) -> Endpoint:
    """Raises ``SyntaxViolation``, naming the rule that ``text`` breaks."""
    try:
        return _parse(text)
    except ValueError as error:
        raise violation(text, "an endpoint", str(error)) from None


def _parse(text: str) -> Endpoint:
    if len(text) > _MAX_DNS_NAME_BYTES + len(":65535"):
        raise ValueError("it is too long")
    if "://" in text:
        raise ValueError("it takes no scheme")
    shape = _SHAPE.fullmatch(text)
    if shape is None:
        raise ValueError("expected host or host:port, with an IPv6 address in brackets")
    host = _checked_ipv6(shape["ipv6"]) if shape["name"] is None else _checked_name(shape["name"])
    port = shape["port"]
    if port is None:
        return Endpoint(host)
    if not _PORT.fullmatch(port) or int(port) > 65535:
        raise ValueError("a port is 1 to 65535, with no leading zeros")
    return Endpoint(host, int(port))


def _checked_ipv6(host: str) -> str:
    if "%" in host:
        raise ValueError("a zone id means nothing on another machine")
    IPv6Address(host)
    return host


def _checked_name(host: str) -> str:
    labels = host.split(".")
    if len(host) > _MAX_DNS_NAME_BYTES or not all(map(_LABEL.fullmatch, labels)):
        raise ValueError(
            "a DNS name is at most 253 bytes of dot-separated labels, each 1 to 63 ASCII letters, "
            "digits and interior hyphens"
        )
    if labels[-1].isdigit():
        IPv4Address(host)
    return host
