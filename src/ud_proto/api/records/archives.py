"""Tar and gzip, written as they are sent."""

import tarfile
import zlib
from collections.abc import Iterable, Iterator

_GZIP = 31  # zlib's name for the format; its header holds no time, so the bytes are repeatable
_FAST = 1

TAR_END = bytes(2 * tarfile.BLOCKSIZE)


def gzipped(pieces: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(_FAST, wbits=_GZIP)
    yield from filter(None, map(compressor.compress, pieces))
    yield compressor.flush()


def tar_member(name: str, size: int, pieces: Iterable[bytes]) -> Iterator[bytes]:
    header = tarfile.TarInfo(name)
    header.size = size
    yield header.tobuf(tarfile.PAX_FORMAT)
    for piece in pieces:
        size -= len(piece)
        yield piece
    if size:
        raise RuntimeError("a record was blocked or unblocked while it was being sent")
    yield bytes(-header.size % tarfile.BLOCKSIZE)


def tar_file(name: str, content: bytes) -> Iterator[bytes]:
    return tar_member(name, len(content), [content])


def tar_gzipped(name: str, pieces: Iterable[bytes]) -> Iterator[bytes]:
    return tar_file(name, b"".join(gzipped(pieces)))
