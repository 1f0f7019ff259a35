"""LDAP requests as bytes. It shares no code with the server that it measures."""

from collections.abc import Iterable

BASE, ONE_LEVEL, SUBTREE = 0, 1, 2
ADD, DELETE, REPLACE = 0, 1, 2
_SEARCH_ENTRY = 0x64


def tlv(tag: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    size = bytes([len(body)]) if len(body) < 128 else b"\x84" + len(body).to_bytes(4)
    return bytes([tag]) + size + body


def text(value: str) -> bytes:
    return tlv(4, value.encode())


def _message(tag: int, *parts: bytes) -> bytes:
    # One request is in flight on a connection, so they can all have one id.
    return tlv(0x30, b"\x02\x01\x01", tlv(tag, *parts))


def _attribute(name: str, *values: str) -> bytes:
    return tlv(0x30, text(name), tlv(0x31, *map(text, values)))


def bind(dn: str, password: str) -> bytes:
    return _message(0x60, b"\x02\x01\x03", text(dn), tlv(0x80, password.encode()))


def search(
    base: str, scope: int, equal: tuple[str, str] | None = None, attributes: Iterable[str] = ()
) -> bytes:
    query = tlv(0xA3, *map(text, equal)) if equal else tlv(0x87, b"objectClass")
    options = bytes([10, 1, scope, 10, 1, 0, 2, 1, 0, 2, 1, 0, 1, 1, 0])
    return _message(0x63, text(base), options, query, tlv(0x30, *map(text, attributes)))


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
