"""A folder read for a push."""

import codecs
from collections import defaultdict
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

import orjson
from attrs import asdict

from ud_client.records import folder as layout
from ud_client.records.file_transfer import check_size
from ud_client.records.folder import FolderError, Progress
from ud_client.records.index import Line, RecordIndex
from ud_client.records.inference import Shape, is_inferred, marked
from ud_client.records.sources import NotRecords, RecordFile, SourceOptions, record_file
from ud_client.records.sources.json_values import rounded_number
from ud_proto.records import LIMITS, InputError, Schema
from ud_proto.records.file_names import is_file_name, public_names
from ud_proto.records.scan import parse_strictly

_PROGRESS_EVERY = 5000
_FORMATS = "records go in *.ndjson, *.jsonl, *.json, *.csv or *.tsv, and other files in files/"


class LocalFolder:
    """Call ``read`` first, and ``close`` at the end. ``path`` may also be one file of records.

    ``note`` is told of everything that is passed over.
    """

    def __init__(self, path: Path, options: SourceOptions, note: Callable[[str], None]) -> None:
        self.path = path
        self.records = RecordIndex()
        self.schemas: dict[str, Any] = {}
        self.metadata: dict[str, Any] | None = None
        self.files: dict[str, Path] = {}
        self.file_names: dict[str, list[str]] = {}
        self.referenced: set[str] = set()
        self.digests: dict[str, str] = {}
        self.sources: list[Path] = []  # the files that gave records
        self._options = options
        self._note = note
        self._shapes: defaultdict[str, Shape] = defaultdict(Shape)  # of public records only
        self._private_shapes: defaultdict[str, Shape] = defaultdict(Shape)
        self._stray_json: list[Path] = []

    def close(self) -> None:
        self.records.close()

    def read(self, progress: Progress, read_before: Container[str]) -> None:
        """A file that was ``read_before`` must still hold records."""
        found: list[tuple[Path, RecordFile]] = []
        if self.path.is_file():
            if not (source := record_file(self.path, self._options)):
                raise FolderError(f"{self.path} is neither a folder nor a file of records")
            found.append((Path(self.path.name), source))
        for name in () if found else layout.contents(self.path, self._pass_over_hidden):
            if not (self.path / name).is_file():
                raise FolderError(f"{self.path / name} is a broken link, or not an ordinary file")
            if layout.role(name):
                self._read_part(name, progress)
            elif source := record_file(self.path / name, self._options):
                found.append((name, source))
            else:
                self._note(f"Passed over {self.path / name}: {_FORMATS}")
        refused: list[Path] = []
        for name, source in found:
            digest = layout.digest(source.path)  # first, so that a later edit counts as not pushed
            try:
                self._read_records(source, progress)
            except NotRecords as reason:
                if name.as_posix() in read_before:
                    raise FolderError(f"{source.path} held records, but now {reason}") from None
                self._note(f"Passed over {source.path}: {reason}")
                (self._stray_json if source.suffix == ".json" else refused).append(source.path)
            else:
                self._track(name, digest)
        self._settle_file_names()
        if not self.records.count and (refused or not (self.schemas or self.files)):
            why = f"{refused[0]} has no column of ids" if refused else _FORMATS
            raise FolderError(f"{self.path} has no records: {why}")

    def choose_schemas(self, current: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """For each type: the folder's schema, or else the collection's, or else an inferred one."""
        chosen = dict(self.schemas)
        for type_ in sorted((self._shapes | self._private_shapes).keys() - chosen.keys()):
            self._refuse_misnamed_schema(type_)
            chosen[type_] = self._schema_for(type_, current.get(type_))
            if self.path.is_file() and not chosen[type_].get("private"):
                self._refuse_schema_left_behind(type_)
        return chosen

    def _pass_over_hidden(self, name: Path) -> None:
        if name != Path(layout.STATE):
            self._note(f"Passed over {self.path / name}: its name begins with a dot")

    def _read_part(self, name: Path, progress: Progress) -> None:
        path, role = self.path / name, layout.role(name)
        check_size(path, asdict(LIMITS))  # before minutes go on its hash
        progress("Reading files", len(self.digests) + 1, None)
        self._track(name, digest := layout.digest(path))
        if role == layout.FILES:
            self.files[digest] = path
            if not is_file_name(own := name.relative_to(layout.FILES).as_posix()):
                self._note(f"{path} is pushed without its name, which other systems cannot use")
                own = digest  # as a pull writes a file that has no name
            self.file_names.setdefault(digest, []).append(own)
            return
        document = _read_object(path)
        if literal := rounded_number(path.read_bytes()):
            self._note(f"{path}: {literal[:40]} is stored as {float(literal)!r}")
        if role == layout.SCHEMAS:
            self.schemas[name.stem] = document
        else:
            self.metadata = document

    def _settle_file_names(self) -> None:
        """A copy with no name still counts as one, or the name of another would pass for its."""
        given = {hash_: sorted(set(names)) for hash_, names in self.file_names.items()}
        self.file_names = {hash_: names for hash_, names in given.items() if names != [hash_]}
        for hash_, names in self.file_names.items():
            if hash_ in self.referenced and not public_names(names):
                self._note(f"Outsiders get no name for {' and '.join(names[:2])}: they are copies")

    def _track(self, name: Path, digest: str) -> None:
        try:
            name.as_posix().encode()
        except UnicodeEncodeError:
            path = bytes(self.path / name)
            raise FolderError(f"the name {path!r} is not UTF-8: rename it") from None
        self.digests[name.as_posix()] = digest

    def _read_records(self, source: RecordFile, progress: Progress) -> None:
        shown, before = str(source.path).encode(errors="replace").decode(), self.records.count
        flagged = 0
        for number, line, record in source.read(self.schemas):
            if not self.records.add(record, Line(shown, number, line)):
                continue
            flagged += record.private
            self.referenced.update(record.files())
            if record.type not in self.schemas:
                shapes = self._private_shapes if record.private else self._shapes
                shapes[record.type].add(record.data)
            if self.records.count % _PROGRESS_EVERY == 0:
                progress("Reading records", self.records.count, None)
        if flagged and not source.has_envelopes:
            hidden = f"the field 'private' hides {flagged:,} of its records from outsiders"
            self._note(f"{shown}: {hidden}; {source.how_to_unflag()}")
        for note in source.notes:
            self._note(f"{shown}: {note}")
        if self.records.count > before:
            self.sources.append(source.path)
        else:
            self._note(f"{shown} adds no records")

    def _refuse_misnamed_schema(self, type_: str) -> None:
        """Passing over it could publish records that it was meant to keep private."""
        for name in self.schemas:
            if _is_named_after(name, type_) and not any(self.records.texts_of(name)):
                folder = self.path / layout.SCHEMAS
                raise FolderError(
                    f"{folder / name}.json should be named {type_}.json, as the type is"
                )
        for path in self._stray_json:
            if _is_named_after(path.stem, type_) and _is_private_schema(path):
                right = self.path / layout.SCHEMAS / f"{type_}.json"
                raise FolderError(f"{path} is not read where it is: move it to {right}")

    def _refuse_schema_left_behind(self, type_: str) -> None:
        """One file is pushed alone, though the folder that it is in may keep it private."""
        folder = self.path.parent
        for path in *folder.glob("*.json"), *folder.glob(f"{layout.SCHEMAS}/*.json"):
            if _is_named_after(path.stem, type_) and path != self.path and _is_private_schema(path):
                raise FolderError(
                    f"{path} makes {type_} private, and is not read with one file: push {folder}"
                )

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
        every = (orjson.loads(line)["data"] for line in self.records.texts_of(type_))
        return not any(schema.unknown_fields(data) or schema.errors(data) for data in every)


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
