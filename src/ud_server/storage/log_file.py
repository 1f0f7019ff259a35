"""The newest log, which keeps spare space ahead of its frames.

A sync that makes a file longer must also store its size, which is a second write to the disk.
Overwriting what is already there takes one.
"""

from contextlib import suppress
from typing import Final

from ud_proto.wal.spare_space import SECTOR_BYTES, SPARE_BYTE
from ud_server.storage.folder import Folder

# Spare space is written twice, which would cost a large commit more than it saves.
_SMALL_COMMIT_BYTES: Final = 8 << 10


class LogFile:
    """``size`` is where the frames end, and the file with them. Methods raise ``OSError``."""

    def __init__(self, folder: Folder, name: str, size: int) -> None:
        self._spare_bytes = folder.spare_log_bytes
        self._file = folder.open(name, appending=not self._spare_bytes)
        self._end = self._spare_end = size

    def append(self, frames: bytes) -> None:
        if not self._spare_bytes:
            self._file.append(frames)
            return
        self._file.overwrite(frames, self._end)
        self._end += len(frames)
        if self._end > self._spare_end and len(frames) <= _SMALL_COMMIT_BYTES:
            self._spare_end = self._end + self._spare_bytes - self._end % SECTOR_BYTES
            with suppress(OSError):  # the frames fitted, and any part of this will do
                self._file.overwrite(SPARE_BYTE * (self._spare_end - self._end), self._end)

    def sync(self) -> None:
        self._file.sync()

    def truncate(self, size: int) -> None:
        self._file.truncate(size)
        self._end = self._spare_end = size

    def drop_spare_space(self) -> None:
        """Durably, since only the newest log may have any."""
        if self._spare_end > self._end:
            self.truncate(self._end)
            self.sync()

    def close(self) -> None:
        with suppress(OSError):
            self.drop_spare_space()
        self._file.close()
