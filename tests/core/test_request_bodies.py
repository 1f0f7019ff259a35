"""The short cut that reads the commonest bodies agrees with the general reader."""

import json
from random import Random

import attrs
import msgspec
import pytest

from ud_proto.api.converters import decode_request
from ud_proto.api.http import Request
from ud_proto.api.payloads import CreateRequest, EditRequest, MoveRequest, PutRequest
from ud_proto.api.request_bodies import read_body
from ud_proto.errors import DirectoryError

VALUES = [{"value": "a:b"}, {"value": "é", "meta": {"expiry": ["x"]}}]
SAMPLES = {
    PutRequest: {"values": VALUES},
    EditRequest: {"add": VALUES, "remove": ["c"]},
    MoveRequest: {"name": "n", "parent": None},
    CreateRequest: {"name": "n", "class": "user", "attributes": {"a": VALUES, "b": []}},
}
PIECES = [
    *(b"", b"1", b"null", b"[]", b"{}", b",", b" ", b"\xff", b"\x01", b"\\ud800", b"\\u003a", b"_"),
    *(b'"value": "again",', b'"meta": null,', b'"a": [],', b'"add": [],', b'"name": "\\u003a",'),
]


def fields(value):
    if isinstance(value, msgspec.Struct):
        return fields(msgspec.structs.asdict(value))
    if attrs.has(type(value)):
        return fields(attrs.asdict(value))
    if isinstance(value, dict):
        return {name: fields(one) for name, one in value.items()}
    return [*map(fields, value)] if isinstance(value, list) else value


def outcome(read, *arguments):
    try:
        return fields(read(*arguments))
    except DirectoryError as error:
        return str(error)


@pytest.mark.parametrize("payload", SAMPLES)
def test_a_body_is_read_alike_by_both_ways(payload):
    whole, random, kinds = json.dumps(SAMPLES[payload]).encode(), Random(1), set()
    for at in range(len(whole) + 1):
        for piece in PIECES:
            body = whole[:at] + piece + whole[at + random.choice((0, 0, 1, 3)) :]
            request = Request("PUT", "/", {"content-type": "application/json"}, body)
            found = outcome(read_body, request, payload)
            assert found == outcome(decode_request, body, payload), body
            kinds.add(type(found))
    assert kinds == {str, dict}
