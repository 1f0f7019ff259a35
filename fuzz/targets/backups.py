"""Backups: as a whole file, and as a sound archive around a manifest and a key file."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import NamedTemporaryFile
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from fuzz.domain import fresh_store, snapshot_of
from ud_proto.api.converters import encode
from ud_proto.api.payloads.storage import BACKUP_MANIFEST, BACKUP_VERSION, BackupManifest
from ud_proto.gip.keys import KeyPair
from ud_proto.store.store import Store
from ud_server.backup.history import HISTORY_MEMBER
from ud_server.backup.reading import verified_backup
from ud_server.errors import StartupError
from ud_server.storage.credentials import MACHINE_KEY_FILE, write_machine_keys
from ud_server.storage.generations import snapshot_name
from ud_server.storage.memory import MemoryFolder

_STATE = fresh_store().state
_SNAPSHOT = snapshot_of(Store(_STATE))


def check(data: bytes) -> None:
    for archive in (data, _archive(data)):
        with suppress(StartupError):
            _verify(archive)


def _verify(archive: bytes) -> None:
    with NamedTemporaryFile(buffering=0) as file:
        file.write(archive)
        with verified_backup(Path(file.name)) as backup:
            assert backup.keys and backup.store.state.node_id == _STATE.node_id


def _archive(data: bytes) -> bytes:
    manifest, _, keys = data.partition(b"\n")
    members = {BACKUP_MANIFEST: manifest, MACHINE_KEY_FILE: keys, snapshot_name(1): _SNAPSHOT}
    members[HISTORY_MEMBER] = bytes(4)  # empty, and whole
    with ZipFile(written := BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return written.getvalue()


def seeds() -> Iterator[bytes]:
    write_machine_keys(folder := MemoryFolder(), _STATE.node_id, [KeyPair(bytes(range(32)))])
    manifest = BackupManifest(BACKUP_VERSION, "2027-01-01T00:00:00Z", _STATE.node_id, 0, 1, 0)
    parts = encode(manifest) + b"\n" + folder.read(MACHINE_KEY_FILE)
    _verify(_archive(parts))
    yield from (parts, _archive(parts))
