"""The part of a folder's logs that the history file may not have yet.

The place is not stored. A boot starts again from the snapshot, and the file skips what it holds.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ud_proto.wal import log_header
from ud_server.storage.folder import DiskFolder, Folder
from ud_server.storage.generations import Extent, log_name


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
        is_last = generation == extent.last
        data = self._read(log_name(generation), start, extent.last_bytes if is_last else None)
        yield (log_header(generation) + data if start else data), generation
        self._place = (generation, start + len(data)) if is_last else (generation + 1, 0)

    def _read(self, name: str, start: int, end: int | None) -> bytes:
        if not isinstance(self._folder, DiskFolder):
            return self._folder.read(name)[start:end]
        with (self._folder.path / name).open("rb") as file:
            file.seek(start)
            return file.read(-1 if end is None else end - start)
