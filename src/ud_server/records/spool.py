"""A request's body, taken whole before its handler runs: in memory if there is room, or on disk."""

import errno
import shutil
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import anyio
from anyio import to_thread
from attrs import define

from ud_proto.records import LIMITS, RecordsError
from ud_server.http import Body

_MIB = 1024 * 1024
# What any body may hold, and so how much goes to a file at a time.
_PIECE_BYTES = _MIB
# An upload must not take the last of the disk from the directory's log.
_SPARE_DISK_BYTES = 256 * _MIB


@define
class SpoolMemory:
    """What bodies share beyond their pieces. A batch that fits is never written out in transit."""

    free_bytes: int = 64 * _MIB
    # What the large uploads that are under way have yet to take of the disk.
    promised_disk_bytes: int = 0
    # The last batch's buffer, since new pages are slow to get. Any other request lets it go.
    spare: BytesIO | None = None

    def take_spare(self) -> BytesIO:
        taken, self.spare = self.spare or BytesIO(), None
        taken.seek(0)
        return taken


class SpooledBody:
    """An ``UnreadBody`` that goes to a file in ``folder`` if it must. Call ``close`` at the end."""

    def __init__(self, body: Body, folder: Path, memory: SpoolMemory) -> None:
        self.length = body.length
        self.head_only = body.head_only
        self._body = body
        self._folder = folder
        self._memory = memory
        self._borrowed = 0
        self._promised = 0
        self._buffer: BytesIO | None = None
        self._file: IO[bytes] | None = None

    async def spool(self, limit: int) -> IO[bytes]:
        if limit > LIMITS.file_bytes and (self.length or 0) <= limit:
            self._reserve_disk(self.length or limit)
        if _PIECE_BYTES < (self.length or 0) <= min(LIMITS.batch_bytes, self._memory.free_bytes):
            self._borrowed = self.length or 0
            self._memory.free_bytes -= self._borrowed
        held = self._buffer = self._memory.take_spare() if self._borrowed else BytesIO()
        async for piece in self._body.chunks(limit):
            held.write(piece)
            if held.tell() > max(_PIECE_BYTES, self._borrowed):
                await to_thread.run_sync(self._write, held)
                self._promise(max(self._promised - held.tell(), 0))
                held = BytesIO()
        if not self._file:
            held.truncate()
            held.seek(0)
            return held
        await to_thread.run_sync(self._write, held)
        self._file.seek(0)
        return self._file

    async def close(self) -> None:
        self._promise(0)
        self._memory.free_bytes += self._borrowed
        self._memory.spare = self._buffer if self._borrowed else None
        if self._file:
            with anyio.CancelScope(shield=True):
                await to_thread.run_sync(self._file.close)  # freeing gigabytes takes a while

    def _write(self, held: BytesIO) -> None:
        try:
            self._file = self._file or TemporaryFile(dir=self._folder)  # noqa: SIM115
            self._file.write(held.getvalue())
            self._file.flush()
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise _no_room() from None
            raise

    def _reserve_disk(self, size: int) -> None:
        """A file is there twice for a moment: as it arrived, and as it is stored."""
        free = shutil.disk_usage(self._folder).free - self._memory.promised_disk_bytes
        if free < 2 * size + _SPARE_DISK_BYTES:
            raise _no_room()
        self._promise(2 * size)

    def _promise(self, size: int) -> None:
        self._memory.promised_disk_bytes += size - self._promised
        self._promised = size


def _no_room() -> RecordsError:
    return RecordsError(507, "The server's disk has no room for this upload")
