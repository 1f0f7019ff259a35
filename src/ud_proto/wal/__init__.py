"""Log and snapshot files as bytes in, state out."""

from ud_proto.wal.framing import FORMAT_VERSION, Damaged
from ud_proto.wal.log import Replayed, log_header, read_frames, replay_log
from ud_proto.wal.snapshot import load_snapshot, snapshot_pieces

__all__ = [
    "FORMAT_VERSION",
    "Damaged",
    "Replayed",
    "load_snapshot",
    "log_header",
    "read_frames",
    "replay_log",
    "snapshot_pieces",
]
