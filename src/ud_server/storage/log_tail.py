"""The part of a folder's logs that the history file may not have yet.

The place is not stored. A boot starts again from the snapshot, and the file skips what it holds.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from ud_proto.wal import is_version_1, log_header
from ud_proto.wal.framing import FILE_HEADER_BYTES, end_of_blocks
from ud_server.storage.folder import DiskFolder, Folder
from ud_server.storage.generations import Extent, log_name

# A piece is held in the daemon and in its child, but each is a commit, so it should not be small.
_PIECE_BYTES: Final = 4 << 20


class LogTail:
    def __init__(self, folder: Folder, generation: int) -> None:
        self._folder = folder
        self._place = generation, 0

    def is_behind(self, extent: Extent) -> bool:
        return self._place < (extent.last, extent.last_bytes or 0)

    @contextmanager
    def next_piece(self, extent: Extent) -> Iterator[tuple[bytes, int]]:
        """Frames as a log of their own, with its generation. It moves on unless the block fails."""
        generation, start = self._place
        end = extent.last_bytes if generation == extent.last else None
        data, is_rest = self._read_piece(log_name(generation), start, end)
        size = len(data)
        if start:
            data = b"".join((log_header(generation), data))  # unlike +, this lets go of the GIL
        yield data, generation
        is_finished = is_rest and generation != extent.last
        self._place = (generation + 1, 0) if is_finished else (generation, start + size)

    def _read_piece(self, name: str, start: int, end: int | None) -> tuple[bytes, bool]:
        """Whole frames, and whether they are known to be all that is left."""
        if end is not None and end - start <= _PIECE_BYTES:
            return self._read(name, start, end), True
        data = self._read(name, start, start + _PIECE_BYTES)
        if len(data) < _PIECE_BYTES:
            return data, True
        if not start and is_version_1(data):  # a later piece would get a header of today's version
            return self._read(name, start, end), True
        stop = start + end_of_blocks(data, 0 if start else FILE_HEADER_BYTES)
        del data
        return self._read(name, start, stop if end is None else min(stop, end)), False

    def _read(self, name: str, start: int, end: int | None) -> bytes:
        if not isinstance(self._folder, DiskFolder):
            return self._folder.read(name)[start:end]
        with (self._folder.path / name).open("rb") as file:
            file.seek(start)
            return file.read(-1 if end is None else end - start)
