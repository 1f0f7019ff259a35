"""Finding the table in a CSV file: its delimiter, its headings and its rows."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from itertools import islice

from ud_client.transfer import csv_columns as columns
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.csv_cells import without_hidden_option
from ud_client.transfer.csv_sheet import Cells, Sheet
from ud_client.transfer.csv_templates import PREAMBLE, is_example, template_of
from ud_client.transfer.cut_files import ends_openly
from ud_client.transfer.report import Finding, Findings, InvalidFile
from ud_client.transfer.rows import Row

_DELIMITERS = ",;\t|"
# How far down the headings may be, below titles and notes.
_MAX_TITLE_ROWS = 50
# One cell holds all of a group's members.
_MAX_CELL_CHARACTERS = 1 << 28
_IDENTIFYING = {columns.PATH, columns.DN, *columns.NAMING_COLUMNS}
_IDENTIFYING |= {"givenName", "sn", "mail", "userPrincipalName"}
_FOOTER = re.compile(r"(grand |sub)?totals?:?( ?\d+)?|`+", re.IGNORECASE)


def read_csv(
    text: str,
    catalogue: Catalogue,
    renames: Mapping[str, str],
    class_: str,
    findings: Findings,
    key: str | None = None,
) -> Iterator[Row]:
    """``class_`` is for rows that give none. Raises ``InvalidFile``."""
    if not text.strip():
        return
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    known = columns.Columns(catalogue, renames, key)
    delimiter, skipped = _find_headings(text, known)
    rows = list(_rows(text, delimiter))
    for line, cells in rows[:skipped]:
        if not PREAMBLE.match(cells[0]):
            findings.left_out.append(Finding(line, "", "a row above the headings"))
    headings = [columns.squeezed(without_hidden_option(cell)) for cell in rows[skipped][1]]
    for heading in renames:
        if columns.squeezed(heading) not in headings:
            raise InvalidFile(Finding(0, "--map", f"there is no column {heading!r}"))
    while len(rows) > skipped + 1 and _FOOTER.fullmatch(
        next(filter(None, map(str.strip, rows[-1][1])))
    ):
        findings.left_out.append(Finding(rows.pop()[0], "", "a closing row, which is no entry"))
    top = rows[skipped]
    body = [row for row in rows[skipped + 1 :] if row[1] != top[1]]
    if body and is_example(body[0][1], template_of(top[1])):
        findings.left_out.append(Finding(body.pop(0)[0], "", "the template's example"))
    if ends_openly(text[-1].encode(), "csv") and _is_last_row_short(top, body):
        reason = (
            "the file stops before this row's last cell, so it seems cut short. "
            "If it is whole, end it with a line break"
        )
        raise InvalidFile(Finding(body[-1][0], "", reason))
    sheet = Sheet(top, body, known, catalogue, findings)
    if sheet.password_columns and re.search(f"[\r\n{delimiter}] ", text):
        spaced = dict(_rows(text, delimiter, strict=False, skips_spaces=False))
        _restore_spaces([top, *body], spaced, sheet.password_columns)
    for line, cells in body:
        try:
            yield sheet.row(line, cells, class_)
        except ValueError as error:
            findings.problems.append(Finding(line, "", str(error)))


def _restore_spaces(table: list[Cells], spaced: dict[int, list[str]], indexes: list[int]) -> None:
    """Those before a password are part of it, unless the heading shows that they are layout."""
    for index in indexes:
        if "".join(spaced.get(table[0][0], [])[index : index + 1]).startswith(" "):
            continue
        for line, cells in table[1:]:
            # Also from the right: a quoted cell after a space has come apart at its delimiters.
            whole, at = spaced.get(line, []), index - len(cells)
            for cell in (*whole[index : index + 1], *whole[at:][:1]) if at < 0 else ():
                if cell.lstrip(" ") == cells[index]:
                    cells[index] = cell
                    break


def _is_last_row_short(top: Cells, body: list[Cells]) -> bool:
    """Some programs leave out every row's empty last cells."""
    short = [row for row in body if len(row[1]) < len(top[1])]
    return len(body) > 1 and short == body[-1:]


def _rows(
    text: str, delimiter: str, strict: bool = True, skips_spaces: bool = True
) -> Iterator[Cells]:
    """Those that are not empty, each with its first line."""
    reader = csv.reader(
        _lines(text),
        delimiter=delimiter,
        strict=strict,
        skipinitialspace=skips_spaces,
    )
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidFile(
            Finding(line, "", f"the quotes in this row do not match: {error}")
        ) from None


def _lines(text: str) -> Iterator[str]:
    """``StringIO`` would first copy all of the text, at four bytes a character."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")


def _find_headings(text: str, known: columns.Columns) -> tuple[str, int]:
    """The delimiter, and the row, that give the most columns with a meaning."""
    best, most = None, (0, 0)
    for delimiter in _DELIMITERS:
        widest = 0
        for index, (_, cells) in enumerate(islice(_rows(text, delimiter, False), _MAX_TITLE_ROWS)):
            filled = [without_hidden_option(cell) for cell in cells if cell.strip()]
            is_in_a_table, widest = len(filled) <= widest, max(widest, len(filled))
            template = template_of(filled)
            meant = {cell: known.known(cell, template) for cell in filled}
            if is_in_a_table and not _are_surely_headings(meant, known):
                continue
            meanings = set(meant.values()) - {None}
            is_other_reading = best is None or best[0] != delimiter
            score = (len(meanings), len(cells) if is_other_reading else 0)
            if score > most and not meanings.isdisjoint(_IDENTIFYING):
                best, most = (delimiter, index), (len(meanings), len(cells))
    if best is None:
        reason = (
            "no row has a heading that names the entries, such as name, login, email or path; "
            "--map 'HEADING=name' picks a column. Delete any title that is as wide as the table"
        )
        raise InvalidFile(Finding(0, "", reason))
    return best


def _are_surely_headings(cells: Mapping[str, str | None], known: columns.Columns) -> bool:
    """Below a row that is as wide, they may be data: ``CN`` is also a country, as is ``SN``."""
    meant = [cell for cell, meaning in cells.items() if meaning and len(cell) > 2]
    return 2 * len(meant) > len(cells) or any(map(known.is_mapped, cells))
