"""What a node says about its files."""

from typing import Final

from attrs import Factory, define


@define
class StorageMarks:
    """The byte counts are within the active log. ``dead`` means that the disk refused a write."""

    generation: int
    durable_bytes: int
    appended_bytes: int
    durable_usn: int
    appended_usn: int
    dead: bool
    failure: str | None


@define
class BootReport:
    at: str
    snapshot: int
    frames_replayed: int
    torn_bytes: int
    objects: int
    duration_ms: int


@define
class StorageFile:
    """``kind`` is ``snap`` or ``wal``."""

    name: str
    kind: str
    generation: int
    bytes: int


@define
class RebuildOutcome:
    at: str
    generation: int
    duration_ms: int
    error: str | None


@define
class RebuildStatus:
    running: bool
    last: RebuildOutcome | None


@define
class StorageView(StorageMarks):
    files: list[StorageFile]
    rotation_bytes: int
    erasure_debt: bool
    rebuild: RebuildStatus
    unerased_files: list[str] = Factory(list)


BACKUP_VERSION: Final = 2
BACKUP_MANIFEST: Final = "manifest.json"


@define
class BackupManifest:
    """Describes a backup, from inside it. ``record_files`` is 0 without an embedded store."""

    version: int
    taken_at: str
    node_id: str
    usn: int
    snapshot: int
    record_files: int
