"""Reading at one go the LDIF entries that have the same lines as earlier ones, as most have."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate, groupby, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

# A pattern takes as long to compile as some 200 entries take to read line by line.
_ENTRIES_BEFORE_COMPILING = 200
# A longer entry is a group or the like, and has few of its kind.
_MAX_LINES = 64
# Of those with one number of lines. An entry that fits none has to try them all.
_MAX_RIVALS = 4
# What a line gives as it stands: nothing to trim, unfold or decode.
_PLAIN_VALUE = ": ([^ \n].*+)(?<! )"


class Layout(NamedTuple):
    """The groups of ``match`` are the DN and the values, and ``divide`` gives each name its own."""

    match: Callable[[str], re.Match[str] | None]
    names: tuple[str, ...]
    divide: Callable[[list[str]], tuple[list[Any], ...]]


class Layouts:
    """``by_breaks`` has those that are known, by the number of line breaks in an entry."""

    def __init__(self) -> None:
        self.by_breaks: dict[int, list[Layout]] = {}
        self._counts: Counter[tuple[str, ...]] = Counter()

    def note(self, attributes: dict[str, list[Any]], breaks: int) -> None:
        """Of a whole entry that fits no layout. Its names have been checked."""
        if breaks > _MAX_LINES or len(self.by_breaks.get(breaks, ())) == _MAX_RIVALS:
            return
        lines = tuple([name for name, values in attributes.items() for _ in values])
        if len(lines) == breaks and len(attributes) > 1:
            self._counts[lines] += 1
            if self._counts[lines] == _ENTRIES_BEFORE_COMPILING:
                self.by_breaks.setdefault(breaks, []).append(_layout(lines))


def _layout(lines: Sequence[str]) -> Layout:
    pattern = "\n".join(re.escape(name) + _PLAIN_VALUE for name in ("dn", *lines))
    sizes = {name: len([*run]) for name, run in groupby(lines)}
    bounds = pairwise(accumulate(sizes.values(), initial=1))
    divide = itemgetter(*(slice(*pair) for pair in bounds))
    return Layout(re.compile(pattern).fullmatch, tuple(sizes), divide)
