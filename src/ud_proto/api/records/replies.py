"""Replies, whole or in pieces, and the JSON of records."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import orjson
from attrs import define, field

from ud_proto.api.call import JSON_TYPE
from ud_proto.api.http import Response
from ud_proto.records.lines import data_text
from ud_proto.records.rows import StoredRecord
from ud_proto.records.storage import RecordsStore

NDJSON = ("content-type", "application/x-ndjson")

# Each chunk costs a hop between threads.
_CHUNK_BYTES = 256 * 1024


@define
class LazyResponse(Response):
    """A response whose body is made as it is sent. Taking a chunk blocks."""

    chunks: Iterator[bytes] = field(kw_only=True)
    length: int | None = field(default=None, kw_only=True)


def json_response(value: object, status: int = 200) -> Response:
    return Response(status, (JSON_TYPE,), orjson.dumps(value))


def streamed(headers: Sequence[tuple[str, str]], pieces: Iterable[bytes]) -> Response:
    """The first chunk is made now, so a short body goes whole and an early error is a status."""
    chunks = _chunks(pieces)
    first = next(chunks)
    if len(first) < _CHUNK_BYTES:
        return Response(200, headers, first)
    return LazyResponse(200, headers, chunks=chain([first], chunks))


def streamed_json(value: Any) -> Response:
    """An iterator in ``value``, directly or under dicts, is sent as an array item by item."""
    return streamed([JSON_TYPE], _json_pieces(value))


def record_json(store: RecordsStore, entry: StoredRecord, *, privacy: bool = True) -> bytes:
    text = entry.inline or store.text_of(entry)
    private = b',"private":true' if privacy and entry.private else b""
    return b'%b,"hash":"%b"%b}' % (text[:-1], entry.hash.encode(), private)


def record_data(store: RecordsStore, entry: StoredRecord) -> orjson.Fragment:
    return orjson.Fragment(data_text(store.text_of(entry), entry.id, entry.type))


def _chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    chunk = bytearray()
    for piece in pieces:
        chunk += piece
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def _json_pieces(value: Any) -> Iterator[bytes]:
    if isinstance(value, dict):
        yield b"{"
        for number, (name, member) in enumerate(value.items()):
            yield b"," * bool(number) + orjson.dumps(name) + b":"
            yield from _json_pieces(member)
        yield b"}"
    elif isinstance(value, Iterator):
        yield b"["
        for number, item in enumerate(value):
            yield b"," * bool(number) + orjson.dumps(item)
        yield b"]"
    else:
        yield orjson.dumps(value)
