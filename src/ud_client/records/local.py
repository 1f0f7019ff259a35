"""A folder read for a push. Records wait in a temporary database, so that memory stays flat."""

import codecs
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ud_client.records import folder as layout
from ud_client.records.folder import FolderError
from ud_client.records.inference import Shape, is_inferred, marked
from ud_client.records.payloads import ManifestEntry
from ud_proto.records import InputError, Schema, parse_record, sha256_hex
from ud_proto.records.scan import parse_strictly

Progress = Callable[[str, int, int | None], None]
"""Told an activity, how many things are done, and of how many if that is known."""

_PROGRESS_EVERY = 5000
_EXPECTED = 'each line should be one {"id", "type", "data"} object, in UTF-8'
_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE records (type, id, hash, private, path, number, line, UNIQUE (type, id));
    CREATE TABLE unchanged (record INTEGER PRIMARY KEY);
    CREATE TABLE deletes (type, id);
"""


class Line(NamedTuple):
    path: str
    number: int
    text: bytes


class LocalFolder:
    """Call ``read``, then ``compare``, and ``close`` at the end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.schemas: dict[str, Any] = {}
        self.metadata: dict[str, Any] | None = None
        self.files: dict[str, Path] = {}
        self.referenced: set[str] = set()
        self.digests: dict[str, str] = {}
        self.count = 0
        self._shapes: defaultdict[str, Shape] = defaultdict(Shape)  # of public records only
        self._private_shapes: defaultdict[str, Shape] = defaultdict(Shape)
        self._stray_json: list[Path] = []
        self._index = sqlite3.connect("")
        self._index.executescript(_TABLES)

    def close(self) -> None:
        self._index.close()

    def read(self, progress: Progress) -> None:
        record_files, file_names = [], []
        for name in layout.contents(self.path):
            path, suffix = self.path / name, name.suffix.lower()
            if name.parts[0] == layout.FILES:
                file_names.append(name.as_posix())
            elif name.parent == Path(layout.SCHEMAS) and suffix == ".json":
                self.schemas[name.stem] = _read_object(path)
            elif name == Path(layout.METADATA):
                self.metadata = _read_object(path)
            elif suffix in layout.RECORD_SUFFIXES:
                record_files.append(path)
            else:
                if suffix == ".json":
                    self._stray_json.append(path)
                continue
            self.digests[name.as_posix()] = layout.digest(path)
        self.files = {self.digests[name]: self.path / name for name in file_names}
        for path in record_files:
            self._read_records(path, progress)
        if not (self.count or self.schemas or self.files):
            raise FolderError(f"{self.path} has no records: they go in files named *.ndjson")

    def choose_schemas(self, current: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """For each type: the folder's schema, or else the collection's, or else an inferred one."""
        chosen = dict(self.schemas)
        for type_ in sorted((self._shapes | self._private_shapes).keys() - chosen.keys()):
            self._refuse_misnamed_schema(type_)
            chosen[type_] = self._schema_for(type_, current.get(type_))
        return chosen

    def compare(
        self, manifest: Iterable[ManifestEntry], private_types: set[str], resent_types: set[str]
    ) -> None:
        """Learn what the collection has, so that only the rest is sent."""
        for entry in manifest:
            key = entry.type, entry.id
            local = self._index.execute(
                "SELECT rowid, hash, private FROM records WHERE type = ? AND id = ?", key
            ).fetchone()
            if local is None:
                self._index.execute("INSERT INTO deletes VALUES (?, ?)", key)
            elif entry.type not in resent_types:
                private = bool(local[2]) or entry.type in private_types
                if (local[1], private) == (entry.hash, entry.private):
                    self._index.execute("INSERT INTO unchanged VALUES (?)", local[:1])

    def refuse_held(self, keys: Iterable[tuple[str, str]]) -> None:
        """A record that is deleted and also sent would stay."""
        query = "SELECT path, number FROM records WHERE type = ? AND id = ?"
        for type_, id_ in keys:
            if held := self._index.execute(query, (type_, id_)).fetchone():
                place = f"{held[0]}, line {held[1]}"
                raise FolderError(f"{place}: to delete {type_}/{id_}, remove this line too")

    def changed_count(self) -> int:
        return self.count - int(self._index.execute("SELECT count(*) FROM unchanged").fetchone()[0])

    def changed(self) -> Iterator[Line]:
        query = "SELECT path, number, line FROM records WHERE rowid NOT IN unchanged"
        return map(Line._make, self._index.execute(query))

    def deletes(self) -> Iterator[tuple[str, str]]:
        return self._index.execute("SELECT type, id FROM deletes")

    def _read_records(self, path: Path, progress: Progress) -> None:
        shown = str(path)
        with path.open("rb") as file:
            for number, line in layout.record_lines(file):
                try:
                    record = parse_record(line)
                except InputError as error:
                    hint = f" ({_EXPECTED})" if error.code in ("syntax", "bad_envelope") else ""
                    raise FolderError(f"{path}, line {number}: {error}{hint}") from None
                if not record.private and _has_misspelt_flag(line):
                    raise FolderError(f'{path}, line {number}: write "private" in lower case')
                row = record.type, record.id, sha256_hex(record.text), record.private
                try:
                    self._index.execute(
                        "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?)",
                        (*row, shown, number, line),
                    )
                except sqlite3.IntegrityError:
                    self._check_repeat(row, f"{path}, line {number}")
                    continue
                self.referenced.update(record.files())
                if record.type not in self.schemas:
                    shapes = self._private_shapes if record.private else self._shapes
                    shapes[record.type].add(record.data)
                self.count += 1
                if self.count % _PROGRESS_EVERY == 0:
                    progress("Reading records", self.count, None)

    def _check_repeat(self, row: tuple[str, str, str, bool], place: str) -> None:
        hash_, private, path, number = self._index.execute(
            "SELECT hash, private, path, number FROM records WHERE type = ? AND id = ?", row[:2]
        ).fetchone()
        if (hash_, private) != row[2:]:
            raise FolderError(
                f"{place}: the {row[0]} {row[1]!r} is also at {path}, line {number}, "
                "with other contents; keep one of them"
            )

    def _refuse_misnamed_schema(self, type_: str) -> None:
        """Passing over it could publish records that it was meant to keep private."""
        for name in self.schemas:
            unused = not self._index.execute(
                "SELECT 1 FROM records WHERE type = ?", (name,)
            ).fetchone()
            if unused and _is_named_after(name, type_):
                folder = self.path / layout.SCHEMAS
                raise FolderError(
                    f"{folder / name}.json should be named {type_}.json, as the type is"
                )
        for path in self._stray_json:
            if _is_named_after(path.stem, type_) and _is_private_schema(path):
                right = self.path / layout.SCHEMAS / f"{type_}.json"
                raise FolderError(f"{path} is not read where it is: move it to {right}")

    def _schema_for(self, type_: str, current: dict[str, Any] | None) -> dict[str, Any]:
        if current is not None and not is_inferred(current):
            return current
        # A public schema is public, so it must not name the fields of private records.
        if type_ in self._shapes:
            inferred = marked(self._shapes[type_].schema())
        else:
            inferred = marked(self._private_shapes[type_].schema() | {"private": True})
        # Keeping the one in use avoids a major version.
        as_private = current and current.get("private") == inferred.get("private")
        if current and as_private and current != inferred and self._fits(type_, current):
            return current
        mixed = type_ in self._shapes and type_ in self._private_shapes
        return inferred if not mixed or self._fits(type_, inferred) else marked({})

    def _fits(self, type_: str, document: dict[str, Any]) -> bool:
        schema = Schema(document)
        lines = self._index.execute("SELECT line FROM records WHERE type = ?", (type_,))
        every = (orjson.loads(line)["data"] for (line,) in lines)
        return not any(schema.unknown_fields(data) or schema.errors(data) for data in every)


def _has_misspelt_flag(line: bytes) -> bool:
    """The protocol drops such a member, and the record would be published."""
    return (b'"Private"' in line or b'"PRIVATE"' in line) and any(
        map(orjson.loads(line).get, ("Private", "PRIVATE"))
    )


def _is_named_after(stem: str, type_: str) -> bool:
    return stem.casefold().removesuffix(".schema") == type_.casefold()


def _is_private_schema(path: Path) -> bool:
    try:
        return _read_object(path).get("private") is True
    except FolderError:
        return False


def _read_object(path: Path) -> dict[str, Any]:
    try:
        document = parse_strictly(path.read_bytes().removeprefix(codecs.BOM_UTF8))
    except InputError as error:
        raise FolderError(f"{path}: {error}") from None
    if not isinstance(document, dict):
        raise FolderError(f"{path} should hold one JSON object")
    return document
