"""A spreadsheet's column of leaving dates, as the end of each person's account."""

from collections.abc import Callable, Collection, Iterable
from datetime import date, timedelta

from ud_client.transfer.csv_dates import DateColumn, is_no_date, moment, start_of
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.foreign_values import ForeignValues
from ud_client.transfer.report import Finding, Findings
from ud_client.transfer.rows import Row, is_inert
from ud_client.transfer.tree import Entry
from ud_proto.mapping.account_states import strictest
from ud_proto.schema.standard import ACCOUNT_EXPIRES

_HEADINGS = """
    terminationdate termdate dateoftermination dateterminated terminatedon leavingdate leaverdate
    dateofleaving dateleft enddate employmentenddate employeeenddate contractenddate contractend
    exitdate separationdate departuredate lastday lastworkingday lastdayofwork lastdayworked
    lastdayofemployment employeeleavedatetime
"""
LEAVING_KEYS = frozenset(_HEADINGS.split())


class LeavingDates:
    """Read the entries before their values are converted. The column also stays an attribute."""

    def __init__(
        self,
        entries: list[Entry],
        descriptions: Collection[str],
        skips: Callable[[str], bool],
        findings: Findings,
    ) -> None:
        self._columns = ForeignValues(descriptions, LEAVING_KEYS, skips).keys
        self._findings = findings
        self.ends: dict[Entry, list[str]] = {}
        for column in sorted(self._columns):
            cells = {
                entry: str(entry.record.attributes[column][0])
                for entry in entries
                if entry.class_ == "user" and entry.record and column in entry.record.attributes
                if not is_inert(entry.record, column)
            }
            self._read(column, cells)

    def apply(self, desired: Iterable[DesiredEntry], clears: bool) -> None:
        """With ``clears``, a row that has no date removes its user's end."""
        for one in desired if self._columns else ():
            entry = one.entry
            if ends := self.ends.get(entry):
                others = one.values.get(ACCOUNT_EXPIRES, ())
                one.values[ACCOUNT_EXPIRES] = strictest([*ends, *others])
            elif clears and entry.held and entry.class_ == "user" and self._has_cell(entry):
                one.values.setdefault(ACCOUNT_EXPIRES, [])

    def _has_cell(self, entry: Entry) -> bool:
        row = entry.record
        return isinstance(row, Row) and not all(is_inert(row, one) for one in self._columns)

    def _read(self, column: str, cells: dict[Entry, str]) -> None:
        dates = DateColumn(cells.values())
        for entry, text in cells.items():
            if meant := dates.days(text):
                if len(meant) > 1:
                    reason = f"{column} {text} is taken as {min(meant)}, the earlier of two days"
                    self._findings.remark(entry.finding(reason), column)
                end = _end_of(min(meant))
            elif is_no_date(text):
                continue
            elif (end := moment(text)) is None:
                reason = (
                    f"{column} {text!r} is no date such as 2031-02-03; "
                    f"--map 'HEADING=NAME' keeps a column that ends no accounts"
                )
                self._findings.problems.append(entry.finding(reason))
            if end:
                self.ends.setdefault(entry, []).append(end)
        if cells:
            reason = "is taken as the last day of each person's account"
            self._findings.notes.append(Finding(0, column, reason))


def _end_of(day: date) -> str | None:
    """People work on their last day. HR systems write the year 9999 for those who stay."""
    return None if day.year == date.max.year else start_of(day + timedelta(days=1))
