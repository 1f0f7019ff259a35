"""A spreadsheet's rows as the records that an LDIF file would have."""

import csv
import io
import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from itertools import islice

from ud_client.transfer import csv_columns as columns
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.csv_cells import BASE64_OPTION, from_cell, without_hidden_option
from ud_client.transfer.foreign import GROUPS_TYPE
from ud_client.transfer.report import Finding, Findings, InvalidFile
from ud_proto.mapping.ldif import LdifValue, Record
from ud_proto.naming import escape_dn_value, parse_guid, split_path
from ud_proto.naming.ldap_dns import UNTYPED
from ud_proto.schema.ldap_classes import UNIT

_DELIMITERS = ",;\t|"
# How far down the headings may be, below titles and notes.
_MAX_TITLE_ROWS = 50
# One cell holds all of a group's members.
_MAX_CELL_CHARACTERS = 1 << 28
_IDENTIFYING = {columns.PATH, columns.DN, *columns.NAMING_COLUMNS, "givenName", "sn", "mail"}
_PLACING = (columns.PATH, columns.DN, columns.NAME, columns.PARENT, columns.CLASS, columns.ID)
_FOOTER = re.compile(r"(grand |sub)?totals?:?( ?\d+)?|`+", re.IGNORECASE)

_Row = tuple[int, list[str]]


def read_csv(
    text: str, catalogue: Catalogue, renames: Mapping[str, str], class_: str, findings: Findings
) -> Iterator[Record]:
    """``class_`` is for rows that give none. Raises ``InvalidFile``."""
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    known = columns.Columns(catalogue, renames)
    delimiter, skipped = _find_headings(text, known)
    rows = list(_rows(text, delimiter))
    for line, cells in rows[:skipped]:
        if not cells[0].lower().startswith("sep="):
            findings.left_out.append(Finding(line, "", "a row above the headings"))
    headings = [columns.squeezed(without_hidden_option(cell)) for cell in rows[skipped][1]]
    for heading in renames:
        if columns.squeezed(heading) not in headings:
            raise InvalidFile(Finding(0, "--map", f"there is no column {heading!r}"))
    while len(rows) > skipped + 1 and _FOOTER.fullmatch(
        next(filter(None, map(str.strip, rows[-1][1])))
    ):
        findings.left_out.append(Finding(rows.pop()[0], "", "a closing row, which is no entry"))
    sheet = _Sheet(rows[skipped], rows[skipped + 1 :], known, catalogue, findings)
    for line, cells in rows[skipped + 1 :]:
        try:
            if cells != rows[skipped][1]:
                yield sheet.record(line, cells, class_)
        except ValueError as error:
            findings.problems.append(Finding(line, "", str(error)))


