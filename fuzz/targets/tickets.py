"""Join tickets, as typed and behind their checksum."""

from base64 import b32encode
from collections.abc import Iterator
from hashlib import sha256

from fuzz.inputs import as_text
from ud_proto.errors import BadRequest
from ud_proto.gip.tickets import Ticket, format_ticket, parse_ticket


def check(data: bytes) -> None:
    checksummed = b32encode(data + sha256(data).digest()[:4]).decode().rstrip("=")
    for text in (as_text(data), f"udt1{checksummed}"):
        try:
            ticket = parse_ticket(text)
        except BadRequest:
            continue
        assert parse_ticket(format_ticket(ticket)) == ticket


def seeds() -> Iterator[bytes]:
    guid = "9f2c1b6e-0c1d-4e8a-9b1f-3a5c7e9d0b2f"
    yield format_ticket(Ticket(guid, guid, guid, bytes(32), bytes(32), 1, ("[::1]",))).encode()
    yield bytes(range(120)) + b"dc1.example.org:5390 127.0.0.1 [::1]:9"
