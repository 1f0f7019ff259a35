"""A folder's records beside a collection's, in a temporary database so that memory stays flat."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from attrs import define

from ud_client.records.folder import FolderError
from ud_client.records.payloads import ManifestEntry
from ud_proto.records import Record, sha256_hex

_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE records (type, id, hash, private, path, number, line, UNIQUE (type, id));
    CREATE TABLE unchanged (record INTEGER PRIMARY KEY);
    CREATE TABLE deletes (type, id, private);
"""
# Renaming a file renames its type, which leaves a private schema behind.
_PUBLIC_UNDER_ANOTHER_TYPE = """
    SELECT type, id FROM records
    WHERE NOT private AND rowid NOT IN unchanged AND id IN (SELECT id FROM deletes WHERE private)
"""


class Line(NamedTuple):
    path: str
    number: int
    text: bytes


@define
class Comparison:
    """How the collection's records fare. ``published`` were private, and would be public."""

    kept: int = 0
    updated: int = 0
    removed: int = 0
    published: int = 0
    first_published: str = ""

    def note_published(self, type_: str, id_: str) -> None:
        self.published += 1
        self.first_published = self.first_published or f"{type_}/{id_}"


class RecordIndex:
    def __init__(self) -> None:
        self.count = 0
        self._database = sqlite3.connect("")
        self._database.executescript(_TABLES)

    def close(self) -> None:
        self._database.close()

    def add(self, record: Record, line: Line) -> bool:
        """Returns whether it is new. It may repeat another, but not contradict it."""
        row = record.type, record.id, sha256_hex(record.text), record.private
        try:
            self._database.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?)", row + line)
        except sqlite3.IntegrityError:
            hash_, private, path, number = self._database.execute(
                "SELECT hash, private, path, number FROM records WHERE type = ? AND id = ?", row[:2]
            ).fetchone()
            if (hash_, private) != row[2:]:
                raise FolderError(
                    f"{line.path}, line {line.number}: the {record.type} {record.id!r} is also at "
                    f"{path}, line {number}, with other contents; keep one of them"
                ) from None
            return False
        self.count += 1
        return True

    def compare(
        self, manifest: Iterable[ManifestEntry], private_types: set[str], resent_types: set[str]
    ) -> Comparison:
        """Learn what the collection has, so that only the rest is sent."""
        found, run = Comparison(), self._database.execute
        for entry in manifest:
            key = entry.type, entry.id
            query = "SELECT rowid, hash, private FROM records WHERE type = ? AND id = ?"
            if (local := run(query, key).fetchone()) is None:
                run("INSERT INTO deletes VALUES (?, ?, ?)", (*key, entry.private))
                found.removed += 1
                continue
            private = bool(local[2]) or entry.type in private_types
            if entry.private and not private:
                found.note_published(*key)
            if (local[1], private) != (entry.hash, entry.private):
                found.updated += 1
                continue
            found.kept += 1
            if entry.type not in resent_types:
                run("INSERT INTO unchanged VALUES (?)", local[:1])
        for type_, id_ in run(_PUBLIC_UNDER_ANOTHER_TYPE) if found.removed else ():
            if type_ not in private_types:
                found.note_published(type_, id_)
        return found

    def refuse_held(self, keys: Iterable[tuple[str, str]]) -> None:
        """A record that is deleted and also sent would stay."""
        query = "SELECT path, number FROM records WHERE type = ? AND id = ?"
        for type_, id_ in keys:
            if held := self._database.execute(query, (type_, id_)).fetchone():
                place = f"{held[0]}, line {held[1]}"
                raise FolderError(f"{place}: to delete {type_}/{id_}, remove this line too")

    def changed_count(self) -> int:
        (unchanged,) = self._database.execute("SELECT count(*) FROM unchanged").fetchone()
        return self.count - int(unchanged)

    def lines(self, *, changed_only: bool = False) -> Iterator[Line]:
        query = "SELECT path, number, line FROM records"
        query += " WHERE rowid NOT IN unchanged" * changed_only
        return map(Line._make, self._database.execute(query))

    def texts_of(self, type_: str) -> Iterator[bytes]:
        rows = self._database.execute("SELECT line FROM records WHERE type = ?", (type_,))
        return (line for (line,) in rows)

    def deletes(self) -> Iterator[tuple[str, str]]:
        return self._database.execute("SELECT type, id FROM deletes")
