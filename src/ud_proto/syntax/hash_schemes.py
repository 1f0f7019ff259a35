"""The password hashes that other servers write, and how each is checked against a password."""

import hashlib
import re
from base64 import b64decode
from collections.abc import Callable
from functools import cache, partial
from hmac import compare_digest
from typing import Any, Final

from ud_proto.errors import SyntaxViolation

Verifier = Callable[[bytes], bool]

# A stranger can make us verify any stored hash, so each is bounded to about a second.
_MAX_ARGON2_KIB: Final = 262_144
_MAX_ARGON2_WORK: Final = 4 * _MAX_ARGON2_KIB
_MAX_BCRYPT_COST: Final = 14
_MAX_PBKDF2_ROUNDS: Final = 2_000_000
_MAX_ROUNDS: Final = {"sha256_crypt": 1_000_000, "sha512_crypt": 1_000_000, "yescrypt": 9}
# These two schemes read no further into a password.
_DES_BYTES: Final = 8
_BCRYPT_BYTES: Final = 72

_ARGON2: Final = re.compile(
    r"\$argon2(id|i|d)\$v=19\$m=(\d{1,9}),t=(\d{1,9}),p=(\d{1,2})"
    r"\$([A-Za-z0-9+/]{11,200})\$([A-Za-z0-9+/]{6,200})",
    re.ASCII,
)
_BCRYPT: Final = re.compile(
    r"\$2[abxy]\$(\d\d)\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31}", re.ASCII
)
_DES: Final = re.compile("[./A-Za-z0-9]{13}")
_PBKDF2_SCHEME: Final = re.compile("PBKDF2(?:[-_](?:HMAC-)?(SHA1|SHA256|SHA512))?")
_PBKDF2: Final = re.compile(r"(\d{1,9})[$:]([^$]*)(?:\$([^$]+))?", re.ASCII)
_DIGESTS: Final = {
    "SHA": "sha1",
    "SHA256": "sha256",
    "SHA384": "sha384",
    "SHA512": "sha512",
    "MD5": "md5",
}
_CRYPTS: Final = {
    "$1$": "md5_crypt",
    "$5$": "sha256_crypt",
    "$6$": "sha512_crypt",
    "$y$": "yescrypt",
}
# What crypt(3) takes. Scripts often make a salt with base64, or with a password generator.
_SALT_CHARACTERS: Final = "".join(sorted(set(map(chr, range(33, 127))) - set("$:;*!\\")))
_USUAL_LABELS: Final = {
    **dict.fromkeys(("BCRYPT", "BLF-CRYPT", "YESCRYPT"), "CRYPT"),
    **dict.fromkeys(("MD5-CRYPT", "SHA256-CRYPT", "SHA512-CRYPT"), "CRYPT"),
    **dict.fromkeys(("CRYPT-MD5", "CRYPT-SHA256", "CRYPT-SHA512"), "CRYPT"),
    **dict.fromkeys(("ARGON2I", "ARGON2ID"), "ARGON2"),
}


def usual_label(scheme: str) -> str:
    """The name under which OpenLDAP knows the same hash, in upper case."""
    return _USUAL_LABELS.get(scheme.upper(), scheme.upper())


def verifier_of(scheme: str, body: str) -> Verifier:
    """Raises ``SyntaxViolation``, which never quotes the hash."""
    label = usual_label(scheme)
    try:
        if label == "ARGON2":
            return _argon2(body)
        if label == "CRYPT":
            return _bcrypt(body) if body.startswith("$2") else _unix_crypt(body)
        if label == "PKCS5S2":
            raw = b64decode(body, validate=True)
            return _pbkdf2("sha1", 10_000, raw[:16], raw[16:])
        if match := _PBKDF2_SCHEME.fullmatch(label):
            return _pbkdf2_in_any_layout((match[1] or "sha1").lower(), body)
        if algorithm := _DIGESTS.get(label) or _DIGESTS.get(label.removeprefix("S")):
            return _salted_digest(algorithm, body)
    except ValueError:
        raise SyntaxViolation(f"the {{{scheme.upper()}}} hash is malformed") from None
    raise SyntaxViolation(f"the password scheme {{{label}}} is not supported")


def reads_all_of(scheme: str, body: str, password: bytes) -> bool:
    if usual_label(scheme) != "CRYPT":
        return True
    if body.startswith("$2"):
        return len(password) < _BCRYPT_BYTES
    return body.startswith("$") or len(password) < _DES_BYTES


def _too_costly(name: str) -> SyntaxViolation:
    return SyntaxViolation(f"the {name} hash would take too long to verify")


def _salted_digest(algorithm: str, body: str) -> Verifier:
    raw, size = b64decode(body, validate=True), hashlib.new(algorithm).digest_size
    digest, salt = raw[:size], raw[size:]
    if len(digest) < size:
        raise ValueError
    return lambda password: compare_digest(hashlib.new(algorithm, password + salt).digest(), digest)


