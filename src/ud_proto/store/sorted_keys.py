"""Keys in order, each with a GUID, packed so that they are small and can be searched as text."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from typing import Final, NamedTuple

# A write splits and joins one run, and a search for a substring makes one call for each.
_MAX_RUN_ROWS: Final = 128
_MAX_KEY_CHARS: Final = 256
# Listing more would hold up other requests, and would save little over a scan.
_MAX_SUBSTRING_HITS: Final = 10_000
_SIGNATURE_BITS: Final = 2048
_END: Final = "\0"
# Stands for each key that cannot be packed. Its rows are part of every answer.
_ANY_KEY: Final = ""
ABOVE_EVERY_KEY: Final = "\U0010ffff" * (_MAX_KEY_CHARS + 1)


class Span(NamedTuple):
    """The keys from ``low`` to ``high`` inclusive that hold ``part``, at the end if ``is_last``."""

    low: str = ""
    high: str = ABOVE_EVERY_KEY
    part: str = ""
    is_last: bool = False


class SortedKeys:
    """A row, which is a key and a GUID, is held as many times as it has been added.

    Rows are kept in runs. Until ``pack``, a run's keys are a list, which is quicker to add to.
    """

    def __init__(self) -> None:
        self._bounds: list[tuple[str, str]] = []  # between each run and the next
        self._guids: list[list[str]] = [[]]
        self._texts: list[str] = [""]  # each key and then ``_END``
        self._signatures = [0]  # of each text, with the bits of some keys that have gone
        self._lists: list[list[str]] = [[]]  # in place of the last texts

    def add(self, key: str, guid: str) -> None:
        key = _packable(key)
        run = bisect_left(self._bounds, (key, guid))
        keys, guids = self._keys(run), self._guids[run]
        place = _place(keys, guids, key, guid)
        keys.insert(place, key)
        guids.insert(place, guid)
        if len(keys) > _MAX_RUN_ROWS:
            self._split(run, keys)
        elif not self._is_list(run):
            self._texts[run] = _text(keys)
            self._signatures[run] |= _signature(key + _END)

    def remove(self, key: str, guid: str) -> None:
        """The row must be there."""
        key, bounds = _packable(key), self._bounds
        row = key, guid
        for run in range(bisect_left(bounds, row), bisect_right(bounds, row) + 1):
            keys, guids = self._keys(run), self._guids[run]
            place = _place(keys, guids, key, guid)
            if place < len(keys) and (keys[place], guids[place]) == row:
                del keys[place], guids[place]
                if not self._is_list(run):
                    self._texts[run] = _text(keys)
                    if not keys and bounds:
                        del self._texts[run], self._signatures[run], self._guids[run]
                        del bounds[max(run - 1, 0)]
                return
        raise AssertionError(f"an index has lost a row of {guid}")

    def pack(self, runs: int) -> bool:
        """Join the keys of some runs. Returns whether all are packed now."""
        first = len(self._texts) - len(self._lists)
        for run, keys in enumerate(self._lists[:runs], first):
            self._texts[run] = _text(keys)
            self._signatures[run] = _signature(self._texts[run])
        del self._lists[:runs]
        return not self._lists

    def is_empty(self) -> bool:
        """Pack it first."""
        return not self._texts[0] and not self._bounds

    @property
    def has_unordered(self) -> bool:
        """Whether some key is out of the order, so that ``find`` gives its rows for any span."""
        # A run that was emptied before it was packed stays.
        return (self._texts[0] or next(filter(None, self._texts), ""))[:1] == _END

    def find(self, span: Span) -> list[Collection[str]] | None:
        """Live views that hold the GUID of each row in the span, or None for too many.

        Pack it first.
        """
        if self.is_empty():
            return []
        found = [*self._between(_ANY_KEY, _ANY_KEY)] if self.has_unordered else []
        if not span.part:
            return [*found, *self._between(span.low, span.high)]
        needle, hits, runs = span.part + _END * span.is_last, [], self._runs(span.low, span.high)
        bits, signatures = _signature(needle), self._signatures
        for run in [run for run in runs if signatures[run] & bits == bits]:
            if needle in (text := self._texts[run]):
                guids = self._guids[run]
                hits += [guids[line] for line in lines_with(text, needle)]
                if len(hits) > _MAX_SUBSTRING_HITS:
                    return None
        return [*found, hits]

    def _between(self, low: str, high: str) -> list[Collection[str]]:
        runs = self._runs(low, high)
        found: list[Collection[str]] = [*self._guids[runs.start : runs.stop]]
        for run in {runs[0], runs[-1]} if runs else ():
            keys = self._keys(run)
            rows = slice(bisect_left(keys, low), bisect_right(keys, high))
            found[run - runs.start] = self._guids[run][rows]
        return found

    def _runs(self, low: str, high: str) -> range:
        bounds = self._bounds
        return range(bisect_left(bounds, (low,)), bisect_left(bounds, (high, ABOVE_EVERY_KEY)) + 1)

    def _is_list(self, run: int) -> bool:
        return run >= len(self._texts) - len(self._lists)

    def _keys(self, run: int) -> list[str]:
        if self._is_list(run):
            return self._lists[run - len(self._texts)]
        keys = self._texts[run].split(_END)
        keys.pop()
        return keys

    def _split(self, run: int, keys: list[str]) -> None:
        half, guids = len(keys) // 2, self._guids[run]
        halves, texts = [keys[:half], keys[half:]], ["", ""]
        if self._is_list(run):
            place = run - len(self._texts) + len(self._lists)
            self._lists[place : place + 1] = halves
        else:
            texts = [*map(_text, halves)]
        self._texts[run : run + 1] = texts
        self._signatures[run : run + 1] = map(_signature, texts)
        self._guids[run : run + 1] = guids[:half], guids[half:]
        self._bounds.insert(run, (keys[half], guids[half]))


def lines_with(text: str, needle: str) -> Iterator[int]:
    """The numbers of the lines that hold the needle. Each line ends with a NUL."""
    line = start = 0
    while (hit := text.find(needle, start)) >= 0:
        line += text.count(_END, start, hit)
        yield line
        line, start = line + 1, text.index(_END, hit) + 1


def _signature(text: str) -> int:
    """A bit for each three characters in a row, so a text has all the bits of any part of it."""
    triples = set(zip(text, text[1:], text[2:], strict=False))
    return sum({1 << hash(triple) % _SIGNATURE_BITS for triple in triples})


def _packable(key: str) -> str:
    return _ANY_KEY if len(key) > _MAX_KEY_CHARS or _END in key else key


def _place(keys: list[str], guids: list[str], key: str, guid: str) -> int:
    first = bisect_left(keys, key)
    return bisect_left(guids, guid, first, bisect_right(keys, key, first))


def _text(keys: list[str]) -> str:
    return _END.join(keys) + _END if keys else ""
