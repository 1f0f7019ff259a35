"""Content-defined trees: the same entries give the same root, however they arrived.

Keys are ordered as Python orders strings, which is the order of their UTF-8 bytes.
"""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple, Protocol

import orjson
from attrs import frozen

from ud_proto.records.canonical import sha256_hex

# [id, hash, size] for a record, [hash, size] for a file.
TreeEntry = Sequence[Any]
# A key with its new entry, or with None to remove it.
TreeEdit = tuple[str, TreeEntry | None]

_key = itemgetter(0)


@frozen
class TreeShape:
    """Where nodes close. The protocol fixes these; tests shrink them to grow tall trees."""

    leaf_bits: int = 10
    step_bits: int = 6
    max_entries: int = 8192
    max_children: int = 1024


PROTOCOL_SHAPE = TreeShape()


@frozen
class Summary:
    root: str | None = None
    count: int = 0
    bytes: int = 0


EMPTY = Summary()


class Nodes(Protocol):
    """Where the nodes of one tree are kept."""

    def load(self, hash_: str) -> bytes: ...

    def save(self, hash_: str, level: int, text: bytes) -> None: ...

    def retire(self, hash_: str, level: int) -> None:
        """The new tree does not use this node, unless it is saved again afterwards."""


class InteriorNodes:
    """Keeps the interior nodes in memory and forgets the leaves, which is enough to build."""

    def __init__(self) -> None:
        self.interior: dict[str, bytes] = {}

    def load(self, hash_: str) -> bytes:
        return self.interior[hash_]

    def save(self, hash_: str, level: int, text: bytes) -> None:
        if level:
            self.interior[hash_] = text

    def retire(self, hash_: str, level: int) -> None:
        self.interior.pop(hash_, None)


class Span(NamedTuple):
    """A node and the keys that it covers: above ``after``, up to ``last``; None is unbounded."""

    hash: str
    after: str
    last: str | None
    interior: bytes | None  # the node's text, unless it is a leaf


def trailing_zeros(key: str) -> int:
    prefix = int.from_bytes(hashlib.sha256(key.encode()).digest()[:8]) or 1 << 64
    return (prefix & -prefix).bit_length() - 1


def leaf_text(entries: Sequence[TreeEntry]) -> bytes:
    # Strings and safe integers under keys already in order: orjson's output is canonical.
    return orjson.dumps({"e": entries, "t": "leaf"})


def build(
    entries: Iterable[TreeEntry], nodes: Nodes | None = None, shape: TreeShape = PROTOCOL_SHAPE
) -> Summary:
    """The tree of sorted entries, holding one leaf in memory at a time."""
    builder = _Builder(nodes or InteriorNodes(), shape)
    remaining = iter(entries)
    while run := list(islice(remaining, shape.max_entries)):
        builder.add_entries(run, map(_key, run))
    return builder.finish()


def update(
    tree: Summary, changes: Sequence[TreeEdit], nodes: Nodes, shape: TreeShape = PROTOCOL_SHAPE
) -> Summary:
    """Apply changes, sorted and with distinct keys, touching only the nodes around them."""
    if not changes:
        return tree
    if tree.root is None:
        return build((entry for _, entry in changes if entry), nodes, shape)
    builder = _Builder(nodes, shape)
    _rewrite(tree.root, changes, nodes, builder)
    return builder.finish()


def spans(
    root: str | None,
    interior: Callable[[str], bytes | None],
    after: str = "",
    last: str | None = None,
) -> Iterator[Span]:
    """Every node, parents first. ``interior`` gives a node's text, or None for a leaf."""
    if root is None:
        return
    text = interior(root)
    yield Span(root, after, last, text)
    if text is not None:
        node = orjson.loads(text)
        for child_last, child, _, _ in node["e"]:
            if node["l"] == 1:
                yield Span(child, after, child_last, None)
            else:
                yield from spans(child, interior, after, child_last)
            after = child_last