def _rows(text: str, delimiter: str, strict: bool = True) -> Iterator[_Row]:
    """Those that are not empty, each with its first line."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, strict=strict, skipinitialspace=True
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


def _find_headings(text: str, known: columns.Columns) -> tuple[str, int]:
    """The delimiter, and the row, that give the most columns with a meaning."""
    best, most = None, (0, 0)
    for delimiter in _DELIMITERS:
        widest = 0
        for index, (_, cells) in enumerate(islice(_rows(text, delimiter, False), _MAX_TITLE_ROWS)):
            filled = [without_hidden_option(cell) for cell in cells if cell.strip()]
            is_in_a_table, widest = len(filled) <= widest, max(widest, len(filled))
            if is_in_a_table and not _are_surely_headings(filled, known):
                continue
            meanings = set(map(known.known, filled)) - {None}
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


def _are_surely_headings(cells: list[str], known: columns.Columns) -> bool:
    """Below a row that is as wide, they may be data: ``CN`` is also a country, as is ``SN``."""
    meant = [cell for cell in cells if known.known(cell) and len(cell) > 2]
    return 2 * len(meant) > len(cells) or any(map(known.is_mapped, cells))


class _Sheet:
    def __init__(
        self,
        headings: _Row,
        rows: list[_Row],
        known: columns.Columns,
        catalogue: Catalogue,
        findings: Findings,
    ) -> None:
        line, cells = headings
        self._headings = [*map(without_hidden_option, cells)]
        self._meanings = [known.meaning(heading) for heading in self._headings]
        self._classes = {found.name.lower(): found.name for found in catalogue.schema.classes} | {
            "ou": UNIT
        }
        self._encoded = [heading.lower().endswith(BASE64_OPTION) for heading in self._headings]
        for index, (heading, meaning) in enumerate(
            zip(self._headings, self._meanings, strict=True)
        ):
            column = (row[index].strip() for _, row in rows if index < len(row) and row != cells)
            if meaning == columns.ID and not all(map(parse_guid, filter(None, column))):
                self._meanings[index] = "externalId"
                findings.notes.append(
                    Finding(line, heading, "holds no GUIDs, so it is kept as externalId")
                )
            elif meaning in _PLACING and meaning in self._meanings[:index]:
                raise InvalidFile(
                    Finding(line, heading, f"another column gives the {meaning} already")
                )
        for cell, heading, meaning in zip(cells, self._headings, self._meanings, strict=True):
            if meaning and heading != cell.strip():
                catalogue.hidden_descriptions.add(meaning)
        self._lists = [meaning is not None and known.is_list(meaning) for meaning in self._meanings]

    def record(self, line: int, cells: list[str], class_: str) -> Record:
        """Raises ``ValueError``."""
        values: dict[str, list[LdifValue]] = {}
        for index, cell in enumerate(cells):
            if (text := from_cell(cell)) is None:
                continue
            if index >= len(self._meanings):
                raise ValueError("the row has more cells than there are headings")
            if (meaning := self._meanings[index]) is None:
                heading = self._headings[index]
                hint = f"--map '{heading}=NAME' gives it one" if heading else "give it a heading"
                raise ValueError(
                    f"column {index + 1} has no name that an attribute can have; {hint}"
                )
            values.setdefault(meaning, []).extend(self._values(index, meaning, cell, text))
        placing = {name: str(values.pop(name)[0]) for name in _PLACING if name in values}
        if columns.CLASS in placing or "objectClass" not in values:
            values.setdefault("objectClass", []).append(
                self._class(placing.get(columns.CLASS, class_))
            )
        if columns.ID in placing:
            values["entryUUID"] = [placing[columns.ID]]
        if columns.GROUPS in values:
            values[GROUPS_TYPE] = values.pop(columns.GROUPS)
        return Record(line, _dn(placing, values), values)

    def _values(self, index: int, meaning: str, cell: str, text: str) -> list[LdifValue]:
        if self._encoded[index]:
            try:
                return [b64decode(text, validate=True)]
            except ValueError:
                raise ValueError(f"{self._headings[index]} is not base64") from None
        if meaning == "userPassword":
            return [cell]
        if not self._lists[index]:
            return [text.replace("\r\n", "\n")]
        # A path, a DN, a key or JSON may hold a semicolon of its own.
        has_own = text.startswith(("/", "{")) or "=" in text or meaning == "sshPublicKey"
        parts = re.split(r"[\r\n]" if has_own else r"[\r\n;]", text)
        return [part.strip() for part in parts if part.strip()]

    def _class(self, name: str) -> str:
        if name.lower() not in self._classes:
            raise ValueError(
                f"there is no class {name!r}; --map 'class=NAME' keeps such a column as values"
            )
        return self._classes[name.lower()]


def _dn(placing: dict[str, str], values: dict[str, list[LdifValue]]) -> str:
    if columns.DN in placing:
        return placing[columns.DN]
    if columns.PATH in placing:
        names = split_path(placing[columns.PATH])
    else:
        names = [*split_path(placing.get(columns.PARENT, "")), _name(placing, values)]
    if columns.NAME in placing and names[-1:] != [placing[columns.NAME]]:
        values.setdefault("cn", []).append(placing[columns.NAME])
    return ",".join(f"{UNTYPED}={escape_dn_value(name)}" for name in reversed(names))


def _name(placing: dict[str, str], values: dict[str, list[LdifValue]]) -> str:
    def first(column: str) -> str:
        return placing.get(column) or str(next(iter(values.get(column, ())), ""))

    whole_name = f"{first('givenName')} {first('sn')}".strip()
    if name := next(
        filter(None, [*map(first, columns.NAMING_COLUMNS), whole_name, first("mail")]), None
    ):
        return name
    raise ValueError("the row has no name")
