"""The subset of BER that RFC 4511 §5.1 allows: one-byte tags and definite lengths.

Tags are written as numbers, since ``match`` compares literals fastest: 0x01 BOOLEAN, 0x02 INTEGER,
0x04 OCTET STRING, 0x0A ENUMERATED, 0x30 SEQUENCE and 0x31 SET.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Final

# Above the members of the largest group that fits in one message.
MAX_ELEMENTS = 500_000
_MAX_LENGTH_BYTES = 8
_LONGEST_WITH_KEPT_HEADER = 2048


class ProtocolError(Exception):
    """The peer's bytes are not LDAP. The connection cannot go on (RFC 4511 §4.1.1)."""


def split(data: bytes) -> list[tuple[int, bytes]]:
    """The tag and content of each element in ``data``, which they must fill exactly."""
    elements = []
    position, end = 0, len(data)
    try:
        while position < end:
            tag = data[position]
            length = data[position + 1]
            start = position + 2
            if length > 0x7F:
                start, length = _long_length(data, start, length)
            position = start + length
            elements.append((tag, data[start:position]))
            if position > MAX_ELEMENTS and len(elements) > MAX_ELEMENTS:
                raise ProtocolError(f"a sequence has at most {MAX_ELEMENTS} elements")
    except IndexError:
        raise ProtocolError("a BER element ends before its length") from None
    if position > end:
        raise ProtocolError("a BER element is longer than what holds it")
    return elements


def split_two(data: bytes) -> Sequence[tuple[int, bytes]]:
    """``split``, but quicker for a short element and one more, as most parts of a write are."""
    if len(data) > 3 and data[1] < 0x80 and (start := data[1] + 4) <= len(data):
        middle, length = start - 2, data[start - 1]
        if length > 0x7F:
            start, length = _long_length(data, start, length)
        if start + length == len(data):
            return (data[0], data[2:middle]), (data[middle], data[start:])
    return split(data)


def _long_length(data: bytes, position: int, marker: int) -> tuple[int, int]:
    size = marker - 0x80
    if not 0 < size <= _MAX_LENGTH_BYTES:
        raise ProtocolError("LDAP takes only definite BER lengths of at most eight bytes")
    return position + size, int.from_bytes(data[position : position + size])


def content_span(data: bytes, position: int) -> tuple[int, int] | None:
    """Where the content of the element at ``position`` starts and ends, once its header is in."""
    start = position + 2
    if start > len(data):
        return None
    length = data[position + 1]
    if length > 0x7F:
        start, length = _long_length(data, start, length)
        if start > len(data):
            return None
    return start, start + length


def read_count(content: bytes) -> int:
    """An INTEGER (0 .. maxInt), the only kind that LDAP requests hold."""
    if not 0 < len(content) <= 8 or (number := int.from_bytes(content, signed=True)) >> 31:
        raise ProtocolError("expected an integer from 0 to 2147483647")
    return number


def read_flag(content: bytes) -> bool:
    if len(content) != 1:
        raise ProtocolError("a boolean is one byte")
    return content != b"\0"


def element(tag: int, content: bytes) -> bytes:
    length = len(content)
    if length < 0x80:
        return b"%c%c%b" % (tag, length, content)
    return _header(tag, length) + content


def _header(tag: int, length: int) -> bytes:
    if length < 0x80:
        return b"%c%c" % (tag, length)
    size = (length.bit_length() + 7) >> 3
    return b"%c%c%b" % (tag, 0x80 + size, length.to_bytes(size))


def sequence(*elements: bytes) -> bytes:
    return element(0x30, b"".join(elements))


def text(value: str, tag: int = 0x04) -> bytes:
    return element(tag, value.encode("utf-8", "backslashreplace"))


def count(number: int, tag: int = 0x02) -> bytes:
    return element(tag, number.to_bytes((number.bit_length() >> 3) + 1))


class Headers(dict[int, bytes]):
    """What comes before content of each length. A look-up is far quicker than a call."""

    def __init__(self, make: Callable[[int], bytes]) -> None:
        self._make = make

    def __missing__(self, length: int) -> bytes:
        made = self._make(length)
        if length <= _LONGEST_WITH_KEPT_HEADER:
            self[length] = made
        return made


def headers_of(tag: int) -> Headers:
    return Headers(partial(_header, tag))


STRING_HEADERS: Final = headers_of(0x04)
SEQUENCE_HEADERS: Final = headers_of(0x30)
SET_HEADERS: Final = headers_of(0x31)
