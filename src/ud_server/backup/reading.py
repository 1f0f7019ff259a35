"""Opens a backup, having checked all of it."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from attrs import frozen

from ud_proto import wal
from ud_proto.api.converters import BadResponse, decode_response
from ud_proto.api.payloads.storage import BACKUP_MANIFEST, BACKUP_VERSION, BackupManifest
from ud_proto.gip.keys import KeyPair
from ud_proto.store.store import Store
from ud_server.backup.history import check_history
from ud_server.errors import StartupError
from ud_server.records.settings import FOLDER_NAME as RECORDS_FOLDER
from ud_server.storage.credentials import MACHINE_KEY_FILE, parse_machine_keys
from ud_server.storage.generations import snapshot_name

# What ``zipfile`` raises, depending on which byte is wrong.
_ZIP_FAULTS = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


@frozen
class _Versioned:
    version: int


class Backup(NamedTuple):
    manifest: BackupManifest
    store: Store
    keys: list[KeyPair]
    archive: ZipFile
    record_files: list[str]


@contextmanager
def verified_backup(path: Path) -> Iterator[Backup]:
    """Raises ``StartupError`` unless every part is there and sound."""
    with path.open("rb") as file:
        try:
            backup = _read(ZipFile(file), path)
        except wal.NewerFormat as newer:
            raise StartupError(f"cannot read {path}: {newer.problem}") from newer
        except (*_ZIP_FAULTS, BadResponse, wal.Damaged) as error:
            raise StartupError(f"{path} is damaged, cut short or not a backup: {error}") from error
        yield backup


def _read(archive: ZipFile, path: Path) -> Backup:
    if damaged := archive.testzip():
        raise BadZipFile(f"{damaged!r} fails its checksum")
    described = archive.read(BACKUP_MANIFEST)
    # The version alone comes first, since a later manifest may have other members.
    if (version := decode_response(described, _Versioned).version) > BACKUP_VERSION:
        raise wal.NewerFormat(version, BACKUP_VERSION)
    manifest = decode_response(described, BackupManifest)
    record_files = [name for name in archive.namelist() if name.startswith(f"{RECORDS_FOLDER}/")]
    if len(record_files) != manifest.record_files:
        raise BadZipFile(f"it holds {len(record_files)} of {manifest.record_files} record files")
    store = wal.load_snapshot(archive.read(snapshot_name(manifest.snapshot)), manifest.snapshot)
    keys = parse_machine_keys(archive.read(MACHINE_KEY_FILE), store.state.node_id, str(path))
    if manifest.version > 1:
        store.audit.stop()
        check_history(archive, path)
    return Backup(manifest, store, keys, archive, record_files)
