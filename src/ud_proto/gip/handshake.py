"""The OPEN, ACCEPT and REFUSE bodies that start a channel."""

import hashlib
import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from uuid import UUID

from msgspec import Struct

from ud_proto.gip.frames import ProtocolError
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.noise import Responder

VERSION = 1
BOOT_ID_BYTES = 16
INQUIRY_SERVICE = "gip/inquiry"

_SERVICE_NAME = re.compile(rb"[A-Za-z0-9.]+/[A-Za-z0-9]+")


class Identity(Struct):
    """Who this process is. ``keys`` is newest first, and has two entries during a rotation.

    ``boot_id`` is random for each start, so that peers can tell a restart from a second link.
    """

    domain: str
    machine: str
    keys: Sequence[KeyPair]
    boot_id: bytes
    entropy: Callable[[int], bytes]


class RejectReason(IntEnum):
    """Why a channel was not accepted. Nothing authenticates this, so it is only a hint."""

    VERSION = 1
    SERVICE = 2
    HANDSHAKE = 3
    KEY = 4

    @property
    def explanation(self) -> str:
        return {
            RejectReason.VERSION: "the peer speaks another version of GIP",
            RejectReason.SERVICE: "the peer does not offer this service",
            RejectReason.HANDSHAKE: (
                "the peer is in another domain, or lacks the key expected of it"
            ),
            RejectReason.KEY: "the caller's key is not in the answering machine's directory",
        }[self]


class Refused(Exception):
    def __init__(self, refusal: RejectReason) -> None:
        super().__init__(f"refused: {refusal.explanation}")
        self.refusal = refusal


def open_header(service: str) -> bytes:
    return bytes([VERSION, len(service)]) + service.encode()


def prologue(domain: str, service: str) -> bytes:
    """Binds the handshake to a version, a service and a domain."""
    return b"GIP" + open_header(service) + UUID(domain).bytes


def anonymous_key(domain: str) -> KeyPair:
    """A key that anyone can derive, for asking a machine whose own key the caller does not know."""
    return KeyPair(hashlib.sha256(b"GIP anonymous" + UUID(domain).bytes).digest())


def parse_open(body: bytes) -> tuple[str, bytes]:
    """The service and the first Noise message."""
    if len(body) < 2:
        raise ProtocolError("an OPEN frame is cut short")
    if body[0] != VERSION:
        raise Refused(RejectReason.VERSION)
    end = 2 + body[1]
    if len(body) < end or not _SERVICE_NAME.fullmatch(body[2:end]):
        raise ProtocolError("an OPEN frame names no service")
    return body[2:end].decode(), body[end:]


def parse_refusal(body: bytes) -> RejectReason:
    try:
        return RejectReason(int.from_bytes(body))
    except ValueError:
        raise ProtocolError("a refusal has an unknown code") from None


def parse_boot_id(payload: bytes) -> bytes:
    if len(payload) != BOOT_ID_BYTES:
        raise ProtocolError("a handshake payload has the wrong length")
    return payload


def read_first_message(
    identity: Identity, service: str, message: bytes
) -> tuple[Responder, KeyPair, bytes, bytes]:
    """Finds which of our keys was addressed. Also gives the caller's key and its boot id."""
    anonymous = [anonymous_key(identity.domain)] if service == INQUIRY_SERVICE else []
    for key in (*identity.keys, *anonymous):
        responder = Responder(prologue(identity.domain, service), key)
        try:
            remote_key, payload = responder.read_first(message)
        except ProtocolError:
            continue
        return responder, key, remote_key, parse_boot_id(payload)
    raise Refused(RejectReason.HANDSHAKE)
