"""The file ``durable``, by which a boot tells a log that has lost its end from a torn write.

It is overwritten after each fsync of the log and before any answer, but is itself synced only when
the node starts or stops. So it is exact unless the power was cut, and then it is only behind.
"""

import logging
from contextlib import suppress
from typing import Final

from ud_proto.wal import Damaged
from ud_proto.wal.durable_mark import DurableMark, decode_mark, encode_mark
from ud_server.storage.folder import File, Folder

logger = logging.getLogger(__name__)

MARK_FILE: Final = "durable"


def read_mark(folder: Folder, node_id: str) -> int | None:
    """How many frames this node had made durable, or None if the folder does not say."""
    try:
        mark = decode_mark(folder.read(MARK_FILE))
    except (OSError, Damaged):
        return None
    return mark.frame_count if mark.node_id == node_id else None


def save_mark(folder: Folder, node_id: str, frame_count: int) -> None:
    """Make the count durable, if the disk allows."""
    mark = MarkFile(folder, node_id)
    mark.note(frame_count)
    mark.close()
    with suppress(OSError):
        folder.sync()


class MarkFile:
    """Nothing here raises: a mark that is behind is still true, and must not fail a write."""

    def __init__(self, folder: Folder, node_id: str) -> None:
        self._folder = folder
        self._node_id = node_id
        self._file: File | None = None
        self._failing = False
        with suppress(OSError):  # now, so that a write needs no new descriptor
            self._open()

    def note(self, frame_count: int) -> None:
        """Call only once this many frames are durable."""
        try:
            self._open().overwrite(encode_mark(DurableMark(self._node_id, frame_count)))
        except OSError as error:
            if not self._failing:
                logger.warning("cannot write %s in %s: %s", MARK_FILE, self._folder, error.strerror)
            self._failing = True
        else:
            self._failing = False

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):
                self._file.sync()
            self._file.close()
            self._file = None

    def _open(self) -> File:
        self._file = self._file or self._folder.open(MARK_FILE, appending=False)
        return self._file
