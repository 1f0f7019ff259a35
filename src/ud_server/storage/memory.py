"""A folder in memory, for ``--ephemeral``, that can also fail in the ways that disks do."""

import errno
import os
from collections.abc import Callable
from random import Random
from threading import RLock

from attrs import Factory, define

from ud_proto.wal.spare_space import SECTOR_BYTES


@define(eq=False)
class _Contents:
    data: bytearray = Factory(bytearray)
    synced_size: int = 0
    # What the disk still holds, while a truncation or an overwrite has not been synced.
    before_rewrite: bytes | None = None

    def after_power_loss(self, chance: Random) -> "_Contents":
        if self.before_rewrite is not None and chance.random() < 0.5:
            kept = bytearray(self.before_rewrite)
        else:
            kept = self.data[: chance.randint(self.synced_size, len(self.data))]
            for at in range(0, len(before := self.before_rewrite or b""), SECTOR_BYTES):
                if chance.random() < 0.25:
                    old = before[at : min(at + SECTOR_BYTES, len(kept))]
                    kept[at : at + len(old)] = old
        return _Contents(kept, len(kept))


class MemoryFolder:
    """``capacity`` bounds the bytes held, as a full disk does.

    ``before_change`` is called with the operation and the file name, and may raise ``OSError``.
    """

    def __init__(self) -> None:
        self.capacity: int | None = None
        self.spare_log_bytes = 0
        self.before_change: Callable[[str, str], None] = lambda operation, name: None
        self._lock = RLock()
        self._files: dict[str, _Contents] = {}
        self._synced_files: dict[str, _Contents] = {}
        # Each entry is one atomic change of names; None removes a name.
        self._unsynced_changes: list[dict[str, _Contents | None]] = []

    def __str__(self) -> str:
        return "memory"

    def sizes(self) -> dict[str, int]:
        with self._lock:
            return {name: len(contents.data) for name, contents in self._files.items()}

    def read(self, name: str) -> bytes:
        with self._lock:
            return bytes(self._find(name).data)

    def open(self, name: str, appending: bool = True) -> "MemoryFile":
        with self._lock:
            if name not in self._files:
                self.before_change("create", name)
                self._change_names({name: _Contents()})
            return MemoryFile(self, name, self._files[name])

    def rename(self, old: str, new: str) -> None:
        with self._lock:
            self.before_change("rename", old)
            self._change_names({old: None, new: self._find(old)})

    def delete(self, name: str) -> None:
        with self._lock:
            self.before_change("delete", name)
            self._find(name)
            self._change_names({name: None})

    def sync(self) -> None:
        with self._lock:
            self.before_change("sync-folder", "")
            self._synced_files = dict(self._files)
            self._unsynced_changes.clear()

    def after_power_loss(self, chance: Random) -> "MemoryFolder":
        """A new folder holding what a disk might, were the power cut now.

        Each unsynced change of names happened or not, each file ends at any unsynced byte, and
        any overwritten sector may be as it was.
        """
        with self._lock:
            files = dict(self._synced_files)
            for change in self._unsynced_changes:
                if chance.random() < 0.5:
                    _apply(change, files)
            survivor = MemoryFolder()
            survivor._files = {name: file.after_power_loss(chance) for name, file in files.items()}
            survivor.sync()
            return survivor

    def _find(self, name: str) -> _Contents:
        if name not in self._files:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
        return self._files[name]

    def _change_names(self, change: dict[str, _Contents | None]) -> None:
        _apply(change, self._files)
        self._unsynced_changes.append(change)


class MemoryFile:
    def __init__(self, folder: MemoryFolder, name: str, contents: _Contents) -> None:
        self._folder = folder
        self._name = name
        self._contents = contents

    def append(self, data: bytes) -> None:
        with self._folder._lock:
            self._folder.before_change("append", self._name)
            self._write(data, len(self._contents.data))

    def overwrite(self, data: bytes, offset: int = 0) -> None:
        contents = self._contents
        with self._folder._lock:
            self._folder.before_change("overwrite", self._name)
            if contents.before_rewrite is None:
                contents.before_rewrite = bytes(contents.data)
            self._write(data, offset)

    def truncate(self, size: int) -> None:
        contents = self._contents
        with self._folder._lock:
            self._folder.before_change("truncate", self._name)
            if contents.before_rewrite is None:
                contents.before_rewrite = bytes(contents.data)
            del contents.data[size:]
            contents.synced_size = min(contents.synced_size, size)

    def sync(self) -> None:
        with self._folder._lock:
            self._folder.before_change("sync", self._name)
            self._contents.synced_size = len(self._contents.data)
            self._contents.before_rewrite = None

    def close(self) -> None:
        pass

    def _write(self, data: bytes, offset: int) -> None:
        folder, held, fitting = self._folder, self._contents.data, data
        if folder.capacity is not None:
            room = max(0, folder.capacity - sum(folder.sizes().values()))
            fitting = data[: len(held) - offset + room]
        held[offset : offset + len(fitting)] = fitting
        if len(fitting) < len(data):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self._name)


def _apply(change: dict[str, _Contents | None], files: dict[str, _Contents]) -> None:
    for name, contents in change.items():
        if contents is None:
            files.pop(name, None)
        else:
            files[name] = contents
