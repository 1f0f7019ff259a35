"""A folder whose files another program keeps, such as in its database."""

import errno
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Protocol, TypeVar

T = TypeVar("T")


class Storage(Protocol):
    """Named strings of bytes. Each call blocks, and is all or nothing and durable once it returns.

    Calls come from several threads, but one at a time. Any exception counts as a failed disk.
    """

    def sizes(self) -> dict[str, int]:
        """Every name, with the length of its bytes."""

    def read(self, name: str) -> bytes: ...

    def append(self, name: str, data: bytes) -> None:
        """Creates the name if it is new, even for empty ``data``."""

    def write(self, name: str, data: bytes) -> None:
        """Replaces all that the name held."""

    def rename(self, old: str, new: str) -> None:
        """Replaces whatever had the new name."""

    def delete(self, name: str) -> None: ...


class AppFolder:
    """A ``Folder`` over a ``Storage``. The history, which is a SQLite file, is at ``history``."""

    spare_log_bytes = 0

    def __init__(self, storage: Storage, history: Path | None) -> None:
        methods = [name for name in vars(Storage) if not name.startswith("_")]
        # Otherwise a missing `delete` would show only at a checkpoint, as a failed disk.
        if missing := [name for name in methods if not hasattr(storage, name)]:
            kind = type(storage).__name__
            raise TypeError(f"storage should be a Storage, but {kind} lacks {', '.join(missing)}")
        self.storage = storage
        self.history = history
        self._lock = Lock()

    def __str__(self) -> str:
        return "the application's storage"

    def call(self, method: Callable[..., T], *arguments: str | bytes) -> T:
        try:
            with self._lock:
                return method(*arguments)
        except Exception as error:
            raise OSError(errno.EIO, f"{type(error).__name__}: {error}") from error

    def sizes(self) -> dict[str, int]:
        return self.call(self.storage.sizes)

    def read(self, name: str) -> bytes:
        if name not in self.sizes():
            raise FileNotFoundError(errno.ENOENT, "there is no such name", name)
        return bytes(self.call(self.storage.read, name))

    def open(self, name: str, appending: bool = True) -> "_AppFile":
        if name not in self.sizes():
            self.call(self.storage.append, name, b"")
        return _AppFile(self, name)

    def rename(self, old: str, new: str) -> None:
        self.call(self.storage.rename, old, new)

    def delete(self, name: str) -> None:
        self.call(self.storage.delete, name)

    def sync(self) -> None:
        pass


class _AppFile:
    def __init__(self, folder: AppFolder, name: str) -> None:
        self._folder, self._storage, self._name = folder, folder.storage, name

    def append(self, data: bytes) -> None:
        self._folder.call(self._storage.append, self._name, bytes(data))

    def overwrite(self, data: bytes, offset: int = 0) -> None:
        held = bytearray(self._folder.call(self._storage.read, self._name))
        held[offset : offset + len(data)] = data
        self._folder.call(self._storage.write, self._name, bytes(held))

    def truncate(self, size: int) -> None:
        if self._folder.sizes().get(self._name, 0) > size:
            kept = self._folder.read(self._name)[:size]
            self._folder.call(self._storage.write, self._name, kept)

    def sync(self) -> None:
        pass

    def close(self) -> None:
        pass
