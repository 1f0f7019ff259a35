"""Record and delete lines: the envelope rules, the canonical form and file references."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Annotated, Any

import msgspec
import orjson

from ud_proto.records.canonical import canonical, is_hash
from ud_proto.records.errors import InputError
from ud_proto.records.scan import MAX_DEPTH, parse_strictly

MAX_ID_BYTES = 1024
MAX_TYPE_BYTES = 128
MAX_RECORD_BYTES = 8 * 1024 * 1024

_TYPE = re.compile(r"(?!\.)[^/\\\x00-\x1f\x7f]+")
_BACKSLASH, _DOLLAR = b"\\$"  # finding one byte is ten times quicker than finding a string
_NOT_OPENERS = bytes(set(range(256)) - set(b"{["))
_SORTED = orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER


class Record(msgspec.Struct, gc=False):
    """``text`` is the canonical form: its SHA-256 is the record's hash, its length the size."""

    id: str
    type: str
    data: Any
    private: bool
    text: bytes

    def files(self) -> list[str]:
        mentioned = _DOLLAR in self.text and b'"$file"' in self.text
        return file_references(self.data) if mentioned else []


def ndjson_lines(lines: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, each with its number in the file."""
    for number, line in enumerate(lines, 1):
        if line := line.removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n"):
            yield number, line


def parse_record(line: bytes) -> Record:
    """Apply every input rule to one line. Raises InputError."""
    record = _parse_quickly(line) or _parse_fully(line)
    if len(record.text) > MAX_RECORD_BYTES:
        raise InputError("record_too_large", f"{len(record.text)} bytes is over {MAX_RECORD_BYTES}")
    return record


def parse_delete(line: bytes) -> tuple[str, str]:
    """The type and id that a delete line names. Raises InputError."""
    return _key(parse_strictly(line))


def record_text(id_: str, type_: str, data: Any) -> bytes:
    return _record_text(id_, type_, canonical(data))


def data_text(text: bytes, id_: str, type_: str) -> bytes:
    """The data within a canonical text. Raises ValueError if that has another id or type."""
    envelope = _record_text(id_, type_, b"")[:-1]
    if not text.startswith(envelope):
        raise ValueError(f"the record filed as {id_!r} has another id or type")
    return text[len(envelope) : -1]


def check_type(name: Any) -> None:
    if not (
        isinstance(name, str) and _TYPE.fullmatch(name) and len(name.encode()) <= MAX_TYPE_BYTES
    ):
        raise InputError(
            "bad_type",
            f'"type" must be a string of 1 to {MAX_TYPE_BYTES} bytes, '
            "with no leading dot, slash, backslash or control character",
        )


def file_references(data: Any) -> list[str]:
    """The distinct hashes that ``data`` refers to, sorted."""
    found = set()
    waiting = [data]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            target = value.get("$file")
            if isinstance(target, str) and target.startswith("sha256:") and is_hash(target[7:]):
                found.add(target[7:])
            else:
                waiting += value.values()
    return sorted(found)


def _parse_fully(line: bytes) -> Record:
    envelope = parse_strictly(line, MAX_DEPTH)
    type_, id_ = _key(envelope)
    if "data" not in envelope:
        raise InputError("bad_envelope", 'a record needs "data"')
    data, private = envelope["data"], envelope.get("private", False)
    if not isinstance(private, bool):
        raise InputError("bad_envelope", '"private" must be true or false')
    return Record(id_, type_, data, private, record_text(id_, type_, data))


def _key(envelope: Any) -> tuple[str, str]:
    if not isinstance(envelope, dict):
        raise InputError("bad_envelope", "a line must be a JSON object")
    id_ = envelope.get("id")
    if not (isinstance(id_, str) and 0 < len(id_.encode()) <= MAX_ID_BYTES):
        raise InputError("bad_id", f'"id" must be a string of 1 to {MAX_ID_BYTES} bytes')
    check_type(envelope.get("type"))
    return envelope["type"], id_


def _record_text(id_: str, type_: str, data: bytes) -> bytes:
    return b'{"id":%b,"type":%b,"data":%b}' % (orjson.dumps(id_), orjson.dumps(type_), data)


class _UnusualNumber(Exception):
    """orjson would not write this number as ECMAScript does."""


def _plain_number(literal: str) -> float:
    number = float(literal)
    if number and not 1e-4 <= abs(number) < 1e15:
        raise _UnusualNumber
    return int(number) if number.is_integer() else number


def _spelled_number(literal: str) -> float | orjson.Fragment:
    try:
        return _plain_number(literal)
    except _UnusualNumber:
        return orjson.Fragment(canonical(float(literal)))


class _PlainEnvelope(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    # A character is at most four bytes.
    id: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_BYTES // 4)]
    type: str
    data: Any
    private: bool | msgspec.UnsetType = msgspec.UNSET
    hash: str | msgspec.UnsetType = msgspec.UNSET  # as the read routes give it


_decode_plain = msgspec.json.Decoder(_PlainEnvelope, float_hook=_plain_number).decode
_decode_spelled = msgspec.json.Decoder(_PlainEnvelope, float_hook=_spelled_number).decode


@lru_cache(maxsize=1024)
def _middle(type_: str) -> bytes:
    """What stands between a record's id and its data."""
    check_type(type_)
    return _record_text("", type_, b"")[len('{"id":""') : -1]


def _parse_quickly(line: bytes) -> Record | None:
    """The record, if the line provably breaks no rule that needs a scan."""
    try:
        try:
            plain = _decode_plain(line)
            data = orjson.dumps(plain.data, option=_SORTED)
        except _UnusualNumber:
            plain = _decode_spelled(line)
            data = orjson.dumps(plain.data, option=_SORTED)
            plain.data = orjson.loads(data)
        text = b"".join((b'{"id":', orjson.dumps(plain.id), _middle(plain.type), data, b"}"))
    except (ValueError, TypeError, RecursionError):
        return None
    # A repeated key takes its colon with it, and only an escaped colon could make up the loss.
    dropped = (plain.private is not msgspec.UNSET) + (plain.hash is not msgspec.UNSET)
    if line.count(b":") != text.count(b":") + dropped:
        return None
    if _BACKSLASH in line and (b"\\u003a" in line or b"\\u003A" in line):
        return None
    if len(data.translate(None, _NOT_OPENERS)) >= MAX_DEPTH and _too_deep([plain.data]):
        return None
    # Beyond the BMP, orjson's order of keys is not UTF-16's.
    if 0xF0 in data or 0xF1 in data or 0xF2 in data or 0xF3 in data or 0xF4 in data:
        text = record_text(plain.id, plain.type, plain.data)
    return Record(plain.id, plain.type, plain.data, plain.private is True, text)


def _too_deep(envelope: list[Any]) -> bool:
    level: list[Any] = [envelope]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)
