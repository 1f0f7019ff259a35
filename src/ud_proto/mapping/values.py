"""Attribute values between their stored forms and their LDAP ones. References are not here,
since each side looks its own up."""

from base64 import b64decode
from collections.abc import Callable
from typing import Final

from ud_proto.schema.matching import BINARY, TIMESTAMP
from ud_proto.syntax import SYNTAXES
from ud_proto.syntax.generalized_time import to_generalized_time


def read_text(content: bytes) -> str:
    """Bytes that are not UTF-8 survive as lone surrogates, which no name or syntax accepts."""
    return content.decode("utf-8", "surrogateescape")


def to_bytes(text: str) -> bytes:
    """The reverse of ``read_text``."""
    return text.encode("utf-8", "surrogateescape")


def _binary(value: str) -> str:
    try:
        return read_text(b64decode(value, validate=True))
    except ValueError:  # the JSON API takes any text
        return value


# By syntax, from a stored form to what ``read_text`` makes of the LDAP one. Others are the same.
TO_LDAP: Final[dict[str, Callable[[str], str]]] = {
    "timestamp": to_generalized_time,
    "boolean": str.upper,
    "binary": _binary,
}


# By syntax, the reverse. Each raises ``SyntaxViolation``.
FROM_LDAP: Final[dict[str, Callable[[str], str]]] = {
    **SYNTAXES,
    "timestamp": TIMESTAMP.stored_form,
    "binary": BINARY.stored_form,
}
