"""The few things that storage asks of a filesystem, and the real one."""

import fcntl
import os
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Protocol

TEMPORARY_SUFFIX = ".tmp"


class File(Protocol):
    """A file open for appending or for overwriting. Its changes are durable only after ``sync``."""

    def append(self, data: bytes) -> None: ...
    def overwrite(self, data: bytes, offset: int = 0) -> None:
        """It may run past the end. A power loss can leave any of its sectors as they were."""

    def truncate(self, size: int) -> None: ...
    def sync(self) -> None: ...
    def close(self) -> None: ...


class Folder(Protocol):
    """A flat set of files. Creating, renaming and deleting are durable only after ``sync``.

    Every method blocks, and may raise ``OSError``.
    """

    spare_log_bytes: int  # how much to write ahead of a log's frames, where that speeds its syncs

    def sizes(self) -> dict[str, int]: ...
    def read(self, name: str) -> bytes: ...
    def open(self, name: str, appending: bool = True) -> File:
        """Creates the file if it is absent."""

    def rename(self, old: str, new: str) -> None: ...
    def delete(self, name: str) -> None: ...
    def sync(self) -> None: ...


def write_atomically(folder: Folder, name: str, pieces: Iterable[bytes]) -> None:
    """After a crash at any point, ``name`` holds what it held before or all of ``pieces``."""
    with staged(folder, name, pieces):
        pass


@contextmanager
def staged(folder: Folder, name: str, pieces: Iterable[bytes]) -> Iterator[None]:
    """Write a file durably before the block, and give it its name only after the block."""
    temporary = name + TEMPORARY_SUFFIX
    try:
        with closing(folder.open(temporary)) as file:
            file.truncate(0)
            for piece in pieces:
                file.append(piece)
            file.sync()
        yield
        folder.rename(temporary, name)
    except BaseException:
        # On a full disk, the space is wanted back.
        with suppress(OSError):
            folder.delete(temporary)
        raise
    folder.sync()


class DiskFile:
    def __init__(self, path: Path, appending: bool) -> None:
        flags = os.O_WRONLY | os.O_CREAT | (os.O_APPEND if appending else 0)
        self._descriptor = os.open(path, flags, 0o600)

    def append(self, data: bytes) -> None:
        while data:
            data = data[os.write(self._descriptor, data) :]

    def overwrite(self, data: bytes, offset: int = 0) -> None:
        while (written := os.pwrite(self._descriptor, data, offset)) < len(data):
            data, offset = data[written:], offset + written

    def truncate(self, size: int) -> None:
        os.ftruncate(self._descriptor, size)

    def sync(self) -> None:
        if sys.platform == "darwin":
            # There, fsync leaves the data in the drive's cache.
            fcntl.fcntl(self._descriptor, fcntl.F_FULLFSYNC)
        else:
            os.fdatasync(self._descriptor)

    def close(self) -> None:
        os.close(self._descriptor)


class DiskFolder:
    spare_log_bytes = 128 << 10

    def __init__(self, path: Path) -> None:
        self.path = path
        self._read_ahead: dict[str, Future[bytes]] = {}

    def __str__(self) -> str:
        return str(self.path)

    def sizes(self) -> dict[str, int]:
        sizes = {}
        for entry in os.scandir(self.path):
            # A rebuild may delete a file between the listing and the question.
            with suppress(FileNotFoundError):
                if entry.is_file():
                    sizes[entry.name] = entry.stat().st_size
        return sizes

    def read(self, name: str) -> bytes:
        if ahead := self._read_ahead.pop(name, None):
            return ahead.result()
        return (self.path / name).read_bytes()

    def read_ahead(self, name: str) -> None:
        """Begin the next ``read`` of a file that will not change, in a thread."""
        reader = ThreadPoolExecutor(1)
        self._read_ahead[name] = reader.submit((self.path / name).read_bytes)
        reader.shutdown(wait=False)

    def open(self, name: str, appending: bool = True) -> DiskFile:
        return DiskFile(self.path / name, appending)

    def rename(self, old: str, new: str) -> None:
        os.replace(self.path / old, self.path / new)

    def delete(self, name: str) -> None:
        os.unlink(self.path / name)

    def sync(self) -> None:
        sync_path(self.path)


def sync_path(path: Path) -> None:
    """Make a file's contents, or a folder's names, durable."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
