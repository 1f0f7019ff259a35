"""Password hashes: our Argon2id, and the schemes that arrive by import.

Hashing takes tens of milliseconds, so a server offloads ``hash_password`` and ``verify``.
"""

import hashlib
import re
from base64 import b64decode
from collections.abc import Callable
from functools import partial
from hmac import compare_digest
from typing import Final

from ud_proto.errors import SyntaxViolation

SALT_BYTES: Final = 16
MAX_PASSWORD_BYTES: Final = 1024

# OWASP's first choice that fits four concurrent logins in 100 MB.
_MEMORY_KIB, _PASSES = 19_456, 2
_OURS: Final = f"{{ARGON2}}$argon2id$v=19$m={_MEMORY_KIB},t={_PASSES},p=1$"

# A stranger can make us verify any stored hash, so each is bounded to about a second.
_MAX_ARGON2_KIB: Final = 262_144
_MAX_ARGON2_WORK: Final = 4 * _MAX_ARGON2_KIB
_MAX_BCRYPT_COST: Final = 14
_MAX_CRYPT_ROUNDS: Final = 1_000_000
# These two schemes read no further into a password.
_DES_BYTES: Final = 8
_BCRYPT_BYTES: Final = 72

_SCHEME: Final = re.compile(r"\{([A-Za-z0-9_.-]{1,30})\}(.*)", re.DOTALL)
_LOCK_MARK: Final = re.compile(r"\{CRYPT\}(x|[!*].*)", re.DOTALL | re.IGNORECASE)
_ARGON2: Final = re.compile(
    r"\$argon2(id|i|d)\$v=19\$m=(\d{1,9}),t=(\d{1,9}),p=(\d{1,2})"
    r"\$([A-Za-z0-9+/]{11,200})\$([A-Za-z0-9+/]{6,200})",
    re.ASCII,
)
_BCRYPT: Final = re.compile(r"\$2[aby]\$(\d\d)\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31}", re.ASCII)
_DES: Final = re.compile("[./A-Za-z0-9]{13}")
_DIGESTS: Final = {
    "SHA": "sha1",
    "SHA256": "sha256",
    "SHA384": "sha384",
    "SHA512": "sha512",
    "MD5": "md5",
}
_CRYPTS: Final = {"$1$": "md5_crypt", "$5$": "sha256_crypt", "$6$": "sha512_crypt"}

_Verifier = Callable[[bytes], bool]


def password_bytes(password: str | bytes) -> bytes:
    return password if isinstance(password, bytes) else password.encode(errors="surrogateescape")


def check_new_password(password: bytes) -> None:
    if not 0 < len(password) <= MAX_PASSWORD_BYTES:
        raise SyntaxViolation(f"a password has 1 to {MAX_PASSWORD_BYTES} bytes")


def hash_password(password: bytes, salt: bytes) -> str:
    """``salt`` is ``SALT_BYTES`` random bytes."""
    from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

    kdf = Argon2id(salt=salt, length=32, iterations=_PASSES, lanes=1, memory_cost=_MEMORY_KIB)
    return "{ARGON2}" + kdf.derive_phc_encoded(password)


def is_current(stored: str) -> bool:
    """Whether it is what ``hash_password`` makes. Any other is replaced at the next login."""
    return stored.startswith(_OURS)


def looks_hashed(text: str) -> bool:
    """Whether it has the ``{SCHEME}`` prefix of a ``userPassword`` that is not in clear."""
    return _SCHEME.match(text) is not None


def is_lock_mark(text: str) -> bool:
    """Whether it is a shadow file's way to say that no password works, such as ``{CRYPT}!``."""
    return _LOCK_MARK.fullmatch(text) is not None


def check_hash(stored: str) -> None:
    """Raises ``SyntaxViolation`` unless ``verify`` can use it. No message quotes the hash."""
    _verifier(stored)


def verify(stored: str, password: bytes) -> bool:
    return _verifier(stored)(password)


def proves_all_of(stored: str, password: bytes) -> bool:
    """If not, a typing mistake at the password's end verifies too, and must not be stored."""
    scheme, _, body = stored.partition("}")
    if scheme.upper() != "{CRYPT":
        return True
    if body.startswith("$2"):
        return len(password) < _BCRYPT_BYTES
    return body.startswith("$") or len(password) < _DES_BYTES


def _verifier(stored: str) -> _Verifier:
    if (match := _SCHEME.fullmatch(stored)) is None:
        raise SyntaxViolation(
            "expected a hash such as {SSHA}...; a clear password is set through its own endpoint"
        )
    scheme, body = match[1].upper(), match[2]
    try:
        if scheme == "ARGON2":
            return _argon2(body)
        if scheme == "CRYPT":
            return _bcrypt(body) if body.startswith("$2") else _unix_crypt(body)
        if algorithm := _DIGESTS.get(scheme) or _DIGESTS.get(scheme.removeprefix("S")):
            return _salted_digest(algorithm, body)
    except ValueError:
        raise SyntaxViolation(f"the {{{scheme}}} hash is malformed") from None
    raise SyntaxViolation(f"the password scheme {{{scheme}}} is not supported")


def _too_costly(name: str) -> SyntaxViolation:
    return SyntaxViolation(f"the {name} hash would take too long to verify")


def _salted_digest(algorithm: str, body: str) -> _Verifier:
    raw, size = b64decode(body, validate=True), hashlib.new(algorithm).digest_size
    digest, salt = raw[:size], raw[size:]
    if len(digest) < size:
        raise ValueError
    return lambda password: compare_digest(hashlib.new(algorithm, password + salt).digest(), digest)


def _argon2(body: str) -> _Verifier:
    from cryptography.hazmat.primitives.kdf import argon2

    if (match := _ARGON2.fullmatch(body)) is None:
        raise ValueError
    memory_kib, passes, lanes = map(int, match.group(2, 3, 4))
    if memory_kib > _MAX_ARGON2_KIB or memory_kib * passes > _MAX_ARGON2_WORK:
        raise _too_costly("Argon2")
    salt, digest = (b64decode(part + "==") for part in match.group(5, 6))
    kdf = getattr(argon2, f"Argon2{match[1]}")(
        salt=salt, length=len(digest), iterations=passes, lanes=lanes, memory_cost=memory_kib
    )
    return lambda password: compare_digest(kdf.derive(password), digest)


def _bcrypt(body: str) -> _Verifier:
    from bcrypt import checkpw

    if (match := _BCRYPT.fullmatch(body)) is None or int(match[1]) < 4:
        raise ValueError
    if int(match[1]) > _MAX_BCRYPT_COST:
        raise _too_costly("bcrypt")
    return lambda password: checkpw(password[:_BCRYPT_BYTES], body.encode())


def _unix_crypt(body: str) -> _Verifier:
    from passlib.registry import get_crypt_handler  # type: ignore[import-untyped]

    name = "des_crypt" if _DES.fullmatch(body) else _CRYPTS.get(body[:3])
    if name is None:
        raise SyntaxViolation("of {CRYPT} hashes, only DES, $1$, $2b$, $5$ and $6$ are supported")
    handler = get_crypt_handler(name)
    parsed = handler.from_string(body)
    if parsed.checksum is None:
        raise ValueError
    if getattr(parsed, "rounds", 0) > _MAX_CRYPT_ROUNDS:
        raise _too_costly("crypt")
    return partial(_verify_crypt, handler.verify, body)


def _verify_crypt(verify_hash: Callable[[bytes, str], bool], body: str, password: bytes) -> bool:
    return b"\0" not in password and verify_hash(password, body)
