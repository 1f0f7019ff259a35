"""Reading a spreadsheet's column of dates, whose country is not known."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from functools import cache, cached_property

from ud_client.transfer.csv_spellings import possible_days
from ud_proto.errors import SyntaxViolation
from ud_proto.syntax import format_timestamp, parse_timestamp

_NO_DATE = frozenset(("", "na", "none", "null", "never", "00000000"))  # without punctuation


class DateColumn:
    def __init__(self, cells: Iterable[str]) -> None:
        """``cells`` are gone through once, and only if one of them can mean two days."""
        self._cells, self._possible = cells, cache(possible_days)

    def days(self, text: str) -> set[date]:
        """Those that a cell can mean: none, one or two."""
        possible = self._possible(text)
        if len(every := set(possible.values())) < 2:
            return every
        return {day for order, day in possible.items() if order in self._orders} or every

    @cached_property
    def _orders(self) -> set[str]:
        """One 31/01 shows that the whole column has the day first."""
        readings = map(self._possible, set(self._cells))
        return {order for one in readings if len(one) == 1 for order in one} - {"ymd"}


def is_no_date(text: str) -> bool:
    """``####`` is a date that a spreadsheet could not show, and ``?`` one that nobody knows."""
    word = re.sub(r"\W", "", text.lower())
    return word in _NO_DATE and bool(word or {"#", "?"}.isdisjoint(text))


def start_of(day: date) -> str | None:
    return moment(f"{day}T00:00:00Z")


def moment(text: str) -> str | None:
    with suppress(SyntaxViolation):
        return format_timestamp(parse_timestamp(text))
    return None
