"""A records schema on the first line and data for it on the second; and the string formats."""

from collections.abc import Iterator

from ud_proto.records.errors import InputError, SchemaError
from ud_proto.records.formats import FORMATS
from ud_proto.records.scan import parse_strictly, resendable
from ud_proto.records.schemas import Schema


def check(data: bytes) -> None:
    first, _, second = data.partition(b"\n")
    for is_valid in FORMATS.values():
        is_valid(second.decode(errors="replace"))
    try:
        schema = Schema(parse_strictly(first))
        instance = parse_strictly(second, 64)
    except (InputError, SchemaError):
        return
    assert Schema(parse_strictly(resendable(schema.text))).hash == schema.hash
    schema.unknown_fields(instance)
    "".join(schema.errors(instance)).encode()


def seeds() -> Iterator[bytes]:
    yield rb'{"type":"object","properties":{"a":{"pattern":"^\\p{L}+(?=x)"}}}' + b'\n{"a":"bx"}'
    yield b'{"definitions":{"n":{"multipleOf":0.5}},"items":{"$ref":"#/definitions/n"}}\n[1.5,2]'
    yield b'{"$id":"a","allOf":[{"format":"date-time"}],"private":true}\n"2027-01-01T00:00:00Z"'
    yield from (b"{}\nhttp://u@[::1]:1/a?b#c", b"{}\n2027-12-31T23:59:60+00:00", b"{}\nP1Y2DT3S")
