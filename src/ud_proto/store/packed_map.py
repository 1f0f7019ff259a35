"""A dictionary from text to text that takes a third of the memory, for an index's keys."""

from collections.abc import Iterator
from typing import Final

_KEYS_PER_BUCKET: Final = 24
_MAX_KEY_CHARS: Final = 200
_EDGE: Final = "\0"


class PackedMap:
    """A bucket's keys are one string. Buckets are split one at a time (linear hashing), so no
    write has to move all the keys. The order of the keys differs between processes."""

    __slots__ = ("_count", "_mask", "_next_split", "_odd", "_texts", "_values")

    def __init__(self) -> None:
        self._texts = [_EDGE]  # each key has ``_EDGE`` on both sides, shared with its neighbours
        self._values: list[list[str]] = [[]]
        self._odd: dict[str, str] = {}  # the keys that cannot be packed
        self._mask = self._next_split = self._count = 0

    def get(self, key: str) -> str | None:
        # Every look-up by a value comes through here, so this is ``_find`` without its call.
        if _EDGE in key or len(key) > _MAX_KEY_CHARS:
            return self._odd.get(key)
        if (bucket := hash(key) & self._mask) < self._next_split:
            bucket = hash(key) & (2 * self._mask + 1)
        text = self._texts[bucket]
        start = text.find(f"\0{key}\0")
        return None if start < 0 else self._values[bucket][text.count(_EDGE, 0, start)]

    def setdefault(self, key: str, value: str) -> str:
        if _EDGE in key or len(key) > _MAX_KEY_CHARS:
            return self._odd.setdefault(key, value)
        bucket, start = self._find(key)
        text = self._texts[bucket]
        if start >= 0:
            return self._values[bucket][text.count(_EDGE, 0, start)]
        self._texts[bucket] = f"{text}{key}\0"
        self._values[bucket].append(value)
        self._count += 1
        if self._count > _KEYS_PER_BUCKET * len(self._texts):
            self._split()
        return value

    def pop(self, key: str) -> str:
        """Raises ``KeyError``."""
        if _EDGE in key or len(key) > _MAX_KEY_CHARS:
            return self._odd.pop(key)
        bucket, start = self._find(key)
        if start < 0:
            raise KeyError(key)
        text = self._texts[bucket]
        self._texts[bucket] = text[:start] + text[start + len(key) + 1 :]
        self._count -= 1
        return self._values[bucket].pop(text.count(_EDGE, 0, start))

    def __iter__(self) -> Iterator[str]:
        yield from self._odd
        for text in self._texts:
            yield from text.split(_EDGE)[1:-1]

    def _find(self, key: str) -> tuple[int, int]:
        """Its bucket, and where it starts in that one's text, or -1."""
        if (bucket := hash(key) & self._mask) < self._next_split:
            bucket = hash(key) & (2 * self._mask + 1)
        return bucket, self._texts[bucket].find(f"\0{key}\0")

    def _split(self) -> None:
        old, bit = self._next_split, self._mask + 1
        keys, values = ([""], [""]), (list[str](), list[str]())
        for key, value in zip(self._texts[old].split(_EDGE)[1:-1], self._values[old], strict=True):
            half = bool(hash(key) & bit)
            keys[half].append(key)
            values[half].append(value)
        self._texts[old], self._values[old] = _EDGE.join(keys[0]) + _EDGE, values[0]
        self._texts.append(_EDGE.join(keys[1]) + _EDGE)
        self._values.append(values[1])
        self._next_split += 1
        if self._next_split == bit:
            self._mask, self._next_split = 2 * bit - 1, 0