def _pbkdf2_in_any_layout(algorithm: str, body: str) -> Verifier:
    if (match := _PBKDF2.fullmatch(body)) is None:  # 389 DS before 2.2: three fields in one
        raw = b64decode(body, validate=True)
        return _pbkdf2(algorithm, int.from_bytes(raw[:4]), raw[4:68], raw[68:])
    if match[3]:  # OpenLDAP, and 389 DS since: rounds$salt$key
        return _pbkdf2(algorithm, int(match[1]), _unpadded(match[2]), _unpadded(match[3]))
    raw, size = _unpadded(match[2]), hashlib.new(algorithm).digest_size  # OpenDJ: rounds:key salt
    return _pbkdf2(algorithm, int(match[1]), raw[size:], raw[:size])


def _unpadded(text: str) -> bytes:
    """Base64, in which OpenLDAP writes a full stop for each plus."""
    text = text.replace(".", "+").rstrip("=")
    return b64decode(text + "=" * (-len(text) % 4), validate=True)


def _pbkdf2(algorithm: str, rounds: int, salt: bytes, key: bytes) -> Verifier:
    # Each further block of a key costs as much as the first, and proves no more.
    size = hashlib.new(algorithm).digest_size
    if rounds < 1 or len(key) < size:
        raise ValueError
    if rounds > _MAX_PBKDF2_ROUNDS:
        raise _too_costly("PBKDF2")
    return (
        lambda password: (
            b"\0" not in password  # HMAC pads its key with these
            and compare_digest(hashlib.pbkdf2_hmac(algorithm, password, salt, rounds), key[:size])
        )
    )


def argon2id(password: bytes, salt: bytes, memory_kib: int, passes: int, size: int) -> bytes:
    """By libsodium, which is the fastest, but takes only one lane and a salt of 16 bytes."""
    from nacl.pwhash.argon2id import kdf

    return kdf(size, password, salt, opslimit=passes, memlimit=memory_kib << 10)


def _argon2(body: str) -> Verifier:
    if (match := _ARGON2.fullmatch(body)) is None:
        raise ValueError
    memory_kib, passes, lanes = map(int, match.group(2, 3, 4))
    if memory_kib > _MAX_ARGON2_KIB or memory_kib * passes > _MAX_ARGON2_WORK:
        raise _too_costly("Argon2")
    salt, digest = (b64decode(part + "==") for part in match.group(5, 6))
    size = len(digest)
    if (match[1], lanes, len(salt)) == ("id", 1, 16) and size >= 16 and memory_kib >= 8 and passes:
        return lambda typed: compare_digest(argon2id(typed, salt, memory_kib, passes, size), digest)
    from cryptography.hazmat.primitives.kdf import argon2

    kdf = getattr(argon2, f"Argon2{match[1]}")(
        salt=salt, length=len(digest), iterations=passes, lanes=lanes, memory_cost=memory_kib
    )
    return lambda password: compare_digest(kdf.derive(password), digest)


def _bcrypt(body: str) -> Verifier:
    from bcrypt import checkpw

    if (match := _BCRYPT.fullmatch(body)) is None or int(match[1]) < 4:
        raise ValueError
    if int(match[1]) > _MAX_BCRYPT_COST:
        raise _too_costly("bcrypt")
    return lambda password: checkpw(password[:_BCRYPT_BYTES], body.encode())


def _unix_crypt(body: str) -> Verifier:
    name = "des_crypt" if _DES.fullmatch(body) else _CRYPTS.get(body[:3])
    if name is None:
        raise SyntaxViolation(
            "of {CRYPT} hashes, only DES, $1$, $2b$, $5$, $6$ and $y$ are supported"
        )
    handler = _crypt_handler(name)
    parsed = handler.from_string(body)
    if parsed.checksum is None:
        raise ValueError
    # yescrypt has no rounds where its parameters are not those of a known cost.
    if name in _MAX_ROUNDS and not 0 < (parsed.rounds or 0) <= _MAX_ROUNDS[name]:
        raise _too_costly("crypt")
    if name == "yescrypt" and not handler.has_backend():
        raise SyntaxViolation("a yescrypt hash needs libxcrypt, which this machine lacks")
    return partial(_verify_crypt, handler.verify, body)


@cache
def _crypt_handler(name: str) -> Any:
    from passlib.registry import get_crypt_handler  # type: ignore[import-untyped]

    handler = get_crypt_handler(name)
    if name in ("des_crypt", "yescrypt"):  # their salts are encoded bits
        return handler
    return type(name, (handler,), {"salt_chars": _SALT_CHARACTERS})


def _verify_crypt(verify_hash: Callable[[bytes, str], bool], body: str, password: bytes) -> bool:
    try:
        return verify_hash(password, body)
    except ValueError:  # a password that the scheme cannot hold, such as one with a NUL
        return False
