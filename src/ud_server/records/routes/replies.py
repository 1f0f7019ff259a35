"""Replies, whole or in pieces, and the JSON of records."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import orjson
from attrs import define

from ud_proto.api.http import Response
from ud_proto.records.lines import data_text
from ud_server.records.store.database import Sql
from ud_server.records.store.views import Entry, text_of

JSON = ("content-type", "application/json")
NDJSON = ("content-type", "application/x-ndjson")

# Each chunk costs a hop between threads.
_CHUNK_BYTES = 256 * 1024


@define
class Stream:
    """A 200 whose body is made as it is sent. Taking a chunk blocks."""

    headers: Sequence[tuple[str, str]]
    chunks: Iterator[bytes]
    length: int | None = None


Reply = Response | Stream


def streamed(headers: Sequence[tuple[str, str]], pieces: Iterable[bytes]) -> Reply:
    """The first chunk is made now, so a short body goes whole and an early error is a status."""
    chunks = _chunks(pieces)
    first = next(chunks)
    if len(first) < _CHUNK_BYTES:
        return Response(200, headers, first)
    return Stream(headers, chain([first], chunks))


def json_reply(value: Any) -> Reply:
    """An iterator in ``value``, directly or under dicts, is sent as an array item by item."""
    return streamed([JSON], _json_pieces(value))


def record_json(sql: Sql, entry: Entry, *, privacy: bool = True) -> bytes:
    private = b',"private":true' if privacy and entry.private else b""
    return b'%b,"hash":"%b"%b}' % (text_of(sql, entry)[:-1], entry.hash.encode(), private)


def record_data(sql: Sql, entry: Entry) -> orjson.Fragment:
    return orjson.Fragment(data_text(text_of(sql, entry), entry.id, entry.type))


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
