"""Record lines: the quick parser agrees with the full scan, and with a reference canonicaliser."""

import json
from collections.abc import Iterator

import rfc8785

from ud_proto.records.errors import InputError
from ud_proto.records.lines import data_text, parse_record
from ud_proto.records.scan import MAX_DEPTH, parse_strictly, resendable

_LATER_RULES = ("bad_envelope", "bad_id", "bad_type", "record_too_large")


def check(data: bytes) -> None:
    try:
        parse_strictly(data, MAX_DEPTH)
        allowed: tuple[str, ...] = _LATER_RULES
    except InputError as fault:
        allowed = (fault.code,)
    try:
        record = parse_record(data)
    except InputError as refusal:
        assert refusal.code in allowed
        return
    assert allowed is _LATER_RULES
    assert data_text(record.text, record.id, record.type) == rfc8785.dumps(json.loads(data)["data"])
    again = parse_record(resendable(record.text))
    assert (again.text, again.files()) == (record.text, record.files())


def seeds() -> Iterator[bytes]:
    yield b'{"id":"r1","type":"Author","data":{"name":"Ada","year":1815},"private":true}'
    yield b'{"data":[1.0,-0,1e21,1e20,1e-7,0.00012,9007199254740991],"type":"t","id":"a:b","x":{}}'
    yield '{"id":"é","type":"t","data":{"\\ud83d\\ude00":1,"דּ":"\\u003a\\n","a":{"a":[]}}}'.encode()
    yield b'{"id":"f","type":"t","data":{"$file":"sha256:' + b"a" * 64 + b'"}}'
    yield b'{"id":"deep","type":"t","data":' + b"[" * 64 + b"]" * 64 + b"}"
