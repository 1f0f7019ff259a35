"""Password hashes: our Argon2id, and the schemes that arrive by import.

Hashing takes tens of milliseconds, so a server offloads ``hash_password`` and ``verify``.
"""

import re
from base64 import b64encode
from typing import Final

from ud_proto.errors import SyntaxViolation
from ud_proto.syntax.hash_schemes import argon2id, reads_all_of, verifier_of

SALT_BYTES: Final = 16
MAX_PASSWORD_BYTES: Final = 1024

# OWASP's first choice that fits four concurrent logins in 100 MB.
_MEMORY_KIB, _PASSES = 19_456, 2

_SCHEME: Final = re.compile(r"\{([A-Za-z0-9_.-]{1,30})\}(.*)", re.DOTALL)
_LOCK_MARK: Final = re.compile(r"\{CRYPT\}(x|[!*].*)", re.DOTALL | re.IGNORECASE)


def password_bytes(password: str | bytes) -> bytes:
    return password if isinstance(password, bytes) else password.encode(errors="surrogateescape")


def check_new_password(password: bytes) -> None:
    if not 0 < len(password) <= MAX_PASSWORD_BYTES:
        raise SyntaxViolation(f"a password has 1 to {MAX_PASSWORD_BYTES} bytes")


def _our_prefix() -> str:
    return f"{{ARGON2}}$argon2id$v=19$m={_MEMORY_KIB},t={_PASSES},p=1$"


def hash_password(password: bytes, salt: bytes) -> str:
    """``salt`` is ``SALT_BYTES`` random bytes."""
    digest = argon2id(password, salt, _MEMORY_KIB, _PASSES, size=32)
    return _our_prefix() + "$".join(b64encode(part).decode().rstrip("=") for part in (salt, digest))


def is_current(stored: str) -> bool:
    """Whether it is what ``hash_password`` makes. Any other is replaced at the next login."""
    return stored.startswith(_our_prefix())


def looks_hashed(text: str) -> bool:
    """Whether it has the ``{SCHEME}`` prefix of a ``userPassword`` that is not in clear."""
    return _SCHEME.match(text) is not None


def is_lock_mark(text: str) -> bool:
    """Whether it is a shadow file's way to say that no password works, such as ``{CRYPT}!``."""
    return _LOCK_MARK.fullmatch(text) is not None


def check_hash(stored: str) -> None:
    """Raises ``SyntaxViolation`` unless ``verify`` can use it. No message quotes the hash."""
    verifier_of(*split_hash(stored))


def verify(stored: str, password: bytes) -> bool:
    try:
        verifier = verifier_of(*split_hash(stored))
    except SyntaxViolation:  # another node took it, which has a later release or another library
        return False
    return verifier(password)


def proves_all_of(stored: str, password: bytes) -> bool:
    """If not, a typing mistake at the password's end verifies too, and must not be stored."""
    return reads_all_of(*split_hash(stored), password)


def split_hash(stored: str) -> tuple[str, str]:
    """Its scheme, without the braces, and the rest."""
    if (match := _SCHEME.fullmatch(stored)) is None:
        raise SyntaxViolation(
            "expected a hash such as {SSHA}...; a clear password is set through its own endpoint"
        )
    return match[1], match[2]
