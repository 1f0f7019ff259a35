"""Produces a backup piece by piece, so that neither memory nor the disk has to hold it."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from io import RawIOBase
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from ud_proto.api.converters import encode
from ud_proto.api.payloads.storage import BACKUP_MANIFEST, BackupManifest
from ud_server.backup.history import HISTORY_MEMBER
from ud_server.backup.staging import STAGING_PREFIX
from ud_server.records.backup import copy_embedded_store, has_embedded_store
from ud_server.storage.credentials import MACHINE_KEY_FILE
from ud_server.storage.folder import DiskFolder, Folder
from ud_server.storage.generations import Extent, snapshot_name
from ud_server.storage.rebuild import rebuilt_snapshot

_PIECE_BYTES = 1024 * 1024


def backup_pieces(
    folder: Folder, extent: Extent, history: Iterable[bytes], manifest: BackupManifest
) -> Generator[bytes, None, None]:
    """It blocks. By the first piece it has read ``extent`` and copied the records store."""
    with ExitStack() as cleanup:
        # A new snapshot rather than the files, which may still hold something that was shredded.
        snapshot = cleanup.enter_context(closing(rebuilt_snapshot(folder, extent)))
        members: dict[str, Iterable[bytes]] = {
            MACHINE_KEY_FILE: [folder.read(MACHINE_KEY_FILE)],
            snapshot_name(manifest.snapshot): chain([next(snapshot)], snapshot),
            HISTORY_MEMBER: history,
        }
        # Without one, a backup needs no room on the disk, and so works on a full one.
        if isinstance(folder, DiskFolder) and has_embedded_store(folder.path):
            staging = TemporaryDirectory(prefix=STAGING_PREFIX, dir=folder.path)
            copy = Path(cleanup.enter_context(staging))
            for path in copy_embedded_store(folder.path, copy):
                members[path.relative_to(copy).as_posix()] = _file_pieces(path)
                manifest.record_files += 1
        members[BACKUP_MANIFEST] = [encode(manifest)]
        yield from _zipped(members)


def _file_pieces(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, _PIECE_BYTES), b"")


class _Outlet(RawIOBase):
    """It cannot seek, so ``zipfile`` writes strictly in order."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any, /) -> int:
        self._written += data
        return len(data)

    def take(self) -> bytes:
        taken = bytes(self._written)
        self._written.clear()
        return taken


def _zipped(members: dict[str, Iterable[bytes]]) -> Iterator[bytes]:
    outlet = _Outlet()
    with ZipFile(outlet, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in members.items():
            with archive.open(name, "w", force_zip64=True) as member:
                for piece in pieces:
                    member.write(piece)
                    yield outlet.take()
    yield outlet.take()
