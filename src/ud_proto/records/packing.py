"""A checked batch, packed so that storing it takes a few rows and not one for each line.

Texts go into blocks, where they stay for good. The rest of each line goes into sorted chunks,
which a commit merges.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple

import msgspec

from ud_proto.records.batches import Checked

# Id, block, offset in the block, flagged private (0 or 1), hash, size, referenced files.
# A plain tuple, since a push makes millions and the database takes them as they are.
# A delete has no hash. Uploads number their blocks upwards, so of two rows the later sorts last.
StagedRow = tuple[str, int, int, int, str | None, int, str]

# A batch has fewer lines, and so fewer blocks, than this many bits can count.
BLOCK_BITS = 14
# Reading a record loads its block. Two of these fit one of SQLite's pages.
_BLOCK_BYTES = 8000
# A commit holds one chunk of every batch at a time.
_CHUNKS_PER_BATCH = 64

_decode_rows = msgspec.msgpack.Decoder(list[StagedRow]).decode
_id = itemgetter(0)


class Packed(NamedTuple):
    lines: int
    blocks: list[tuple[int, bytes]]  # key and text
    chunks: list[tuple[str, str, bytes]]  # type, first id and rows


def pack_records(records: list[Checked], upload: int) -> Packed:
    rows: defaultdict[str, dict[str, StagedRow]] = defaultdict(dict)
    texts: list[bytes] = []
    blocks, used, key = [], 0, upload << BLOCK_BITS
    for type_, id_, flagged, hash_, files, text in records:
        size = len(text)
        if used and used + size > _BLOCK_BYTES:
            blocks.append((key, b"".join(texts)))
            texts, used, key = [], 0, key + 1
        rows[type_][id_] = id_, key, used, +flagged, hash_, size, files
        texts.append(text)
        used += size
    blocks.append((key, b"".join(texts)))
    return Packed(len(records), blocks, _all_chunks(rows))


def pack_deletes(keys: list[tuple[str, str]], upload: int) -> Packed:
    rows: defaultdict[str, dict[str, StagedRow]] = defaultdict(dict)
    for type_, id_ in keys:
        rows[type_][id_] = deletion(id_, upload)
    return Packed(len(keys), [], _all_chunks(rows))


def deletion(id_: str, upload: int) -> StagedRow:
    return id_, upload << BLOCK_BITS, 0, 0, None, 0, ""


def chunks(type_: str, rows: list[StagedRow]) -> Iterator[tuple[str, str, bytes]]:
    """``rows`` are sorted."""
    size = len(rows) // _CHUNKS_PER_BATCH + 1
    for start in range(0, len(rows), size):
        yield type_, rows[start][0], msgspec.msgpack.encode(rows[start : start + size])


def latest_rows(
    groups: Iterable[tuple[list[bytes], str]], page_rows: int
) -> Iterator[list[StagedRow]]:
    """Pages of the last row that was sent for each id, in order of id.

    ``groups`` are one type's chunks in order of their first ids, each group with the last of those.
    """
    waiting: list[StagedRow] = []
    due = page_rows
    for group, reached in groups:
        for chunk in group:
            waiting += _decode_rows(chunk)
        if len(waiting) >= due:
            waiting.sort(key=_id)
            # No chunk still to come starts before this id.
            settled = bisect_left(waiting, reached, key=_id)
            if settled:
                yield _latest(waiting[:settled])
            del waiting[:settled]
            due = len(waiting) + page_rows
    if waiting:
        waiting.sort(key=_id)
        yield _latest(waiting)


def _latest(rows: list[StagedRow]) -> list[StagedRow]:
    if len(set(map(_id, rows))) == len(rows):
        return rows
    return list({row[0]: row for row in sorted(rows, key=itemgetter(0, 1))}.values())


def _all_chunks(rows: dict[str, dict[str, StagedRow]]) -> list[tuple[str, str, bytes]]:
    return [
        chunk
        for type_, by_id in rows.items()
        for chunk in chunks(type_, [by_id[id_] for id_ in sorted(by_id)])
    ]
