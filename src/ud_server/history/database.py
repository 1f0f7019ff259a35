"""The history file's tables, and opening and checking it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Final
from zlib import crc32

from ud_proto.wal import FORMAT_VERSION
from ud_server.errors import StartupError

HISTORY_FILE: Final = "history.sqlite"

# A worker that outlived a killed daemon may still be finishing its last job.
_LOCK_WAIT_S: Final = 60.0

# When SQLite moves a row to balance its tree, it can leave a copy behind that no later deletion
# reaches, even with secure_delete. So every name and value is in ``bodies``, which is only ever
# appended to, and an erasure overwrites a row where it lies. VACUUM takes the space back.
_TABLES: Final = f"""
    PRAGMA page_size = 8192;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS bodies (id INTEGER PRIMARY KEY, body BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS streams (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, machine TEXT, head INTEGER NOT NULL
    );
    CREATE TABLE IF NOT EXISTS events (
        id INTEGER PRIMARY KEY, stream INTEGER NOT NULL, position INTEGER NOT NULL,
        at_us INTEGER NOT NULL, arrived_us INTEGER NOT NULL,
        body_id INTEGER NOT NULL, checksum INTEGER NOT NULL, is_sign_in INTEGER NOT NULL
    );
    CREATE UNIQUE INDEX IF NOT EXISTS events_by_position ON events (stream, position);
    CREATE INDEX IF NOT EXISTS events_by_time ON events (is_sign_in, at_us);
    CREATE TABLE IF NOT EXISTS keys (
        key INTEGER, at_us INTEGER, event INTEGER, PRIMARY KEY (key, at_us, event)
    ) WITHOUT ROWID;
    -- A topic has no event if its acknowledgement arrived first.
    CREATE TABLE IF NOT EXISTS topics (
        topic INTEGER PRIMARY KEY, event INTEGER, at_us INTEGER, kind TEXT,
        alarm INTEGER NOT NULL DEFAULT 0, acknowledged INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX IF NOT EXISTS topics_by_time ON topics (at_us, event);
    CREATE INDEX IF NOT EXISTS open_alarms ON topics (at_us, event)
        WHERE alarm AND NOT acknowledged;
    CREATE TABLE IF NOT EXISTS contests (key INTEGER PRIMARY KEY, after_us INTEGER, rounds INTEGER);
    CREATE INDEX IF NOT EXISTS due_contests ON contests (key) WHERE rounds;
    CREATE TABLE IF NOT EXISTS erasures (guid TEXT PRIMARY KEY, until_us INTEGER) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS misdated (
        guid TEXT, at_us INTEGER, PRIMARY KEY (guid, at_us)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS attributes (guid TEXT PRIMARY KEY) WITHOUT ROWID;
    -- The bytes that each account has added through this node on its latest day.
    CREATE TABLE IF NOT EXISTS usage (actor TEXT PRIMARY KEY, day INTEGER, bytes INTEGER);
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value INTEGER) WITHOUT ROWID;
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


class HistoryFailed(OSError):
    """The history file cannot be read or written."""

    def __init__(self, problem: object) -> None:
        super().__init__(problem)
        self.strerror = f"{HISTORY_FILE}: {problem}"

    def __str__(self) -> str:
        return str(self.strerror)


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise HistoryFailed(str(error)) from error


def connect(path: Path | None) -> sqlite3.Connection:
    """With no path, the database is in memory. Use it from one thread at a time."""
    if path is not None:
        path.touch(0o600)
    db = sqlite3.connect(
        path or ":memory:", _LOCK_WAIT_S, isolation_level=None, check_same_thread=False
    )
    try:
        db.execute("PRAGMA secure_delete = ON")
        # A log is deleted once its events are committed, so the commit itself must be durable.
        db.execute("PRAGMA synchronous = EXTRA")
        if not _version(db):
            db.executescript(_TABLES)
    except BaseException:
        db.close()
        raise
    return db


def checked(body: bytes, checksum: int) -> bytes:
    """SQLite has no checksums of its own."""
    if crc32(body) != checksum:
        raise HistoryFailed("an event fails its checksum")
    return body


def verify_history(path: Path) -> int:
    """The number of events, which is 0 if there is no file. Raises ``StartupError``."""
    if not path.exists():
        return 0
    try:
        with translated_errors(), closing(sqlite3.connect(path)) as db:
            if not _version(db):
                return 0
            if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                raise HistoryFailed(verdict)
            rows = db.execute(
                "SELECT body, checksum FROM events LEFT JOIN bodies ON bodies.id = body_id"
            )
            return sum(1 for body, checksum in rows if checked(body or b"", checksum))
    except HistoryFailed as error:
        advice = "Move it away, and peers will send the history again"
        raise StartupError(f"{path} cannot be used: {error.args[0]}. {advice}") from error


def _version(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise HistoryFailed(f"it has format version {version}, so a later release wrote it")
    return version
