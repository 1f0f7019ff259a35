"""The values of an NDJSON file or of a JSON array, each exactly as it was written."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import TextIO

from ud_client.records.sources.text import MAX_RECORD_CHARS, BadLine, encoded, lines, too_long

Values = Iterator[tuple[int, bytes]]
"""Each value on one line, with the number of the line where it began."""

_PIECE_CHARS = 256 * 1024
_SPACE = re.compile(r"[ \t\r\n]*")
_ONE_LINE = bytes.maketrans(b"\r\n", b"  ")
# Only to find where a value ends: its numbers are left as text, whatever their size.
_value_end = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode
# A number of at most 15 digits, in the usual range, is always kept.
_NUMERALS = bytes.maketrans(b"123456789.E", b"0000000000e")
_NUMBER = re.compile(rb'"(?>[^"\\]++|\\.)*+"|(-?[0-9]+[.eE][0-9.eE+-]*)')


def ndjson_values(text: TextIO) -> Values:
    for number, line in lines(text):
        # Files that were joined end to end each bring their own byte order mark.
        if line := line.removeprefix("\ufeff").strip(" \t\r\n"):
            yield number, encoded(number, line)


def array_values(text: TextIO) -> Values:
    cursor = _Cursor(text)
    cursor.take("[")
    if cursor.peek() == "]":
        cursor.take("]")
    else:
        yield cursor.value()
        while cursor.take(",]") == ",":
            yield cursor.value()
    if cursor.peek():
        raise BadLine(cursor.line, "there is more after the array's end")


def first_character(text: TextIO) -> str:
    return _Cursor(text).peek()


def rounded_number(value: bytes) -> str | None:
    """The first fraction in a JSON text whose digits binary64, as records have it, would change."""
    numerals = value.translate(_NUMERALS)
    if b"0" * 16 not in numerals and b"e-000" not in numerals:
        return None
    for literal in map(bytes.decode, filter(None, _NUMBER.findall(value))):
        number, digits = float(literal), len(re.sub(r"[eE].*|\D", "", literal).strip("0"))
        if not number:
            if digits:
                return literal
        # Programs print a float in the fewest digits that do, or in as many as they are told to.
        elif Decimal(literal) not in (Decimal(repr(number)), Decimal(f"{number:.{digits}g}")):
            return literal
    return None


class _Cursor:
    """A place in a text, of which only the value at hand is in memory."""

    def __init__(self, text: TextIO) -> None:
        self.line = 1
        self._text = text
        self._held = ""
        self._at = 0

    def peek(self) -> str:
        """The next character that is not white space. It is empty at the end."""
        while True:
            space = _SPACE.match(self._held, self._at)
            assert space
            self._advance(space.end())
            if self._at < len(self._held) or not self._read_more():
                return self._held[self._at : self._at + 1]

    def take(self, expected: str) -> str:
        if not (found := self.peek()):
            raise BadLine(self.line, "the file ends before its array does")
        if found not in expected:
            raise BadLine(self.line, f"expected {' or '.join(expected)} and found {found!r}")
        self._at += 1
        return found

    def value(self) -> tuple[int, bytes]:
        self.peek()
        while True:
            try:
                _, end = _value_end(self._held, self._at)
                break
            except RecursionError:
                raise BadLine(self.line, "too_deep: this record is nested too deeply") from None
            except json.JSONDecodeError as error:
                line = self.line + self._held.count("\n", self._at, error.pos)
                is_cut = error.msg.startswith("Unterminated") or error.pos > len(self._held) - 16
                if is_cut and len(self._held) - self._at > MAX_RECORD_CHARS:
                    raise too_long(self.line) from None
                if not (is_cut and self._read_more()):
                    raise BadLine(line, f"syntax: {error.msg.removesuffix(' at')}") from None
        found = self.line, encoded(self.line, self._held[self._at : end]).translate(_ONE_LINE)
        self._advance(end)
        return found

    def _advance(self, to: int) -> None:
        self.line += self._held.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        rest = self._held[self._at :]
        more = self._text.read(max(_PIECE_CHARS, len(rest)))
        self._held, self._at = rest + more, 0
        return bool(more)
