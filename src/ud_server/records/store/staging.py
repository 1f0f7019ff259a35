"""The batches of a session: storing them, and reading them back as one sorted stream."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from sqlalchemy import bindparam, delete, select, tuple_

from ud_proto.records.packing import BLOCK_BITS, Packed, StagedRow, latest_rows
from ud_server.records.store.database import Database, Sql, SqlTransaction
from ud_server.records.store.tables import blocks, staged, uploads

PAGE_ROWS = 10_000
_CHUNKS_AT_ONCE = 128
_MAX_PARTS = 4
_RECENT_BLOCKS = 100_000

_AFTER = tuple_(bindparam("id", type_=staged.c.first_id.type), bindparam("key"))
_CHUNKS = (
    select(staged.c.first_id, staged.c.key, staged.c.rows)
    .where(staged.c.session == bindparam("session"), staged.c.type == bindparam("type"))
    .where(tuple_(staged.c.first_id, staged.c.key) > _AFTER)
    .order_by(staged.c.first_id, staged.c.key)
    .limit(_CHUNKS_AT_ONCE)
)
_DELETE_BLOCK = delete(blocks).where(blocks.c.key == bindparam("block"))


def next_uploads(database: Database) -> range:
    """Numbers for the parts of one batch, above those of every batch before in any session."""
    with database.write() as transaction:
        number = transaction.next_key(uploads)
        transaction.run(delete(uploads).where(uploads.c.key == number))
    return range(number * _MAX_PARTS, (number + 1) * _MAX_PARTS)


def add(transaction: SqlTransaction, collection: int, session: int, packed: Packed) -> None:
    transaction.load(blocks, ("key", "text"), packed.blocks, collection=collection, session=session)
    add_chunks(transaction, session, packed.chunks)


def add_chunks(
    transaction: SqlTransaction, session: int, chunks: Iterable[tuple[str, str, bytes]]
) -> None:
    transaction.load(staged, ("type", "first_id", "rows"), list(chunks), session=session)


def pages(sql: Sql, session: int, type_: str) -> Iterator[list[StagedRow]]:
    """The last row that was sent for each id, in order of id."""
    return latest_rows(_chunk_groups(sql, session, type_), PAGE_ROWS)


def _chunk_groups(sql: Sql, session: int, type_: str) -> Iterator[tuple[list[bytes], str]]:
    id_, key = "", 0
    while chunks := sql.rows(_CHUNKS, session=session, type=type_, id=id_, key=key):
        id_, key, _ = chunks[-1]
        yield [chunk.rows for chunk in chunks], id_


class UsedBlocks:
    """The blocks that a commit's new entries are in, as a set of bits for each upload."""

    def __init__(self) -> None:
        self._bits: defaultdict[int, int] = defaultdict(int)
        self._recent: set[int] = set()  # with scattered ids, every page names the same blocks

    def add(self, keys: Iterable[int]) -> None:
        self._recent.update(keys)
        if len(self._recent) > _RECENT_BLOCKS:
            self._fold()

    def _fold(self) -> None:
        while self._recent:
            key = self._recent.pop()
            upload, number = divmod(key, 1 << BLOCK_BITS)
            self._bits[upload] |= 1 << number

    def drop_others(self, transaction: SqlTransaction, collection: int, session: int) -> None:
        """Free the session's blocks that held only repeats of what the collection has."""
        query = select(blocks.c.key).where(
            blocks.c.collection == collection,
            blocks.c.session == session,
            blocks.c.key > bindparam("after"),
        )
        after = 0
        while page := transaction.rows(query.order_by(blocks.c.key).limit(PAGE_ROWS), after=after):
            unused = [{"block": key} for (key,) in page if not self._holds(key)]
            transaction.run_many(_DELETE_BLOCK, unused)
            after = page[-1].key

    def _holds(self, key: int) -> bool:
        upload, number = divmod(key, 1 << BLOCK_BITS)
        return key in self._recent or bool(self._bits[upload] >> number & 1)
