"""Where a node's UDP socket goes when ``--gip-bind`` does not say."""

import logging
import socket
from collections.abc import Sequence

from ud_proto.syntax import Endpoint, parse_endpoint
from ud_server.errors import StartupError
from ud_server.fabric.udp import UdpSocket
from ud_server.net import is_loopback

logger = logging.getLogger(__name__)


def bind(endpoint: Endpoint) -> UdpSocket:
    try:
        return UdpSocket(endpoint)
    except OSError as error:
        raise StartupError(f"cannot bind GIP to UDP {endpoint}: {error.strerror}") from error


def bind_as_advertised(own: Sequence[str]) -> UdpSocket:
    """If the port is taken, another is used: a node that can only dial out still replicates."""
    port = parse_endpoint(_widest(own)).port
    try:
        return bind(Endpoint(_host_to_match(own), port))
    except StartupError as error:
        logger.warning("%s. Other machines cannot dial this one; see --gip-bind.", error)
        return bind_for_dialling(own)


def port_was_taken(own: Sequence[str], udp: UdpSocket) -> bool:
    """Whether ``bind_as_advertised`` had to use another port."""
    return udp.bound.port != parse_endpoint(_widest(own)).port


def bind_for_dialling(addresses: Sequence[str]) -> UdpSocket:
    return bind(Endpoint(_host_to_match(addresses), 0))


def all_loopback(addresses: Sequence[str]) -> bool:
    return all(is_loopback(parse_endpoint(address).host) for address in addresses)


def _widest(addresses: Sequence[str]) -> str:
    return min(addresses, key=lambda address: all_loopback([address]))


def _host_to_match(addresses: Sequence[str]) -> str:
    """An address beyond loopback may belong to a NAT, so it means every interface."""
    if not all_loopback(addresses):
        return "::" if socket.has_dualstack_ipv6() else "0.0.0.0"
    host = parse_endpoint(addresses[0]).host if addresses else "localhost"
    return "127.0.0.1" if host == "localhost" else host
