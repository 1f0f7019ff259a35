"""A data folder on disk, held by one process at a time."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ud_server.errors import StartupError
from ud_server.storage.folder import DiskFolder, sync_path
from ud_server.storage.generations import generation_files

_LOCK_FILE = "lock"
# What an otherwise empty folder may hold: the second is at the top of a fresh volume.
_NOT_DATA = {_LOCK_FILE, "lost+found"}


@contextmanager
def existing_folder(path: Path) -> Iterator[DiskFolder]:
    """Lock a folder that holds a domain."""
    if not path.is_dir() or not generation_files(os.listdir(path)):
        raise StartupError(f"{path} holds no domain; `udd new --data-dir {path}` would create one")
    with _locked(path):
        yield DiskFolder(path)


@contextmanager
def new_folder(path: Path) -> Iterator[DiskFolder]:
    """Lock a folder that is empty or absent. If the block fails, it is emptied again."""
    path.mkdir(parents=True, exist_ok=True)
    _check_empty(path)
    with _locked(path):
        # A rival may have filled it between the first look and the lock.
        _check_empty(path)
        path.chmod(0o700)
        sync_path(path.absolute().parent)
        try:
            yield DiskFolder(path)
        except BaseException:
            for entry in _contents(path):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            raise


def _contents(path: Path) -> list[Path]:
    return [entry for entry in path.iterdir() if entry.name not in _NOT_DATA]


def _check_empty(path: Path) -> None:
    if _contents(path):
        raise StartupError(f"{path} is not empty")


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    # The kernel releases a flock however its process ends, so it is never stale.
    descriptor = os.open(path / _LOCK_FILE, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = os.read(descriptor, 32).decode().strip() or "unknown"
            raise StartupError(f"{path} is in use by process {holder}") from None
        # Overwritten in place, which needs no free space.
        os.pwrite(descriptor, b"%-10d\n" % os.getpid(), 0)
        yield
    finally:
        os.close(descriptor)
