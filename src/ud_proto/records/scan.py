"""The first two input rules: faults in the raw text that a JSON parser would hide or reorder."""

import json
import re
from typing import Any

import orjson

from ud_proto.records.canonical import MAX_SAFE_INTEGER
from ud_proto.records.errors import InputError

MAX_DEPTH = 65  # 64 levels of data, and the envelope

_STRING = r'"(?P<string>(?>[^"\\]++|\\.)*+)(?P<closed>")?'
_NUMBER = r"(?P<number>-?[0-9][0-9.eE+-]*)"
_TOKEN = re.compile(rf"{_STRING}|{_NUMBER}|[][{{}},]", re.DOTALL)
_STRING_PART = re.compile(
    r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|(?P<lone>\\u[dD][89a-fA-F][0-9a-fA-F]{2}|[\ud800-\udfff])"
    r"|(?P<short>\\u(?![0-9a-fA-F]{4}))"
    r"|\\.",
    re.DOTALL,
)
_SAFE_DIGITS = len(str(MAX_SAFE_INTEGER))
_LONG_DIGITS = re.compile(rb"[0-9]{%d}" % _SAFE_DIGITS)


def parse_strictly(raw: bytes, max_depth: int | None = None) -> Any:
    """Parse JSON, raising InputError for the earliest fault."""
    try:
        text = raw.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError as error:
        raise InputError("syntax", f"byte {error.start + 1} is not UTF-8") from None
    _scan(text, max_depth)
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError as error:
        raise InputError("syntax", f"{error.msg} at character {error.pos + 1}") from None


def resendable(text: bytes) -> bytes:
    """Canonical JSON spells 1e20 as an integer, which the input rules refuse: add a fraction."""
    if not _LONG_DIGITS.search(text):
        return text
    return _TOKEN.sub(
        lambda token: token[0] + ".0" * _is_unsafe_integer(token["number"] or ""), text.decode()
    ).encode()


def _scan(text: str, max_depth: int | None) -> None:
    # The keys so far of each open object; None stands for an array.
    enclosing: list[set[str] | None] = []
    keys: set[str] | None = None  # set while the next string would be a key
    for token in _TOKEN.finditer(text):
        mark = token[0][0]
        if mark == '"':
            _check_string(token)
            if keys is not None:
                _add_key(keys, token[0])
        elif mark in "{[":
            enclosing.append(set() if mark == "{" else None)
            if max_depth is not None and len(enclosing) > max_depth:
                raise InputError("too_deep", f"nested more than {max_depth} levels")
        elif mark in "}]":
            del enclosing[-1:]
        elif _is_unsafe_integer(token[0]):
            raise InputError("unsafe_integer", f"{token[0][:40]} is beyond 2^53 - 1; use a string")
        keys = enclosing[-1] if enclosing and mark in "{," else None


def _check_string(token: re.Match[str]) -> None:
    for part in _STRING_PART.finditer(token["string"]):
        if part["short"]:
            raise InputError("syntax", "\\u needs four hex digits")
        if part["lone"]:
            raise InputError("lone_surrogate", "a string holds half of a surrogate pair")
    if not token["closed"]:
        raise InputError("syntax", "a string is not closed")


def _add_key(keys: set[str], quoted: str) -> None:
    try:
        key = json.loads(quoted) if "\\" in quoted else quoted[1:-1]
    except ValueError:
        return  # a bad escape is a later rule's to report
    if key in keys:
        raise InputError("duplicate_key", f"the key {quoted[:80]} is repeated")
    keys.add(key)


def _is_unsafe_integer(literal: str) -> bool:
    digits = literal.lstrip("-0")
    return digits.isdigit() and (len(digits) > _SAFE_DIGITS or int(digits) > MAX_SAFE_INTEGER)
