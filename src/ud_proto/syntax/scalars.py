"""Strings, integers, booleans and references."""

import re

from ud_proto.errors import SyntaxViolation
from ud_proto.naming import parse_guid
from ud_proto.syntax.refusal import violation

MAX_VALUE_BYTES = 1 << 20

_INTEGER = re.compile("([+-]?)0*([0-9]{1,19})")
_BOOLEANS = {"true": True, "false": False}


def check_string(text: str) -> str:
    """Any Unicode text within the size cap."""
    try:
        size = len(text) if text.isascii() else len(text.encode())
    except UnicodeEncodeError as error:
        code_point = ord(text[error.start])
        raise SyntaxViolation(f"text cannot hold the lone surrogate U+{code_point:04X}") from None
    if size > MAX_VALUE_BYTES:
        raise SyntaxViolation(f"a value is at most {MAX_VALUE_BYTES} bytes (1 MiB), not {size}")
    return text


def parse_integer(text: str) -> int:
    """A signed 64-bit integer in ASCII decimal digits."""
    match = _INTEGER.fullmatch(check_string(text))
    if match and -(1 << 63) <= (number := int(match[1] + match[2])) < 1 << 63:
        return number
    raise violation(text, "an integer", "expected decimal digits that fit in 64 signed bits")


def parse_boolean(text: str) -> bool:
    """``true`` or ``false`` in any case, since LDAP spells them in capitals."""
    value = _BOOLEANS.get(text.lower())
    if value is None:
        raise violation(text, "a boolean", "expected true or false")
    return value


def parse_reference(text: str) -> str:
    """The target's GUID. Whether it exists is the directory's question."""
    guid = parse_guid(text)
    if guid is None:
        raise violation(text, "a reference", "expected an object's GUID")
    return guid
