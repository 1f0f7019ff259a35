"""Log and snapshot files as bytes in, state out."""

from ud_proto.wal.damage import Damaged, NewerFormat
from ud_proto.wal.framing import FORMAT_VERSION
from ud_proto.wal.log import Replayed, log_header, read_frames, replay_log
from ud_proto.wal.snapshot import load_snapshot, snapshot_pieces
from ud_proto.wal.version_1 import is_version_1

__all__ = [
    "FORMAT_VERSION",
    "Damaged",
    "NewerFormat",
    "Replayed",
    "is_version_1",
    "load_snapshot",
    "log_header",
    "read_frames",
    "replay_log",
    "snapshot_pieces",
]
