"""A spreadsheet's column of start dates, as the start of each joiner's account.

Only a date to come counts, and it never closes an account that works: HR systems also give one for
a new contract or post.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, date, datetime

from ud_client.transfer.conversion import Converter
from ud_client.transfer.csv_dates import DateColumn, is_no_date, moment, start_of
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.foreign_values import ForeignValues
from ud_client.transfer.report import Findings
from ud_client.transfer.rows import Row
from ud_client.transfer.tree import Entry
from ud_proto.schema.sign_in import ACCOUNT_STARTS
from ud_proto.schema.standard import ACCOUNT_EXPIRES, DISABLED
from ud_proto.syntax import parse_timestamp

_HEADINGS = """
    startdate startingdate hiredate dateofhire datehired hiredon rehiredate joindate joiningdate
    dateofjoining datejoined commencementdate employmentstartdate employeestartdate employeehiredate
    contractstartdate contractstart firstday firstworkingday firstdayofwork firstdayofemployment
"""
START_KEYS = frozenset(_HEADINGS.split())
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d")
_HINT = "--map 'HEADING=NAME' keeps a column that holds no accounts back"


class StartDates:
    """The column also stays an attribute."""

    def __init__(
        self,
        entries: list[Entry],
        descriptions: Collection[str],
        converter: Converter,
        now_us: int,
        findings: Findings,
    ) -> None:
        self._entries, self._converter = entries, converter
        self._now_us, self._findings = now_us, findings
        self._year = datetime.fromtimestamp(now_us // 10**6, UTC).year
        columns = ForeignValues(descriptions, START_KEYS, converter.skips).keys
        self._columns = {one: DateColumn(_cells(entries, one)) for one in sorted(columns)}

    def holders(self) -> set[Entry]:
        """Those who have a start or an end now, and so may change though their rows have not."""
        entries, limits = self._entries if self._columns else (), (ACCOUNT_STARTS, ACCOUNT_EXPIRES)
        return {
            one for one in entries if one.held and not one.held.attributes.keys().isdisjoint(limits)
        }

    def apply(self, desired: Iterable[DesiredEntry], replaces: bool, clears: bool) -> None:
        """With ``clears``, a row that has no date to come removes its user's start."""
        for one in desired if self._columns else ():
            entry, record = one.entry, one.entry.record
            if entry.class_ != "user" or not isinstance(record, Row) or record.is_exported:
                continue
            held = entry.held.attributes if entry.held else {}
            starts = [
                start
                for column in self._columns
                for text in record.attributes.get(column, ())[:1]
                if (start := self._start(one, column, str(text), replaces))
            ]
            if starts:
                latest = max([*starts, *one.values.get(ACCOUNT_STARTS, ())], key=parse_timestamp)
                one.values[ACCOUNT_STARTS] = [latest]
                if ACCOUNT_STARTS not in held:
                    reason = f"cannot sign in until {latest}, its start date; {_HINT}"
                    self._findings.notes.append(entry.finding(reason))
            elif clears and ACCOUNT_STARTS in held:
                one.values.setdefault(ACCOUNT_STARTS, [])

    def _start(self, desired: DesiredEntry, column: str, text: str, replaces: bool) -> str | None:
        # Most are long past, and to read a date is slow.
        if is_no_date(text) or ((year := _YEAR.search(text)) and int(year[0]) < self._year):
            return None
        entry = desired.entry
        held = entry.held.attributes if entry.held else {}
        # An account that this run closes is closed for the next one, which must find nothing to do.
        written = {
            name: one for name, one in desired.values.items() if replaces or name not in held
        }
        is_open = entry.held is not None and self._is_open(held) and self._is_open(written)
        if is_open and [text] in map(held.get, self._converter.attributes(column)):
            return None  # the run that brought this date has reported it
        days = self._columns[column].days(text)
        if days and max(days).year == date.max.year:
            return None
        start = start_of(max(days)) if days else moment(text)
        if start is None:
            reason = f"{column} {text!r} is no date such as 2031-02-03, so it sets no start"
            kept = next(filter(self._is_to_come, held.get(ACCOUNT_STARTS, ())), None)
            if kept or is_open or not self._is_open(written):
                self._findings.remark(entry.finding(reason), column)
            else:
                reason += ": if enabled, it can sign in at once. `ud user start` holds it back"
                self._findings.notes.append(entry.finding(reason))
            return kept
        if not self._is_to_come(start):
            return None
        if is_open:
            reason = f"stays open, though its {column} is {text}: `ud user start` holds it back"
            self._findings.notes.append(entry.finding(reason))
            return None
        if len(days) > 1:
            reason = f"{column} {text} is taken as {max(days)}, the later of two days"
            self._findings.remark(entry.finding(reason), f"later {column}")
        return start

    def _is_open(self, held: dict[str, list[str]]) -> bool:
        return (
            held.get(DISABLED) != ["true"]
            and all(map(self._is_to_come, held.get(ACCOUNT_EXPIRES, ())))
            and not any(map(self._is_to_come, held.get(ACCOUNT_STARTS, ())))
        )

    def _is_to_come(self, time: str) -> bool:
        return parse_timestamp(time) > self._now_us


def _cells(entries: list[Entry], column: str) -> Iterator[str]:
    for entry in entries:
        if entry.class_ == "user" and entry.record and column in entry.record.attributes:
            yield str(entry.record.attributes[column][0])
