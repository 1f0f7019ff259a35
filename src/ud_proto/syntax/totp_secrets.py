"""The secret behind time-based one-time codes (RFC 6238), as an ``otpauth://totp/`` URI."""

from typing import TYPE_CHECKING, Final

from ud_proto.errors import SyntaxViolation

if TYPE_CHECKING:
    from pyotp import TOTP

_MAX_CHARS: Final = 2000


def parse_totp(text: str) -> "TOTP":
    """From a URI, or from base32 alone, which means six digits, 30 seconds and SHA-1."""
    import pyotp

    try:
        if len(text) > _MAX_CHARS:
            raise ValueError
        found = pyotp.parse_uri(text) if ":" in text else pyotp.TOTP("".join(text.split()))
    except (ValueError, TypeError, KeyError):
        found = None  # the library's message may quote the secret
    if not isinstance(found, pyotp.TOTP):
        raise SyntaxViolation(
            "a TOTP secret is an otpauth://totp/ URI, or base32 of at least 16 characters"
        )
    return found
