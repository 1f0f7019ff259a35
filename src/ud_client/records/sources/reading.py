"""One file's records. Those that lack the ``{"id", "type", "data"}`` envelope are given one."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import orjson
from attrs import Factory, define, frozen

from ud_client.records.sources import json_values
from ud_client.records.sources.tables import BOOLEANS, is_named, table_values
from ud_client.records.sources.text import COMPRESSIONS, BadLine, NotRecords, opened
from ud_proto.records import InputError, Record, parse_record
from ud_proto.records.lines import check_type
from ud_proto.records.scan import parse_strictly

_NDJSON, _TABLES = (".ndjson", ".jsonl"), (".csv", ".tsv")
_ENVELOPE_MEMBERS = {"id", "type", "data", "private", "hash"}
_EXPECTED = "each record should be one JSON object, and in NDJSON on one line"


@frozen
class SourceOptions:
    """For records with no envelope. By default the file's name is the type, and ``id`` the id.

    ``private_is_data`` has the types in which a field named ``private`` is not the flag.
    """

    type: str | None = None
    id_field: str | None = None
    private_is_data: tuple[str, ...] = ()


@define
class RecordFile:
    """``notes`` fills, during ``read``, with what the records do not keep as it was written."""

    path: Path
    suffix: str
    type: str
    id_field: str
    reads_flag: bool
    notes: list[str] = Factory(list)
    has_envelopes: bool = False
    _rounded: bool = False

    @property
    def is_ndjson(self) -> bool:
        """Whether its name says that it holds records, and could not be of other use."""
        return self.suffix in _NDJSON

    def read(self, schemas: Mapping[str, Any]) -> Iterator[tuple[int, bytes, Record]]:
        """Each record with its line's number and the line to send. Raises ``FolderError``.

        ``NotRecords`` can come only before the first.
        """
        with opened(self.path) as text:
            values = self._values(text, schemas)
            for number, first in islice(values, 1):
                convert = self._converter(number, first)
                for number, value in chain([(number, first)], values):  # noqa: B020
                    try:
                        line = convert(value)
                        record = parse_record(line)
                    except InputError as error:
                        raise _explained(number, error) from None
                    self._check_rounding(number, value)
                    yield number, line, record

    def has_dropped_members(self) -> bool:
        """Whether an envelope has members that are not pushed. It reads the file again."""
        return self.has_envelopes and any(
            orjson.loads(line).keys() - _ENVELOPE_MEMBERS for _, line, _ in self.read({})
        )

    def how_to_unflag(self) -> str:
        return f"if it means something else, add --private-is-data {shlex.quote(self.type)}"

    def _values(self, text: TextIO, schemas: Mapping[str, Any]) -> json_values.Values:
        if self.suffix in _TABLES:
            return table_values(text, self.id_field, schemas.get(self.type, {}), self.notes.append)
        with opened(self.path) as again:
            start = json_values.first_character(again)
        if start == "[":
            return json_values.array_values(text)
        if self.is_ndjson:
            return json_values.ndjson_values(text)
        top = list(islice(values := json_values.ndjson_values(text), 2))
        first = _object_or_none(top[0][1]) if top else None
        if first is None or (len(top) == 1 and not _is_envelope(first)):
            raise NotRecords("it is neither an array nor one object a line")
        return chain(top, values)

    def _converter(self, number: int, first: bytes) -> Callable[[bytes], bytes]:
        """The first record decides for the file."""
        try:
            members = _object(first)
            if _is_envelope(members) and self.suffix not in _TABLES:
                self.has_envelopes = True
                if dropped := sorted(members.keys() - _ENVELOPE_MEMBERS):
                    self.notes.append(f"only id, type and data are kept, and not {dropped[0]!r}")
                return _checked_envelope
            if self.id_field not in members:
                found = [name for name in members if is_named(name, self.id_field)]
                if not found and not self.is_ndjson:
                    raise NotRecords(self._no_id())
                self.id_field = next(iter(found), self.id_field)
            check_type(self.type)
        except InputError as error:
            if error.code == "bad_envelope" and not self.is_ndjson:
                raise NotRecords("it is not an array of objects") from None
            raise _explained(number, error) from None
        return self._enveloped

    def _enveloped(self, value: bytes) -> bytes:
        data = _object(value)
        if _is_envelope(data) and self.suffix not in _TABLES:
            reason = 'this has "type" and "data", and the first record of the file does not'
            raise InputError("bad_envelope", reason)
        if self.id_field not in data:
            raise InputError("bad_id", self._no_id())
        id_ = data[self.id_field]
        if type(id_) is float:
            parse_strictly(value)  # it may be an integer that is too long
        if type(id_) is int:
            id_ = str(id_)
        elif not (isinstance(id_, str) and id_.strip()):
            raise InputError("bad_id", f"{self.id_field} must be text or a whole number, not empty")
        private = b',"private":true' * (self.reads_flag and self._is_flagged(data, value))
        envelope = orjson.dumps(id_), orjson.dumps(self.type), value, private
        return b'{"id":%b,"type":%b,"data":%b%b}' % envelope

    def _is_flagged(self, data: dict[str, Any], value: bytes) -> bool:
        """A field named ``private``, in any case, is the flag. An unclear one stops the push."""
        if b"private" not in value.lower() and b"\\u" not in value:
            return False
        flagged = False
        for name in (name for name in data if is_named(name, "private")):
            word = "" if data[name] is None else str(data[name]).strip().lower()
            if word and word not in BOOLEANS:
                reason = f"{name} is {word[:40]!r}, and must be true or false"
                raise InputError("bad_flag", f"{reason}; {self.how_to_unflag()}")
            flagged |= BOOLEANS.get(word, False)
        return flagged

    def _no_id(self) -> str:
        return f"there is no {self.id_field!r}; --id-field names the field with the ids"

    def _check_rounding(self, number: int, value: bytes) -> None:
        if self._rounded or not (literal := json_values.rounded_number(value)):
            return
        reason = f"{literal[:40]} is stored as {float(literal)!r}; a string keeps every digit"
        if not self.has_envelopes:
            raise BadLine(number, reason.replace(" is ", " would be ", 1))
        # Whoever writes envelopes has chosen the protocol, and its numbers.
        self._rounded = True
        self.notes.append(f"line {number}: {reason}")


def record_file(path: Path, options: SourceOptions) -> RecordFile | None:
    """None if the name is not that of a file of records."""
    inner = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    if (suffix := inner.suffix.lower()) not in (*_NDJSON, *_TABLES, ".json"):
        return None
    type_ = options.type or inner.stem
    reads_flag = type_ not in options.private_is_data
    return RecordFile(path, suffix, type_, options.id_field or "id", reads_flag)


def _object(value: bytes) -> dict[str, Any]:
    if (found := _object_or_none(value)) is None:
        parse_strictly(value)  # for its account of the fault
        raise InputError("bad_envelope", "this is not an object")
    return found


def _object_or_none(value: bytes) -> dict[str, Any] | None:
    try:
        found = orjson.loads(value)
    except ValueError:
        return None
    return found if isinstance(found, dict) else None


def _is_envelope(members: dict[str, Any]) -> bool:
    return "type" in members and "data" in members


def _checked_envelope(line: bytes) -> bytes:
    """The protocol drops a misspelt flag, and the record would be published."""
    if b'"Private"' in line or b'"PRIVATE"' in line:  # noqa: SIM102
        if any(map(_object(line).get, ("Private", "PRIVATE"))):
            raise InputError("bad_envelope", 'write "private" in lower case')
    return line


def _explained(number: int, error: InputError) -> BadLine:
    return BadLine(number, f"{error} ({_EXPECTED})" if error.code == "syntax" else error)
