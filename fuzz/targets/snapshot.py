"""A snapshot: as a whole file, and as two blocks behind correct checksums."""

from collections.abc import Iterator

from fuzz.domain import GROUP, OU, USER, fresh_store, snapshot_of
from ud_proto.store.store import Store
from ud_proto.wal import Damaged, load_snapshot, snapshot_pieces
from ud_proto.wal.framing import block

_BETWEEN_BLOCKS = b"\xc1\xc1"  # never a marker in msgpack
_HEADER = next(snapshot_pieces(fresh_store(), 1))


def check(data: bytes) -> None:
    for file in (data, _HEADER + b"".join(map(block, data.split(_BETWEEN_BLOCKS)))):
        try:
            store = load_snapshot(file, 1)
        except Damaged:
            continue
        saved = snapshot_of(store)
        assert snapshot_of(load_snapshot(saved, 1)) == saved


def seeds() -> Iterator[bytes]:
    whole = fresh_store()
    small = Store(whole.state)
    guids = whole.ids["/"], whole.ids["member"], OU, USER, GROUP
    small.load([whole.entries[guid] for guid in guids])
    _, *blocks = snapshot_pieces(small, 1)
    yield from (snapshot_of(small), _BETWEEN_BLOCKS.join(map(_payload_of, blocks)))


def _payload_of(one_block: bytes) -> bytes:
    """What is between a block's header and its end mark."""
    return one_block[12:-4]
