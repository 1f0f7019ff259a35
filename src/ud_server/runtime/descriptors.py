"""Shares out the file descriptors, so that no crowd of clients can leave storage without one."""

import resource
from typing import Final, NamedTuple

# For the log, a rebuild's pipes, a backup, the records database, peers and imports.
_RESERVED: Final = 256
_LEAST_CONNECTIONS: Final = 8
# What the limits come to in full, with room to spare.
WANTED_DESCRIPTORS: Final = 8192


class ConnectionLimits(NamedTuple):
    http: int = 1024
    # Each host that runs sssd keeps one open.
    ldap: int = 4096
    ldap_handshakes: int = 1024


def connection_limits(serves_ldap: bool) -> ConnectionLimits:
    """The full limits, or as much of each as this process's descriptors allow."""
    full, (descriptors, _) = ConnectionLimits(), resource.getrlimit(resource.RLIMIT_NOFILE)
    # An HTTP request may hold a file as well as its socket.
    wanted = 2 * full.http + (full.ldap + full.ldap_handshakes if serves_ldap else 0)
    if descriptors == resource.RLIM_INFINITY or descriptors - _RESERVED >= wanted:
        return full
    available = descriptors - _RESERVED
    return ConnectionLimits(*(max(_LEAST_CONNECTIONS, n * available // wanted) for n in full))


def raise_descriptor_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = WANTED_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(WANTED_DESCRIPTORS, hard)
    if soft != resource.RLIM_INFINITY and soft < most:
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
