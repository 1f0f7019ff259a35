"""Filters as they travel in a search request (RFC 4511 §4.5.1.7)."""

from ud_proto.ldap.ber import ProtocolError, read_flag, split
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.values import read_text
from ud_proto.search.filters import (
    MAX_FILTER_DEPTH,
    MAX_FILTER_TERMS,
    And,
    AtLeast,
    AtMost,
    Equal,
    Extensible,
    Filter,
    Not,
    Or,
    Present,
    Substrings,
)

_AND, _OR, _NOT, _SUBSTRINGS, _PRESENT, _EXTENSIBLE = 0xA0, 0xA1, 0xA2, 0xA4, 0x87, 0xA9
_COMPARISONS: dict[int, type[Equal | AtLeast | AtMost]] = {
    0xA3: Equal,
    0xA5: AtLeast,
    0xA6: AtMost,
    0xA8: Equal,
}
_INITIAL, _INNER, _FINAL = 0x80, 0x81, 0x82
_RULE, _TYPE, _VALUE, _IN_DN = 0x81, 0x82, 0x83, 0x84
EXTENSIBLE_VALUE_TAG = _VALUE


def decode_filter(tag: int, content: bytes) -> Filter:
    """Raises ``ProtocolError`` if it is malformed, and ``LdapError`` if it is past the limits."""
    return _decode(tag, content, 1, [MAX_FILTER_TERMS - 1])


def _decode(tag: int, content: bytes, depth: int, terms_left: list[int]) -> Filter:
    if tag == _PRESENT:
        return Present(read_text(content))
    parts = split(content)
    if comparison := _COMPARISONS.get(tag):
        match parts:
            case [(0x04, attribute), (0x04, value)]:
                return comparison(read_text(attribute), read_text(value))
    elif tag in (_AND, _OR) or (tag == _NOT and len(parts) == 1):
        terms_left[0] -= len(parts)
        if terms_left[0] < 0 or (parts and depth == MAX_FILTER_DEPTH):
            raise LdapError(
                Result.ADMIN_LIMIT_EXCEEDED,
                f"a filter has at most {MAX_FILTER_TERMS} terms, {MAX_FILTER_DEPTH} deep",
            )
        terms = [_decode(*part, depth + 1, terms_left) for part in parts]
        return And(terms) if tag == _AND else Or(terms) if tag == _OR else Not(terms[0])
    elif tag == _SUBSTRINGS:
        match parts:
            case [(0x04, attribute), (0x30, pieces)] if pieces:
                return _substrings(read_text(attribute), split(pieces))
    elif tag == _EXTENSIBLE:
        fields = dict(parts)
        if _VALUE in fields and (_RULE in fields or _TYPE in fields):
            return Extensible(
                read_text(fields.get(_TYPE, b"")),
                read_text(fields.get(_RULE, b"")),
                read_text(fields[_VALUE]),
                read_flag(fields.get(_IN_DN, b"\0")),
            )
    raise ProtocolError("malformed search filter")


def _substrings(attribute: str, pieces: list[tuple[int, bytes]]) -> Substrings:
    initial = pieces.pop(0)[1] if pieces[0][0] == _INITIAL else b""
    final = pieces.pop()[1] if pieces and pieces[-1][0] == _FINAL else b""
    if any(tag != _INNER for tag, _ in pieces):
        raise ProtocolError("the pieces of a substring filter are out of order")
    inner = [read_text(piece) for _, piece in pieces if piece]
    return Substrings(attribute, read_text(initial), inner, read_text(final))
