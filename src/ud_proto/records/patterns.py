"""ECMAScript patterns, respelled for the validator's engine, which runs most in linear time.

The two dialects read the same text differently: there ``\\b`` and ``\\w`` know Unicode, ``.``
matches a carriage return, and ``&&`` in a class intersects. So all of those are spelled out,
in words that are valid in both.
"""

import re

import regress

from ud_proto.records.canonical import utf16_length
from ud_proto.records.errors import SchemaError

MAX_PATTERN_UNITS = 256

# ECMAScript's \s, for use inside a character class.
SPACE = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"

_WORD = "[0-9A-Za-z_]"
_LAST = "\U0010ffff"
_ANYTHING, _NOTHING = rf"[\x00-{_LAST}]", rf"[^\x00-{_LAST}]"
_SETS = {
    r"\d": "0-9",
    r"\w": _WORD[1:-1],
    r"\s": SPACE,
    r"\D": rf"\x00-\x2f\x3a-{_LAST}",
    r"\W": rf"\x00-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-{_LAST}",
    r"\S": r"\x00-\x08\x0e-\x1f\x21-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e"
    rf"\u2030-\u205e\u2060-\u2fff\u3001-\ufefe\uff00-{_LAST}",
}
_CONTROLS = {"b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "0": 0}
_OUTSIDE_CLASSES = {
    ".": r"[^\n\r\u2028\u2029]",
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
}
_SURROGATES = range(0xD800, 0xE000)

_ESCAPE = (
    r"\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|[pPu]\{[^}]*\}|u\w{4}|x\w\w|c\w|k<[^>]*>"
    r"|[1-9][0-9]*|.)"
)
_TOKEN = re.compile(rf"{_ESCAPE}|\[(?:\\.|[^]\\])*\]|\(\?<(?![=!])[^>]*>|\(\??|.", re.DOTALL)
_CLASS_ITEM = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)


def check_pattern(pattern: str) -> None:
    if utf16_length(pattern) > MAX_PATTERN_UNITS:
        raise SchemaError(f"a pattern is longer than {MAX_PATTERN_UNITS} characters")
    try:
        regress.Regex(pattern, "u")
    except regress.RegressError as error:
        raise SchemaError(f"the pattern {pattern!r} is invalid: {error}") from None


def needs_ecmascript(pattern: str) -> bool:
    """Word boundaries and backreferences would have the engine search, and give up on long texts.

    It also fails a reference to a group that took no part, where ECMAScript matches nothing.
    """
    return any(re.match(r"\\[bBk1-9]", token) for token in _TOKEN.findall(pattern))


class EcmaScriptPattern:
    """A keyword for the validator: ``pattern``, on an engine of ECMAScript's own."""

    KEYWORD = "ecmaScriptPattern"

    def __init__(self, parent_schema: object, value: str, schema_path: object) -> None:
        self._pattern, self._find = value, regress.Regex(value, "u").find

    def validate(self, instance: object) -> None:
        if isinstance(instance, str) and self._find(instance) is None:
            raise ValueError(f'"{instance}" does not match "{self._pattern}"')


def respelled(pattern: str) -> str:
    """``pattern`` is valid ECMAScript, with the flag ``u``."""
    tokens: list[str] = _TOKEN.findall(pattern)
    groups = [token[3:-1] for token in tokens if token == "(" or token.startswith("(?<")]
    return "".join(_token(token, groups) for token in tokens)


def _token(token: str, groups: list[str]) -> str:
    if token in _OUTSIDE_CLASSES:
        return _OUTSIDE_CLASSES[token]
    if token.startswith("(?<"):
        return "("
    if token.startswith("["):
        negated = token.startswith("[^")
        items = _CLASS_ITEM.findall(token[1 + negated : -1])
        if members := "".join(_class_item(*item) for item in items):
            return f"[{'^' * negated}{members}]"
        return _ANYTHING if negated else _NOTHING
    if not token.startswith("\\"):
        return token
    if token[1] in "k123456789":
        number = groups.index(token[3:-1]) + 1 if token[1] == "k" else int(token[1:])
        return rf"(?:\{number})"
    members = _class_item(token, "")
    return f"[{members}]" if members else _NOTHING


def _class_item(first: str, last: str) -> str:
    if first[:2] in (r"\p", r"\P"):
        return first
    if first in _SETS:
        return _SETS[first]
    low, high = _code_point(first), _code_point(last or first)
    # No text holds a surrogate, and the engine cannot name one.
    low = _SURROGATES.stop if low in _SURROGATES else low
    high = _SURROGATES.start - 1 if high in _SURROGATES else high
    return f"{_spelled(low)}-{_spelled(high)}" if low <= high else ""


def _spelled(code_point: int) -> str:
    return rf"\u{code_point:04x}" if code_point <= 0xFFFF else chr(code_point)


def _code_point(atom: str) -> int:
    if len(atom) == 1:
        return ord(atom)
    if atom[1] == "c":
        return ord(atom[2]) % 32
    if atom[1] not in "ux":
        return _CONTROLS.get(atom[1], ord(atom[1]))
    units = atom[2:].strip("{}").split(r"\u")
    if len(units) == 1:
        return int(units[0], 16)
    return ord(bytes.fromhex("".join(units)).decode("utf-16-be"))
