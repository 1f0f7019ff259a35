"""A CSV file's rows as objects. A cell is text, unless the type's schema says otherwise."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice, pairwise
from typing import Any, TextIO

import orjson

from ud_client.records.sources.json_values import Values
from ud_client.records.sources.text import MAX_RECORD_CHARS, BadLine, NotRecords, encoded, lines

_DELIMITERS = ",;\t|"
# How far down the headings may be, below titles and notes.
_MAX_TITLE_LINES = 50
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)
_END: tuple[int, list[str]] = 0, []
BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def table_values(
    text: TextIO, id_field: str, schema: Mapping[str, Any], note: Callable[[str], None]
) -> Values:
    """``note`` is told of each row that is left out."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    numbered = lines(text)
    top = list(islice(numbered, _MAX_TITLE_LINES))
    delimiter, skipped = _find_headings(top, id_field)
    for number, line in top[:skipped]:
        if line.strip(f"{_DELIMITERS} \r\n") and not line.lower().startswith("sep="):
            note(f"line {number} is above the headings, and is left out")
    # As in "id, name, city". Otherwise a space that begins a cell is part of it.
    spaced = top[skipped][1].count(f"{delimiter} ") == top[skipped][1].count(delimiter) > 0
    rows = _rows(chain(top[skipped:], numbered), delimiter, spaced, skipped)
    number, heading_cells = next(rows)
    headings = _checked_headings(number, heading_cells)
    kinds = _kinds_by_heading(schema, headings)
    for (number, cells), following in pairwise(chain(rows, [_END])):
        if following is _END and _TOTAL.fullmatch(cells[0].strip()):
            beside = zip(headings[1:], cells[1:], strict=False)
            has_id = any(is_named(heading, id_field) and cell.strip() for heading, cell in beside)
            if not has_id and (len(cells) < len(headings) or not all(cells)):
                note(f"line {number} is a total, and is left out")
                return
            note(f"line {number} may be a total, but is read as a record")
        if cells == heading_cells:
            note(f"line {number} repeats the headings, and is left out")
            continue
        data: dict[str, Any] = _by_heading(number, headings, cells)
        for heading, allowed in kinds.items():
            _retype(number, data, heading, allowed)
        yield number, orjson.dumps(data)


def is_named(heading: str, name: str) -> bool:
    return heading.strip().casefold() == name.strip().casefold()


def _find_headings(top: list[tuple[int, str]], id_field: str) -> tuple[str, int]:
    """The delimiter, and how many lines come before the first that has the id's heading."""
    widest = dict.fromkeys(_DELIMITERS, 0)
    for skipped, (number, line) in enumerate(top):
        encoded(number, line)
        fitting = {}
        for delimiter in _DELIMITERS:
            cells = _first_row(top[skipped:], delimiter)
            width = sum(map(bool, cells))
            # Below a line that is as wide, this is a row with a cell that happens to say "id".
            if width > widest[delimiter] and any(is_named(cell, id_field) for cell in cells):
                fitting[delimiter] = width
            widest[delimiter] = max(widest[delimiter], width)
        if fitting:
            return max(fitting, key=fitting.__getitem__), skipped
    raise NotRecords(f"it has no column {id_field!r}; --id-field names the one with the ids")


def _first_row(numbered: list[tuple[int, str]], delimiter: str) -> list[str]:
    """It may take several lines, since a heading may have a line break."""
    reader = csv.reader((line for _, line in numbered), delimiter=delimiter, skipinitialspace=True)
    try:
        return next(reader, [])
    except csv.Error:  # a quote that is never closed
        return []


def _rows(
    numbered: Iterable[tuple[int, str]], delimiter: str, spaced: bool, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    """Those that are not empty, each with its first line."""
    checked = (line for number, line in numbered if encoded(number, line))
    reader, number = (
        csv.reader(checked, delimiter=delimiter, skipinitialspace=spaced, strict=True),
        skipped + 1,
    )
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield number, cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise BadLine(number, f"the quotes in this row do not match: {error}") from None


def _checked_headings(number: int, cells: list[str]) -> list[str]:
    headings = [cell.strip() for cell in cells]
    while not headings[-1]:
        headings.pop()
    seen = set()
    for heading in filter(None, headings):
        if heading in seen:
            raise BadLine(number, f"two columns are headed {heading!r}")
        seen.add(heading)
    return headings


def _by_heading(number: int, headings: list[str], cells: list[str]) -> dict[str, str]:
    if len(cells) < len(headings):
        raise BadLine(number, f"the row ends after {len(cells)} of the {len(headings)} columns")
    data = dict(zip(headings, cells, strict=False))
    if "" in data or len(cells) > len(headings):
        for index, cell in enumerate(cells):
            if cell.strip() and not any(headings[index : index + 1]):
                raise BadLine(number, f"column {index + 1} holds {cell[:40]!r} but has no heading")
        data.pop("", None)
    return data


def _kinds_by_heading(schema: Mapping[str, Any], headings: list[str]) -> dict[str, list[Any]]:
    """The JSON types of the columns that the schema does not allow to be text."""
    properties, found = schema.get("properties"), {}
    for heading in headings if isinstance(properties, dict) else ():
        described = schema["properties"].get(heading)
        if isinstance(described, dict) and (kinds := described.get("type")):
            found[heading] = kinds if isinstance(kinds, list) else [kinds]
    return {heading: kinds for heading, kinds in found.items() if heading and "string" not in kinds}


def _retype(number: int, data: dict[str, Any], heading: str, allowed: list[Any]) -> None:
    cell = data[heading].strip()
    if not cell:
        data[heading] = None
        if "null" not in allowed:
            del data[heading]
    elif ("number" in allowed or "integer" in allowed) and _NUMBER.fullmatch(cell):
        data[heading] = orjson.Fragment(cell)
    elif "boolean" in allowed and cell.lower() in BOOLEANS:
        data[heading] = BOOLEANS[cell.lower()]
    elif ("object" in allowed or "array" in allowed) and _is_json(cell):
        data[heading] = orjson.Fragment(cell.replace("\r", " ").replace("\n", " "))
    else:
        wanted = " or ".join(map(str, allowed))
        raise BadLine(number, f"{heading} is {cell[:40]!r}, and the schema wants JSON's {wanted}")


def _is_json(cell: str) -> bool:
    try:
        return isinstance(orjson.loads(cell), dict | list)
    except ValueError:
        return False
