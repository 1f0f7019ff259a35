"""A request's body as the payload that its route takes."""

from functools import cache
from typing import Any, Final, get_args, get_origin

import attrs
import msgspec

from ud_proto.api.converters import camel_case, decode_request
from ud_proto.api.http import Request
from ud_proto.api.json_text import MAX_JSON_ITEMS, may_repeat_a_key
from ud_proto.api.payloads import CreateRequest, EditRequest, MoveRequest, PutRequest
from ud_proto.errors import UnsupportedMediaType

# Their handlers only read fields, so they can take a twin: a struct that msgspec fills in C.
_TWINNED: Final = frozenset((CreateRequest, EditRequest, MoveRequest, PutRequest))
_JSON: Final = "application/json"
_encode: Final = msgspec.json.Encoder().encode


def read_body(request: Request, payload: type) -> Any:
    """``decode_request`` judges whatever is not plainly right."""
    body, media_type = request.body, request.headers.get("content-type", "")
    if media_type != _JSON and media_type.partition(";")[0].strip().lower() != _JSON:
        raise UnsupportedMediaType(f"send the body with 'Content-Type: {_JSON}'")
    if payload in _TWINNED and len(body) <= MAX_JSON_ITEMS:
        try:
            twin = _decoder(payload).decode(body)
            if not may_repeat_a_key(body, _encode(twin)):
                return twin
        except (ValueError, RecursionError):
            pass
    return decode_request(body, payload)


@cache
def _decoder(payload: type) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(_twin(payload))


def _twin(annotation: Any) -> Any:
    if (container := get_origin(annotation)) in (list, dict):
        return container[tuple(map(_twin, get_args(annotation)))]
    if not attrs.has(annotation):
        return annotation
    fields = [
        (one.name, _twin(one.type), _default(one.default)) for one in attrs.fields(annotation)
    ]
    return msgspec.defstruct(
        annotation.__name__,
        fields,
        rename=camel_case,
        forbid_unknown_fields=True,
        omit_defaults=True,
        gc=False,
    )


def _default(default: Any) -> Any:
    if factory := getattr(default, "factory", None):
        return msgspec.field(default_factory=factory)
    return msgspec.NODEFAULT if default is attrs.NOTHING else default
