"""Imported password hashes. Only the cheap schemes are verified as well as parsed."""

from base64 import b64encode
from collections.abc import Iterator

from fuzz.inputs import as_text
from ud_proto.errors import SyntaxViolation
from ud_proto.syntax.password_hashes import check_hash, looks_hashed, verify


def check(data: bytes) -> None:
    text = as_text(data)
    try:
        check_hash(text)
    except SyntaxViolation as refusal:
        str(refusal).encode()
        return
    assert looks_hashed(text)
    if not text.upper().startswith(("{ARGON2}", "{CRYPT}")):
        assert not verify(text, b"a password that no seed has")


def seeds() -> Iterator[bytes]:
    yield from (b"{SSHA}" + b64encode(bytes(24)), b"{MD5}" + b64encode(bytes(16)))
    yield b"{ARGON2}$argon2id$v=19$m=19456,t=2,p=1$" + b"A" * 22 + b"$" + b"A" * 43
    yield from (b"{CRYPT}$2b$04$" + b"." * 53, b"{CRYPT}$1$salt$" + b"." * 22)
    yield from (b"{CRYPT}$5$rounds=1000$salt$" + b"." * 43, b"{CRYPT}$6$salt$" + b"." * 86)
