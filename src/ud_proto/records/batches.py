"""A batch of lines checked as a whole: every line is good, or the batch is refused."""

from collections.abc import Container, Iterable, Mapping
from io import BytesIO
from typing import Any

import orjson

from ud_proto.records.canonical import sha256_hex
from ud_proto.records.errors import InputError, RecordsError
from ud_proto.records.limits import LIMITS
from ud_proto.records.lines import ndjson_lines, parse_delete, parse_record, record_text
from ud_proto.records.schemas import Schema

MAX_LINE_ERRORS = 100

# Type, id, flagged private, hash, referenced files (space-separated), canonical text.
Checked = tuple[str, str, bool, str, str, bytes]


class Faults:
    """Counts every faulty line, and keeps the first of them."""

    def __init__(self) -> None:
        self.total = 0
        self.first: list[dict[str, Any]] = []

    def add(self, errors: list[str], **where: Any) -> None:
        self.total += 1
        if len(self.first) < MAX_LINE_ERRORS:
            self.first.append({**where, "errors": errors})

    def merge(self, other: "Faults") -> None:
        self.total += other.total
        self.first = (self.first + other.first)[:MAX_LINE_ERRORS]

    def raise_if_any(self, message: str) -> None:
        if self.total:
            details = {"validationErrors": self.first, "totalErrors": self.total}
            raise RecordsError(422, message, details)


def check_records(body: bytes, schemas: Mapping[str, Schema], strip: bool) -> list[Checked]:
    """``strip`` drops the fields that a schema leaves out, instead of refusing them."""
    checked, faults = [], Faults()
    for number, line in enumerate(_lines(body), 1):
        try:
            record = parse_record(line)
        except InputError as error:
            faults.add([str(error)], line=number)
            continue
        schema = schemas.get(record.type)
        if schema is None:
            errors = [_undeclared(record.type)]
        elif (unknown := schema.unknown_fields(record.data)) and not strip:
            errors = [_unknown(unknown), *schema.errors(record.data)]
        else:
            if unknown:
                for name in unknown:
                    del record.data[name]
                record.text = record_text(record.id, record.type, record.data)
            errors = schema.errors(record.data)
        if errors:
            faults.add(errors, line=number, recordId=record.id, type=record.type)
            continue
        text, files = record.text, " ".join(record.files())
        checked.append((record.type, record.id, record.private, sha256_hex(text), files, text))
    faults.raise_if_any("Invalid records")
    return checked


def check_deletes(body: bytes, types: Container[str]) -> list[tuple[str, str]]:
    keys, faults = [], Faults()
    for number, line in enumerate(_lines(body), 1):
        try:
            type_, id_ = parse_delete(line)
        except InputError as error:
            faults.add([str(error)], line=number)
            continue
        if type_ not in types:
            faults.add([_undeclared(type_)], line=number, recordId=id_, type=type_)
        keys.append((type_, id_))
    faults.raise_if_any("Invalid deletes")
    return keys


def revalidate(texts: Iterable[bytes], schema: Schema) -> Faults:
    """Check stored records against the schema that is to replace theirs."""
    faults = Faults()
    for text in texts:
        record = orjson.loads(text)
        if errors := schema.errors(record["data"]):
            faults.add(errors, recordId=record["id"], type=record["type"])
    return faults


def _lines(body: bytes) -> list[bytes]:
    lines = []
    for _, line in ndjson_lines(BytesIO(body)):
        lines.append(line)
        if len(lines) > LIMITS.batch_lines:
            raise RecordsError(413, f"A batch may hold at most {LIMITS.batch_lines} lines")
    if not lines:
        raise RecordsError(400, "Empty batch")
    return lines


def _undeclared(type_: str) -> str:
    return f"No schema is declared for the type {type_!r}"


def _unknown(fields: list[str]) -> str:
    return f"Fields not in the schema: {', '.join(name[:80] for name in fields[:20])}"
