"""A spreadsheet's column of leaving dates, as the end of each person's account."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from ud_client.transfer.csv_spellings import possible_days
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.foreign_values import ForeignValues
from ud_client.transfer.report import Finding, Findings
from ud_client.transfer.rows import Row
from ud_client.transfer.tree import Entry
from ud_proto.errors import SyntaxViolation
from ud_proto.mapping.account_states import strictest
from ud_proto.schema.standard import ACCOUNT_EXPIRES
from ud_proto.syntax import format_timestamp, parse_timestamp

_HEADINGS = """
    terminationdate termdate dateoftermination dateterminated terminatedon leavingdate leaverdate
    dateofleaving dateleft enddate employmentenddate employeeenddate contractenddate contractend
    exitdate separationdate departuredate lastday lastworkingday lastdayofwork lastdayworked
    lastdayofemployment employeeleavedatetime
"""
LEAVING_KEYS = frozenset(_HEADINGS.split())
_NO_DATE = frozenset(("", "na", "none", "null", "never", "00000000"))  # without punctuation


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
            }
            self._read(column, cells)

    def apply(self, desired: Iterable[DesiredEntry], clears: bool) -> None:
        """With ``clears``, a row that has no date removes its user's end."""
        for one in desired if self._columns else ():
            entry = one.entry
            if ends := self.ends.get(entry):
                others = one.values.get(ACCOUNT_EXPIRES, ())
                one.values[ACCOUNT_EXPIRES] = strictest([*ends, *others])
            elif clears and isinstance(entry.record, Row) and entry.held and entry.class_ == "user":
                one.values.setdefault(ACCOUNT_EXPIRES, [])

    def _read(self, column: str, cells: dict[Entry, str]) -> None:
        days = {text: possible_days(text) for text in set(cells.values())}
        # One 31/01 shows that the whole column has the day first.
        orders = {order for one in days.values() if len(one) == 1 for order in one} - {"ymd"}
        for entry, text in cells.items():
            if days[text]:
                meant = {day for order, day in days[text].items() if order in orders}
                meant = meant or set(days[text].values())
                if len(meant) > 1:
                    reason = f"{column} {text} is taken as {min(meant)}, the earlier of two days"
                    self._findings.remark(entry.finding(reason), column)
                end = _end_of(min(meant))
            elif _is_no_date(text):
                continue
            elif (end := _moment(text)) is None:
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


def _is_no_date(text: str) -> bool:
    """``####`` is a date that a spreadsheet could not show, and ``?`` one that nobody knows."""
    word = re.sub(r"\W", "", text.lower())
    return word in _NO_DATE and bool(word or {"#", "?"}.isdisjoint(text))


def _end_of(day: date) -> str | None:
    """People work on their last day. HR systems write the year 9999 for those who stay."""
    if day.year == date.max.year:
        return None
    midnight = datetime.combine(day + timedelta(days=1), time(), UTC)
    return _moment(midnight.isoformat())


def _moment(text: str) -> str | None:
    with suppress(SyntaxViolation):
        return format_timestamp(parse_timestamp(text))
    return None
