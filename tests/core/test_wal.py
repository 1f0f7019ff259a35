import pytest
from msgspec import msgpack

from tests.core.harness import Directory
from ud_proto.steps import finish
from ud_proto.store.entry_block import EntryBlock, block_of
from ud_proto.store.packed import NOTHING_PACKED
from ud_proto.wal import Damaged, load_snapshot, log_header, replay_log, snapshot_pieces
from ud_proto.wal.framing import block


@pytest.fixture(scope="module")
def files():
    """A snapshot, a log of small frames, and the offset after each frame."""
    d = Directory(bare=True)
    log, ends = log_header(1), [len(log_header(1))]
    d.node.take_log()
    snapshot = b"".join(snapshot_pieces(d.node.store, 1))
    for n in range(3):
        with d.node.bookkeeping(d.now) as tx:
            tx.journal("note", f"entry {n}")
        log += d.node.take_log()
        ends.append(len(log))
    return snapshot, log, ends


def replay(snapshot, log, newest=True):
    return replay_log(load_snapshot(snapshot, 1), log, 1, newest=newest)


@pytest.mark.parametrize("padding", [b"", bytes(200)], ids=["cut", "zeros"])
def test_a_tear_at_any_byte_keeps_the_whole_frames(files, padding):
    snapshot, log, ends = files
    for cut in range(len(log)):
        frames, sound_bytes = replay(snapshot, log[:cut] + padding)
        assert frames >= sum(end <= cut for end in ends[1:])
        assert sound_bytes == (ends[frames] if sound_bytes else 0)
        # Zeros can complete a frame, since its end mark is not checksummed. Nothing else can.
        assert sound_bytes <= cut + (8 if padding else 0)


def test_a_flipped_bit_never_loses_a_frame_silently(files):
    snapshot, log, ends = files
    end_marks = {end - back for end in ends[1:] for back in (1, 2, 3, 4)}
    for offset in range(len(log)):
        flipped = log[:offset] + bytes([log[offset] ^ 4]) + log[offset + 1 :]
        if offset in end_marks:
            assert replay(snapshot, flipped).frames == 3
        else:
            with pytest.raises(Damaged) as damage:
                replay(snapshot, flipped)
            assert damage.value.offset == max([0, *(end for end in ends if end <= offset)])


def test_only_the_newest_log_may_be_torn(files):
    snapshot, log, _ = files
    with pytest.raises(Damaged, match="ends inside a block"):
        replay(snapshot, log[:-1], newest=False)


def test_a_file_must_be_of_its_kind_and_generation(files):
    snapshot, log, _ = files
    with pytest.raises(Damaged, match="generation 1"):
        load_snapshot(snapshot, 2)
    with pytest.raises(Damaged, match="another kind"):
        load_snapshot(log, 1)
    with pytest.raises(Damaged, match="not in this format"):
        replay(snapshot, log + block(b"\xc0"))


def test_a_snapshot_with_a_block_repeated_is_damaged():
    pieces = list(snapshot_pieces(Directory(bare=True).store, 1))
    with pytest.raises(Damaged, match="repeats an object"):
        load_snapshot(b"".join([*pieces, pieces[-1]]), 1)


def check_refused(store, entries):
    """The block has a correct checksum, and takes the place of the store's only one."""
    *start, _ = snapshot_pieces(store, 1)
    with pytest.raises(Damaged, match="what no node would write"):
        load_snapshot(b"".join([*start, block(msgpack.encode(entries))]), 1)


@pytest.mark.parametrize("column", EntryBlock.__struct_fields__[2:-1])
def test_a_snapshot_with_a_short_column_is_damaged(column):
    store = Directory(bare=True).store
    entries = block_of(store.entries.values())
    getattr(entries, column).pop()
    check_refused(store, entries)


@pytest.mark.parametrize("column", ["kind_places", "parent_places"])
def test_a_snapshot_that_points_past_a_list_is_damaged(column):
    store = Directory(bare=True).store
    entries = block_of(store.entries.values())
    getattr(entries, column)[-1] = len(entries.ids)
    check_refused(store, entries)


@pytest.mark.parametrize("packed", [NOTHING_PACKED, b"\xc1"], ids=["no placement", "no msgpack"])
def test_a_snapshot_whose_rivals_for_a_name_cannot_be_ranked_is_damaged(packed):
    d = Directory(bare=True)
    first, second = (d.create(name, "organizationalUnit") for name in ("/A", "/B"))
    entries = block_of(d.store.entries.values())
    entries.names[entries.ids.index(second)] = "A"
    entries.packed[entries.ids.index(first)] = packed
    check_refused(d.store, entries)


def test_a_snapshot_cut_between_blocks_is_damaged():
    pieces = list(snapshot_pieces(Directory().store, 1))
    for count in range(len(pieces)):
        with pytest.raises(Damaged):
            load_snapshot(b"".join(pieces[:count]), 1)


@pytest.mark.parametrize("finishing", [True, False], ids=["in slices", "when read"])
def test_writes_may_come_before_a_load_has_finished_its_indexes(finishing):
    d = Directory()
    for unit in "ABCD":
        d.create(f"/{unit}", "organizationalUnit")
        for name in "xyz":
            d.create(f"/{unit}/{name}", description="old")
    loaded = load_snapshot(b"".join(snapshot_pieces(d.store, 1)), 1)
    d.node.take_log()
    d.put("/A/x", "description", "new")
    d.create("/A/w")
    d.move("/B/x", "moved", "/C")
    d.delete("/D")
    d.shred("/C/y")
    replay_log(loaded, log_header(1) + d.node.take_log(), 1, newest=True)
    if finishing:
        finish(loaded.finish_indexes())

    def indexes(store):
        rows = [(usn, entry.id) for usn, entry in store.changes.rows(0, store.state.usn)]
        return rows, {
            guid: {child.id for child in store.tree.stored_children(guid)} for guid in store.entries
        }

    assert indexes(loaded) == indexes(d.store)
