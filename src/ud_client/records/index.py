"""A folder's records beside a collection's, in a temporary database so that memory stays flat."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson
from attrs import define

from ud_client.records.folder import FolderError
from ud_client.records.payloads import ManifestEntry
from ud_proto.records import Record, sha256_hex

_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE records (type, id, hash, private, path, number, line, UNIQUE (type, id));
    CREATE TABLE unchanged (record INTEGER PRIMARY KEY);
    CREATE TABLE deletes (type, id, private);
    CREATE TABLE private_types (type PRIMARY KEY);
    CREATE TABLE private_ids (id, record, PRIMARY KEY (id, record)) WITHOUT ROWID;
    CREATE TABLE published (type, id, UNIQUE (type, id) ON CONFLICT IGNORE);
"""
_SENT_AS_PUBLIC = """
    NOT sent.private AND sent.type NOT IN private_types AND sent.rowid NOT IN unchanged
"""
# Renaming a file renames its type, which leaves a private schema behind.
_NOTE_RENAMED = f"""
    INSERT INTO published SELECT type, id FROM records AS sent
    WHERE {_SENT_AS_PUBLIC} AND id IN (SELECT id FROM deletes WHERE private)
"""
# So does copying one.
_NOTE_PRIVATE_IDS = """
    INSERT INTO private_ids SELECT id, rowid FROM records WHERE private OR type IN private_types
"""
_NOTE_COPIED = f"""
    INSERT INTO published SELECT sent.type, sent.id
    FROM records AS sent CROSS JOIN private_ids USING (id) CROSS JOIN records AS original
    WHERE {_SENT_AS_PUBLIC} AND original.rowid = record AND is_copy(sent.line, original.line)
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


class RecordIndex:
    def __init__(self) -> None:
        self.count = 0
        self._database = sqlite3.connect("")
        self._database.executescript(_TABLES)
        self._database.create_function("is_copy", 2, _is_copy)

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
                run("INSERT INTO published VALUES (?, ?)", key)
            if (local[1], private) != (entry.hash, entry.private):
                found.updated += 1
                continue
            found.kept += 1
            if entry.type not in resent_types:
                run("INSERT INTO unchanged VALUES (?)", local[:1])
        self._database.executemany("INSERT INTO private_types VALUES (?)", zip(private_types))
        if found.removed:
            run(_NOTE_RENAMED)
        if run(_NOTE_PRIVATE_IDS).rowcount:
            run(_NOTE_COPIED)
        found.published, found.first_published = run(
            "SELECT count(*), coalesce(min(type || '/' || id), '') FROM published"
        ).fetchone()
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


def _is_copy(line: bytes, original_line: bytes) -> bool:
    """Whether they hold the same data. A table's copy has no schema, so all its cells are text."""
    data, original = (orjson.loads(each)["data"] for each in (line, original_line))
    if not (isinstance(data, dict) and isinstance(original, dict)):
        return bool(data == original)
    return original.keys() <= data.keys() and all(
        value == original.get(name, "")
        or (isinstance(value, str) and not isinstance(original.get(name, ""), str))
        for name, value in data.items()
    )
