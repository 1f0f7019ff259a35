"""A file as text, compressed or not, read a bounded piece at a time."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import zstandard

from ud_client.records.folder import FolderError
from ud_proto.records import LIMITS

# A record that is longer than this as written could not be sent.
MAX_RECORD_CHARS = LIMITS.batch_bytes
# At its best, zstd makes 32 MiB of this many bytes.
_ZSTD_INPUT_BYTES = 1024


class NotRecords(Exception):
    """A file holds something else, and is passed over. The message says what it lacks."""


class BadLine(Exception):
    """A fault in a file of records."""

    def __init__(self, number: int, reason: object) -> None:
        super().__init__(f"line {number}: {reason}")


class _ZstdFile(io.RawIOBase):
    """The library's own reader takes a file that was cut short for a whole one."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        self._frame: Any = None
        self._made = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._made.readinto(buffer)):
            between_frames = self._frame is None or self._frame.eof
            left_over = self._frame.unused_data if self._frame and between_frames else b""
            if not (piece := left_over or self._file.read(_ZSTD_INPUT_BYTES)):
                if between_frames:
                    return 0
                raise EOFError("it ends too soon")
            if between_frames:
                self._frame = zstandard.ZstdDecompressor().decompressobj()
            self._made = io.BytesIO(self._frame.decompress(piece))
        return count

    def close(self) -> None:
        super().close()
        if hasattr(self, "_file"):
            self._file.close()


COMPRESSIONS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: io.BufferedReader(_ZstdFile(path)),
}


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    """Bytes that are not UTF-8 come as surrogates, for ``encoded`` to report with their line."""
    suffix = path.suffix.lower()
    try:
        raw = COMPRESSIONS[suffix](path) if suffix in COMPRESSIONS else path.open("rb")
        with io.TextIOWrapper(raw, "utf-8-sig", "surrogateescape", newline="") as text:
            yield text
    except BadLine as fault:
        raise FolderError(f"{path}, {fault}") from None
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
        raise FolderError(f"{path} cannot be read: {error}") from None


def lines(text: TextIO) -> Iterator[tuple[int, str]]:
    """Numbered, and with their ends, whichever those are."""
    number = 0
    while line := text.readline(MAX_RECORD_CHARS + 1):
        number += 1
        if len(line) > MAX_RECORD_CHARS:
            raise too_long(number)
        yield number, line


def encoded(number: int, text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise BadLine(number, "this is not UTF-8: save the file as UTF-8") from None


def too_long(number: int) -> BadLine:
    return BadLine(number, f"a record is over {MAX_RECORD_CHARS:,} characters long")
