"""JSON text from a peer, parsed so that every reader would agree on what it says."""

import json
from typing import Any

import orjson

from ud_proto.errors import BadRequest, TooLarge

# Where orjson stops writing, and far beyond any payload.
MAX_JSON_DEPTH = 254
_TOO_DEEP = f"the JSON is nested more than {MAX_JSON_DEPTH} deep"
# Parsed, two bytes of JSON can take a hundred. The members of a group of 500,000 fit.
MAX_JSON_ITEMS = 2_000_000
_SCANNED_BYTES = 1 << 20


def parse_json(body: bytes) -> Any:
    """Raises ``BadRequest`` for bad JSON, a repeated key or nesting past ``MAX_JSON_DEPTH``.

    Raises ``TooLarge`` past ``MAX_JSON_ITEMS``.
    """
    if len(body) > MAX_JSON_ITEMS and _items(body) > MAX_JSON_ITEMS:
        _refuse_too_many_items(body)
    try:
        document = orjson.loads(body)
        rewritten = orjson.dumps(document)
    except orjson.JSONDecodeError as error:
        too_deep = "depth" in error.msg
        raise BadRequest(_TOO_DEEP if too_deep else f"the body is not JSON: {error}") from None
    except orjson.JSONEncodeError:
        raise BadRequest(_TOO_DEEP) from None
    if may_repeat_a_key(body, rewritten):
        json.loads(body, object_pairs_hook=_refuse_repeated_key, parse_int=str)
    return document


def may_repeat_a_key(body: bytes, rewritten: bytes) -> bool:
    """Fast parsers keep the last of a repeated key, so writing out what they read loses a colon.

    Only an escaped colon could make up the count.
    """
    return body.count(b":") != rewritten.count(b":") or b"\\u003" in body


def _items(text: bytes) -> int:
    """Each element or member follows one of these marks."""
    return text.count(b",") + text.count(b"[") + text.count(b"{")


def _refuse_too_many_items(body: bytes) -> None:
    """Counts again, without the marks that are inside strings."""
    text = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    items = quotes = 0
    for start in range(0, len(text), _SCANNED_BYTES):
        pieces = text[start : start + _SCANNED_BYTES].split(b'"')
        items += _items(b"".join(pieces[quotes % 2 :: 2]))
        quotes += len(pieces) - 1
        if items > MAX_JSON_ITEMS:
            raise TooLarge(f"the JSON has more than {MAX_JSON_ITEMS} elements and members")


def _refuse_repeated_key(members: list[tuple[str, Any]]) -> None:
    seen = set()
    for key, _ in members:
        if key in seen:
            raise BadRequest(f"the key {key[:100]!r} appears twice in one JSON object")
        seen.add(key)
