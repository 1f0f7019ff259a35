"""The ``publicKey`` syntax: ``<algorithm>:<hex>``, with one spelling for each key."""

import re

from attrs import frozen

from ud_proto.syntax.refusal import violation

_PUBLIC_KEY = re.compile("(x25519):([0-9a-f]{64})")


@frozen
class PublicKey:
    """``str()`` gives the stored form."""

    algorithm: str
    key: bytes

    def __str__(self) -> str:
        return f"{self.algorithm}:{self.key.hex()}"


def parse_public_key(text: str) -> PublicKey:
    """Raises ``SyntaxViolation``."""
    match = _PUBLIC_KEY.fullmatch(text)
    if match is None:
        raise violation(text, "a public key", "expected x25519: and 64 lower-case hex digits")
    return PublicKey(match[1], bytes.fromhex(match[2]))
