"""The reader of format version 1, which release 0.1.0 wrote.

``records`` and ``files`` describe those bytes, share no layout with today's, and never change.
``conversion`` is the one module that follows today's types.
"""

from ud_proto.wal.version_1.conversion import load_snapshot, read_frames
from ud_proto.wal.version_1.files import is_version_1

__all__ = ["is_version_1", "load_snapshot", "read_frames"]
