"""Record and delete lines: the envelope rules, the canonical form and file references."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import orjson

from ud_proto.records.canonical import canonical, is_hash
from ud_proto.records.errors import InputError
from ud_proto.records.scan import MAX_DEPTH, parse_strictly

MAX_ID_BYTES = 1024
MAX_TYPE_BYTES = 128
MAX_RECORD_BYTES = 8 * 1024 * 1024

_TYPE = re.compile(r"(?!\.)[^/\\\x00-\x1f\x7f]+")
_ASTRAL = re.compile(rb"[\xf0-\xf4]")
_SORTED = orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER


class Record(msgspec.Struct, gc=False):
    """``text`` is the canonical form: its SHA-256 is the record's hash, its length the size."""

    id: str
    type: str
    data: Any
    private: bool
    text: bytes

    def files(self) -> list[str]:
        return file_references(self.data) if b'"$file"' in self.text else []


def ndjson_lines(lines: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, each with its number in the file."""
    for number, line in enumerate(lines, 1):
        if line := line.removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n"):
            yield number, line


def parse_record(line: bytes) -> Record:
    """Apply every input rule to one line. Raises InputError."""
    envelope, data = _parse_quickly(line) or (parse_strictly(line, MAX_DEPTH), None)
    type_, id_ = _key(envelope)
    if "data" not in envelope:
        raise InputError("bad_envelope", 'a record needs "data"')
    private = envelope.get("private", False)
    if not isinstance(private, bool):
        raise InputError("bad_envelope", '"private" must be true or false')
    text = _record_text(id_, type_, data or canonical(envelope["data"]))
    if len(text) > MAX_RECORD_BYTES:
        raise InputError("record_too_large", f"{len(text)} bytes is over {MAX_RECORD_BYTES}")
    return Record(id_, type_, envelope["data"], private, text)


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


def _plain_number(literal: str) -> float:
    """A number in a form that orjson writes as ECMAScript does; ValueError if it has none."""
    number = float(literal)
    if number and not 1e-4 <= abs(number) < 1e15:
        raise ValueError(literal)
    return int(number) if number.is_integer() else number


_decode_plain = msgspec.json.Decoder(float_hook=_plain_number).decode


def _parse_quickly(line: bytes) -> tuple[dict[str, Any], bytes | None] | None:
    """The envelope and its canonical data, for a line that provably needs no scan."""
    try:
        envelope = _decode_plain(line)
        data = orjson.dumps(envelope["data"], option=_SORTED)
        rest = orjson.dumps({**envelope, "data": 0}, option=_SORTED)
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    # A repeated key takes its colon with it, and only an escaped colon could make up the loss.
    if line.count(b":") != data.count(b":") + rest.count(b":"):
        return None
    if b"\\" in line and (b"\\u003a" in line or b"\\u003A" in line):
        return None
    if line.count(b"{") + line.count(b"[") > MAX_DEPTH and _too_deep(envelope):
        return None
    # Beyond the BMP, orjson's order of keys is not UTF-16's.
    in_order = data.isascii() or not _ASTRAL.search(data)
    return envelope, data if in_order else None


def _too_deep(envelope: dict[str, Any]) -> bool:
    level: list[Any] = [envelope]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)
