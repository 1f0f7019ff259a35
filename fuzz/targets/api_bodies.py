"""JSON text, and its conversion to each payload."""

import json
from collections.abc import Iterator

from fuzz.domain import fresh_api
from fuzz.targets import api_requests
from ud_proto.api.converters import decode_request, encode
from ud_proto.api.json_text import parse_json
from ud_proto.errors import BadRequest

_PAYLOADS = list(dict.fromkeys(r.request for r in fresh_api().router.routes.values() if r.request))


def check(data: bytes) -> None:
    try:
        parse_json(data)
    except BadRequest as refusal:
        str(refusal).encode()
        return
    json.loads(data, object_pairs_hook=_has_distinct_keys, parse_int=str)
    for payload in _PAYLOADS:
        try:
            decoded: object = decode_request(data, payload)
        except BadRequest as refusal:
            str(refusal).encode()
            continue
        assert decode_request(encode(decoded), payload) == decoded


def _has_distinct_keys(members: list[tuple[str, object]]) -> None:
    assert len(dict(members)) == len(members)


def seeds() -> Iterator[bytes]:
    yield from (seed.partition(b"\n")[2] for seed in api_requests.seeds() if b"\n" in seed)
    yield rb'{"name": "a:b", "n\u0061me": "\u003a\u003a", "list": [[1e3, null, true]]}'
