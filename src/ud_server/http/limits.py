"""What one client may cost the HTTP server."""

from attrs import frozen

from ud_server.runtime.descriptors import ConnectionLimits

KIB = 1024
MIB = 1024 * KIB

# The request line and headers together: room for a long search filter behind a proxy.
MAX_HEAD_BYTES = 64 * KIB
# A body read whole. Replacing the members of a group of 500,000 fits.
MAX_BODY_BYTES = 32 * MIB


@frozen
class Limits:
    # Past either of these, a client is dropped to make room.
    connections: int = ConnectionLimits().http
    buffered_bytes: int = 128 * MIB
    # For the whole of the next request head. Longer than a proxy's usual minute, so that the
    # proxy closes first and never sends into a closing connection.
    idle_s: float = 75.0
    # For a TLS handshake, and for each step of sending a body or reading a reply.
    stall_s: float = 30.0
    # For requests in flight when the server is told to stop.
    grace_s: float = 5.0
