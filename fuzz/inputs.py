"""What targets make of the fuzzer's bytes."""

from random import Random
from zlib import crc32


def as_text(data: bytes) -> str:
    """Bytes that are not UTF-8 become lone surrogates, which parsers of text must also survive."""
    return data.decode(errors="surrogateescape")


def in_pieces(data: bytes) -> list[bytes]:
    """The same bytes, cut at places that depend only on them."""
    random = Random(crc32(data))
    pieces, start = [], 0
    while start < len(data):
        size = random.choice((1, 1, 2, 3, 7, 64, 1024))
        pieces.append(data[start : start + size])
        start += size
    return pieces
