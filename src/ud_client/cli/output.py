"""Text for a terminal, in which stored text can never act as a control sequence."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import orjson

from ud_proto.api.converters import to_json_value

# Follows the words that say that a member, a grant or a key is not there to remove.
REMOVAL_RECORDED = " on this node. The removal was sent all the same, in case another has added it"

# C1 controls, line separators, the marks that reorder text, and stray surrogates.
_INVISIBLE = "\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE = re.compile(f"[\x00-\x1f{_INVISIBLE}]")
_UNSAFE_IN_JSON = re.compile(f"[{_INVISIBLE}]")


def printable(text: str) -> str:
    if text.isprintable():  # which nothing unsafe is
        return text
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def json_text(payload: object, *, indent: bool = True) -> str:
    option = orjson.OPT_INDENT_2 if indent else 0
    text = orjson.dumps(payload, default=to_json_value, option=option).decode()
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def table_lines(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Aligned columns. There is no heading line where ``headings`` or ``rows`` is empty."""
    cells = [[_cell(value) for value in row] for row in rows]
    if cells and headings:
        cells.insert(0, [heading.upper() for heading in headings])
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = [
            cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)
        ]
        yield "  ".join(padded).rstrip()


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def moment(timestamp: str) -> str:
    """An RFC 3339 time without its fraction of a second."""
    return re.sub(r"\.\d+", "", timestamp)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return "" if value is None else printable(str(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if not unicodedata.combining(character)
    )
