"""The ticket that lets one machine join a domain."""

import base64
import hashlib
import struct
from uuid import UUID

from attrs import field, frozen

from ud_proto.errors import BadRequest, SyntaxViolation
from ud_proto.syntax import parse_endpoint

SECRET_BYTES = 32
MAX_ADDRESSES = 16
_PREFIX = "udt1"  # the digit is the format's version
_FIXED = struct.Struct(">16s16s16s32s32sQ")
_CHECK_BYTES = 4
_MAX_CHARACTERS = 8192


@frozen
class Ticket:
    """``machine`` is the ``computer`` that its holder becomes; the rest describes the inviter."""

    domain: str
    machine: str
    inviter: str
    inviter_key: bytes
    secret: bytes = field(repr=False)
    expires_us: int
    addresses: tuple[str, ...]


def format_ticket(ticket: Ticket) -> str:
    """Letters and digits only, so that a double click selects it and no shell changes it."""
    guids = (UUID(guid).bytes for guid in (ticket.domain, ticket.machine, ticket.inviter))
    body = _FIXED.pack(*guids, ticket.inviter_key, ticket.secret, ticket.expires_us)
    body += " ".join(ticket.addresses).encode()
    return _PREFIX + base64.b32encode(body + _check(body)).decode().rstrip("=").lower()


def parse_ticket(text: str) -> Ticket:
    """Ignores the white space that mail and terminals add. Raises ``BadRequest``."""
    text = "".join(text.split()).lower()
    if not text.startswith(_PREFIX) or len(text) > _MAX_CHARACTERS:
        raise BadRequest(f"this is not a ticket: one starts with {_PREFIX!r}")
    digits = text.removeprefix(_PREFIX)
    try:
        data = base64.b32decode(digits + "=" * (-len(digits) % 8), casefold=True)
        body = data[:-_CHECK_BYTES]
        if data[-_CHECK_BYTES:] != _check(body):
            raise ValueError("wrong checksum")
        *guids, key, secret, expires_us = _FIXED.unpack_from(body)
        addresses = parse_addresses(body[_FIXED.size :])
    except (ValueError, struct.error):
        raise BadRequest("the ticket is damaged or cut short; copy it again") from None
    domain, machine, inviter = (str(UUID(bytes=guid)) for guid in guids)
    return Ticket(domain, machine, inviter, key, secret, expires_us, addresses)


def parse_addresses(data: bytes) -> tuple[str, ...]:
    """Endpoints with spaces between. Raises ``ValueError``."""
    addresses = tuple(data.decode("ascii").split())
    if len(addresses) > MAX_ADDRESSES:
        raise ValueError(f"a machine has at most {MAX_ADDRESSES} addresses")
    try:
        for address in addresses:
            parse_endpoint(address)
    except SyntaxViolation as error:
        raise ValueError(str(error)) from None
    return addresses


def _check(body: bytes) -> bytes:
    return hashlib.sha256(body).digest()[:_CHECK_BYTES]
