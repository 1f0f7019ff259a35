"""A whole store as bytes: one block for the node, then blocks of entries."""

from collections.abc import Iterator
from itertools import islice
from typing import Final

from msgspec import Struct, msgpack

from ud_proto.store.audit import Audit
from ud_proto.store.effects import JournalEntry
from ud_proto.store.entry_block import EntryBlock, block_of, load_entries
from ud_proto.store.state import NodeState
from ud_proto.store.store import Store
from ud_proto.wal import version_1
from ud_proto.wal.damage import MISFITS, Damaged, decode
from ud_proto.wal.framing import block, file_header, read_blocks

_MAGIC: Final = b"UD-SNAP\0"
_ENTRIES_PER_BLOCK: Final = 1000


class _Head(Struct, array_like=True):
    state: NodeState
    journal: list[JournalEntry]
    alarms: list[JournalEntry]
    entry_count: int  # shows a file that was cut between two blocks
    audit_dropped: int
    audit: list[bytes]
    frame_count: int
    frame_checksum: int


_head_decoder = msgpack.Decoder(_Head)
_entries_decoder = msgpack.Decoder(EntryBlock)


def snapshot_pieces(store: Store, generation: int) -> Iterator[bytes]:
    """The file, piece by piece. The store must not change until the last one is taken."""
    yield file_header(_MAGIC, generation)
    audit = store.audit.dropped, list(store.audit.records)
    journals = list(store.journal), list(store.alarms)
    log_end = store.frame_count, store.frame_checksum
    yield block(msgpack.encode(_Head(store.state, *journals, len(store.entries), *audit, *log_end)))
    entries = iter(store.entries.values())
    while some := list(islice(entries, _ENTRIES_PER_BLOCK)):
        yield block(msgpack.encode(block_of(some)))


def load_snapshot(data: bytes, generation: int) -> Store:
    """Raises Damaged."""
    if version_1.is_version_1(data):
        return version_1.load_snapshot(data, generation)
    blocks = read_blocks(data, _MAGIC, generation)
    if (first := next(blocks, None)) is None:
        raise Damaged(len(data), "the snapshot ends after its header")
    offset = first[0]
    try:
        head = decode(_head_decoder, *first)
        store = Store(head.state)
        store.frame_count, store.frame_checksum = head.frame_count, head.frame_checksum
        store.audit = Audit(head.audit_dropped, head.audit)
        for item in head.journal:
            store.journal.append(item)
        for item in head.alarms:
            store.alarms.append(item)
        foreseen: dict[str, str] = {}
        for offset, payload in blocks:
            some = decode(_entries_decoder, offset, payload)
            expected = len(store.entries) + len(some.ids)
            load_entries(some, store.entries, foreseen)
            if len(store.entries) != expected:
                raise Damaged(offset, "the snapshot repeats an object")
        store.index_loaded()
    except MISFITS as error:
        raise Damaged(offset, "a block holds what no node would write") from error
    if len(store.entries) != head.entry_count:
        problem = f"the snapshot holds {len(store.entries)} of its {head.entry_count} objects"
        raise Damaged(len(data), problem)
    return store
