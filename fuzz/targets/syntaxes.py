"""The seven value syntaxes."""

from collections.abc import Iterator

from fuzz.inputs import as_text
from ud_proto.errors import SyntaxViolation
from ud_proto.syntax import SYNTAXES, parse_endpoint


def check(data: bytes) -> None:
    text = as_text(data)
    for name, stored_form in SYNTAXES.items():
        try:
            stored = stored_form(text)
        except SyntaxViolation as refusal:
            str(refusal).encode()  # It has to travel in JSON.
            continue
        assert stored_form(stored) == stored
        if name == "endpoint":
            assert parse_endpoint(str(parse_endpoint(text))) == parse_endpoint(text)


def seeds() -> Iterator[bytes]:
    yield from (b"-9223372036854775808", b"TRUE", b"9f2c1b6e-0c1d-4e8a-9b1f-3a5c7e9d0b2f")
    yield from (b"2027-01-31T09:30:00.25+05:30", b"9999-12-31T23:59:59Z", b"0001-01-01T00:00:00Z")
    yield from (b"dc1.example:5390", b"127.0.0.1", b"[::ffff:127.0.0.1]:1", b"x25519:" + b"ab" * 32)
