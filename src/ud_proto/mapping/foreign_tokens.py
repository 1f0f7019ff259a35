"""The TOTP tokens of OpenLDAP and FreeIPA, as ``otpauth://totp/`` URIs."""

from base64 import b32encode
from typing import Final

from ud_proto.mapping.foreign_policies import Given
from ud_proto.mapping.values import to_bytes
from ud_proto.syntax.totp_secrets import parse_totp

# Each server's names for the secret, the digits, the period and the hash.
OPENLDAP: Final = ("oathsecret", "oathotplength", "oathtotptimestepperiod", "oathhmacalgorithm")
FREEIPA: Final = (
    "ipatokenotpkey",
    "ipatokenotpdigits",
    "ipatokentotptimestep",
    "ipatokenotpalgorithm",
)
_HASHES: Final = {
    "1.2.840.113549.2.7": "SHA1",
    "1.2.840.113549.2.9": "SHA256",
    "1.2.840.113549.2.11": "SHA512",
}


def totp_uri(token: Given, names: tuple[str, str, str, str]) -> str:
    """Raises ``KeyError``, ``ValueError`` or ``SyntaxViolation`` if it cannot be carried over."""
    secret, digits, period, hash_ = (token[name][0] for name in names)
    uri = (
        f"otpauth://totp/imported?secret={b32encode(to_bytes(secret)).decode().rstrip('=')}"
        f"&digits={int(digits)}&period={int(period)}&algorithm={_HASHES.get(hash_, hash_.upper())}"
    )
    parse_totp(uri)
    return uri