def _rewrite(hash_: str, changes: Sequence[TreeEdit], nodes: Nodes, builder: "_Builder") -> None:
    node = orjson.loads(nodes.load(hash_))
    level, items = node.get("l", 0), node["e"]
    nodes.retire(hash_, level)
    if level == 0:
        # Of the old keys, only the last can be a boundary.
        candidates = sorted([items[-1][0], *map(_key, changes)])
        builder.add_entries(_merged(items, changes), candidates)
        return
    start = 0
    for child in items:
        end = len(changes) if child is items[-1] else bisect_right(changes, child[0], key=_key)
        if start == end and builder.is_between_nodes(level - 1):
            builder.add_child(level, child)
        else:
            _rewrite(child[1], changes[start:end], nodes, builder)
        start = end


def _merged(entries: list[TreeEntry], changes: Sequence[TreeEdit]) -> list[TreeEntry]:
    merged: list[TreeEntry] = []
    start = 0
    within = bisect_right(changes, entries[-1][0], key=_key)
    for key, entry in changes[:within]:
        position = bisect_left(entries, key, start, key=_key)
        merged += entries[start:position]
        if entry:
            merged.append(entry)
        start = position + (entries[position][0] == key)
    return merged + entries[start:] + [entry for _, entry in changes[within:] if entry]


class _Builder:
    """Groups entries into leaves, and each level's nodes into the next, from left to right."""

    def __init__(self, nodes: Nodes, shape: TreeShape) -> None:
        self._nodes = nodes
        self._shape = shape
        self._open: list[list[TreeEntry]] = [[]]

    def is_between_nodes(self, level: int) -> bool:
        """Whether a finished node of this level would be grouped now just as it was before."""
        return not any(self._open[: level + 1])

    def add_entries(self, entries: list[TreeEntry], possible_boundaries: Iterable[str]) -> None:
        start = 0
        low_bits = (1 << min(self._shape.leaf_bits, 8)) - 1
        for key in possible_boundaries:
            # One byte rules out nearly every key.
            if hashlib.sha256(key.encode()).digest()[7] & low_bits:
                continue
            if trailing_zeros(key) >= self._shape.leaf_bits:
                end = bisect_right(entries, key, key=_key)
                if end > start and entries[end - 1][0] == key:
                    self._fill_leaves(entries[start:end])
                    self._close(0)
                    start = end
        self._fill_leaves(entries[start:])

    def add_child(self, level: int, child: TreeEntry) -> None:
        self._open += [[] for _ in range(level + 1 - len(self._open))]
        self._open[level].append(child)
        bits = self._shape.leaf_bits + self._shape.step_bits * level
        if len(self._open[level]) == self._shape.max_children or trailing_zeros(child[0]) >= bits:
            self._close(level)

    def finish(self) -> Summary:
        level = 0
        while any(self._open):
            if level and len(self._open[level]) == 1 and not any(self._open[level + 1 :]):
                return self._root(self._open[level][0], level - 1)
            self._close(level)
            level += 1
        return EMPTY

    def _root(self, top: TreeEntry, level: int) -> Summary:
        """The first level with one node is the root, so nodes above it with one child go."""
        _, hash_, count, size = top
        while level and len(children := orjson.loads(self._nodes.load(hash_))["e"]) == 1:
            self._nodes.retire(hash_, level)
            hash_, level = children[0][1], level - 1
        return Summary(hash_, count, size)

    def _fill_leaves(self, entries: list[TreeEntry]) -> None:
        while entries:
            room = self._shape.max_entries - len(self._open[0])
            self._open[0] += entries[:room]
            if len(entries) >= room:
                self._close(0)
            entries = entries[room:]

    def _close(self, level: int) -> None:
        items, self._open[level] = self._open[level], []
        if not items:
            return
        if level:
            text = orjson.dumps({"e": items, "l": level, "t": "node"})
            count = sum(child[2] for child in items)
        else:
            text, count = leaf_text(items), len(items)
        hash_ = sha256_hex(text)
        self._nodes.save(hash_, level, text)
        self.add_child(level + 1, [items[-1][0], hash_, count, sum(map(itemgetter(-1), items))])
