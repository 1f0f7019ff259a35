"""Attribute values between their stored forms and their LDAP ones."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Final

from ud_proto.errors import InvalidName, SyntaxViolation
from ud_proto.mapping.results import LdapError, Result
from ud_proto.search.fields import Field
from ud_proto.search.read_view import ReadView
from ud_proto.syntax.generalized_time import to_generalized_time

Encoder = Callable[[str, ReadView], bytes]


def read_text(content: bytes) -> str:
    """Bytes that are not UTF-8 survive as lone surrogates, which no name or syntax accepts."""
    return content.decode("utf-8", "surrogateescape")


def _binary(value: str, view: ReadView) -> bytes:
    try:
        return b64decode(value, validate=True)
    except ValueError:  # the JSON API takes any text
        return value.encode()


_ENCODERS: Final[dict[str, Encoder]] = {
    "reference": lambda guid, view: view.addresses.dn(view.store.entries[guid]).encode(),
    "timestamp": lambda value, _: to_generalized_time(value).encode(),
    "boolean": lambda value, _: value.upper().encode(),
    "binary": _binary,
}


def encoder_of(field: Field) -> Encoder | None:
    """None where the value is its own UTF-8."""
    return _ENCODERS.get(field.syntax)


def stored_form(field: Field, value: bytes, view: ReadView) -> str | None:
    """None for a reference to nothing that the caller can see."""
    try:
        if field.syntax == "binary":
            return b64encode(value).decode()
        if field.syntax != "reference":
            return field.rule.stored_form(read_text(value))
        referent = view.referent(read_text(value))
        return referent.id if referent else None
    except (SyntaxViolation, InvalidName) as error:
        raise LdapError(Result.INVALID_ATTRIBUTE_SYNTAX, f"{field.name}: {error}") from None
