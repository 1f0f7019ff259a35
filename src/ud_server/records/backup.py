"""A consistent copy of the embedded store, taken while it is in use."""

import hashlib
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from ud_server.errors import StartupError
from ud_server.records.settings import DATABASE_NAME, FILES_NAME, FOLDER_NAME
from ud_server.records.store.migrations import check_format

# Only the deletion of a collection or of a lapsed upload during the copy forces another attempt.
_ATTEMPTS = 3


def copy_embedded_store(data_dir: Path, destination: Path) -> list[Path]:
    """Copy ``data_dir/records`` to ``destination/records``, and list the files made. Blocks.

    Restoring is putting that folder back. Raises ``StartupError``.
    """
    source, copy = data_dir / FOLDER_NAME, destination / FOLDER_NAME
    try:
        for _ in range(_ATTEMPTS - 1):
            try:
                return _copy(source, copy)
            except FileNotFoundError:
                shutil.rmtree(copy)
        return _copy(source, copy)
    except FileNotFoundError as error:
        raise StartupError(f"the records store lacks its file {error.filename}") from error
    except (sqlite3.Error, OSError) as error:
        raise StartupError(
            f"copying the records database failed ({error}). "
            f"That needs room in {data_dir} for a second {DATABASE_NAME}"
        ) from error


def has_embedded_store(data_dir: Path) -> bool:
    return (data_dir / FOLDER_NAME / DATABASE_NAME).exists()


def check_embedded_store(data_dir: Path) -> int:
    """Count the store's files, having checked each. Raises ``StartupError`` or ``OSError``."""
    source = data_dir / FOLDER_NAME
    if not has_embedded_store(data_dir):
        return 0
    # A connection that could write would fold a killed node's log into the database. One that is
    # only read-only would leave a new log behind where there was none.
    access = "mode=ro" if (source / f"{DATABASE_NAME}-wal").exists() else "immutable=1"
    address = f"{(source / DATABASE_NAME).absolute().as_uri()}?{access}"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(verdict)
            names = _file_names(database, source)
    except sqlite3.Error as error:
        raise StartupError(f"{source / DATABASE_NAME} is damaged: {error}") from error
    for name in names:
        with (source / name).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != name.name:
                raise StartupError(f"{source / name} is damaged: it does not match its hash")
    return 1 + len(names)


def _file_names(database: sqlite3.Connection, folder: Path) -> list[Path]:
    """The files in the folder that the database needs, in any format that this release reads."""
    if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        return []  # its creation is under way, or was cut short
    for (version,) in database.execute("SELECT value FROM settings WHERE name = 'format'"):
        check_format(version)
    if not (folder / FILES_NAME).exists():
        return []  # they are in S3
    query = "SELECT id, hash FROM files JOIN collections ON collections.key = collection"
    if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'file_uploads'").fetchone():
        # Their bytes have arrived, so they can still be completed after a restore.
        query += (
            " UNION SELECT collections.id, hash FROM file_uploads JOIN collections"
            " ON collections.key = collection WHERE status = 'received'"
        )
    return [Path(FILES_NAME, *row) for row in database.execute(query)]


def _copy(source: Path, copy: Path) -> list[Path]:
    copy.mkdir(mode=0o700, parents=True)
    made = [copy / DATABASE_NAME]
    made[0].touch(mode=0o600)
    with closing(sqlite3.connect(source / DATABASE_NAME)) as live:
        live.execute("VACUUM INTO ?", (str(made[0]),))
    with closing(sqlite3.connect(made[0])) as copied:
        # A file's bytes are stored before its row, and never change.
        for name in _file_names(copied, source):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(source / name, copy / name)
            except OSError:
                shutil.copyfile(source / name, copy / name)
            made.append(copy / name)
    return made
