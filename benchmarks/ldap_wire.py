"""LDAP requests as bytes. It shares no code with the server that it measures."""

from collections.abc import Iterable

BASE, ONE_LEVEL, SUBTREE = 0, 1, 2
ADD, DELETE, REPLACE = 0, 1, 2
_SEARCH_ENTRY = 0x64
_PAGED = "1.2.840.113556.1.4.319"


def tlv(tag: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    size = bytes([len(body)]) if len(body) < 128 else b"\x84" + len(body).to_bytes(4)
    return bytes([tag]) + size + body


def text(value: str) -> bytes:
    return tlv(4, value.encode())


def _message(tag: int, *parts: bytes, controls: bytes = b"") -> bytes:
    # One request is in flight on a connection, so they can all have one id.
    return tlv(0x30, b"\x02\x01\x01", tlv(tag, *parts), controls)


def _integer(number: int) -> bytes:
    return tlv(2, number.to_bytes(number.bit_length() // 8 + 1))


def _attribute(name: str, *values: str) -> bytes:
    return tlv(0x30, text(name), tlv(0x31, *map(text, values)))


def bind(dn: str, password: str) -> bytes:
    return _message(0x60, b"\x02\x01\x03", text(dn), tlv(0x80, password.encode()))


def equal(name: str, value: str) -> bytes:
    return tlv(0xA3, text(name), text(value))


def present(name: str) -> bytes:
    return tlv(0x87, name.encode())


def all_of(*terms: bytes) -> bytes:
    return tlv(0xA0, *terms)


def any_of(*terms: bytes) -> bytes:
    return tlv(0xA1, *terms)


def negated(term: bytes) -> bytes:
    return tlv(0xA2, term)


def paged(size: int, cookie: bytes = b"") -> bytes:
    return tlv(0xA0, tlv(0x30, text(_PAGED), tlv(4, tlv(0x30, _integer(size), tlv(4, cookie)))))


def cookie_of(answer: bytes | bytearray) -> bytes:
    """From the answer to a request for a page. The last page's is empty."""
    at = answer.rindex(_PAGED.encode()) + len(_PAGED)
    size_at = _content(answer, _content(answer, at)[0])[0]
    start, end = _content(answer, _content(answer, size_at)[1])
    return bytes(answer[start:end])


def search(
    base: str,
    scope: int,
    filter_: tuple[str, str] | bytes = b"",
    attributes: Iterable[str] = (),
    *,
    size_limit: int = 0,
    time_limit_s: int = 0,
    controls: bytes = b"",
) -> bytes:
    """A pair is short for ``equal``. With no filter, everything matches."""
    query = equal(*filter_) if isinstance(filter_, tuple) else filter_
    limits = _integer(size_limit) + _integer(time_limit_s)
    options = bytes([10, 1, scope, 10, 1, 0]) + limits + b"\1\1\0"
    names = tlv(0x30, *map(text, attributes))
    return _message(
        0x63, text(base), options, query or present("objectClass"), names, controls=controls
    )


def modify(dn: str, operation: int, name: str, value: str) -> bytes:
    change = tlv(0x30, bytes([10, 1, operation]), _attribute(name, value))
    return _message(0x66, text(dn), tlv(0x30, change))


def add(dn: str, values: Iterable[tuple[str, ...]]) -> bytes:
    return _message(0x68, text(dn), tlv(0x30, *(_attribute(*pair) for pair in values)))


def delete(dn: str) -> bytes:
    return _message(0x4A, dn.encode())


def rename(dn: str, rdn: str) -> bytes:
    return _message(0x6C, text(dn), text(rdn), b"\x01\x01\xff")


def _content(data: bytes | bytearray, at: int) -> tuple[int, int]:
    size = data[at + 1]
    if size < 128:
        return at + 2, at + 2 + size
    start = at + 2 + size - 128
    return start, start + int.from_bytes(data[at + 2 : start])


def scan(data: bytes | bytearray, at: int = 0) -> tuple[int, bool]:
    """Pass over whole messages. Returns where it stopped, and whether the answer is complete."""
    while at + 6 < len(data):
        start, end = _content(data, at)
        if end > len(data):
            break
        if data[start + 3] != _SEARCH_ENTRY:
            if data[_content(data, start + 3)[0] + 2] != 0:
                raise RuntimeError(f"the server refused: {bytes(data[at:end])!r}")
            return end, True
        at = end
    return at, False
