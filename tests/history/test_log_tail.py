"""A long backlog reaches the history in pieces."""

import pytest

from ud_proto.wal import Damaged, log_header
from ud_proto.wal.framing import block, read_blocks
from ud_server.storage import log_tail
from ud_server.storage.folder import write_atomically
from ud_server.storage.generations import Extent, log_name
from ud_server.storage.memory import MemoryFolder

PAYLOADS = [bytes([size]) * size for size in (1, 30, 7, 200, 0, 12, 64, 3)]


def pieces(*logs):
    """The last log's last block is not durable."""
    folder = MemoryFolder()
    for generation, log in enumerate(logs, 1):
        write_atomically(folder, log_name(generation), [log])
    extent = Extent(1, len(logs), len(logs[-1]) - len(block(PAYLOADS[-1])))
    tail = log_tail.LogTail(folder, 1)
    while tail.is_behind(extent):
        with tail.next_piece(extent) as (data, generation):
            yield [bytes(payload) for _, payload in read_blocks(data, data[:8], generation)]


def log(generation):
    return log_header(generation) + b"".join(map(block, PAYLOADS))


def test_every_durable_frame_comes_once_wherever_the_pieces_end(monkeypatch):
    for size in range(40, len(log(1)) + 2):
        monkeypatch.setattr(log_tail, "_PIECE_BYTES", size)
        found = [*pieces(log(1), log(2))]
        assert [payload for piece in found for payload in piece] == (PAYLOADS * 2)[:-1]
        assert all(sum(len(block(payload)) for payload in piece[:-1]) < size for piece in found)


def test_a_damaged_length_is_not_stepped_over(monkeypatch):
    monkeypatch.setattr(log_tail, "_PIECE_BYTES", 60)
    damaged = log(1).replace((200).to_bytes(4), (20).to_bytes(4))
    with pytest.raises(Damaged):
        [*pieces(damaged, log(2))]
