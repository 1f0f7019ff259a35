"""The history file of a node that is not running."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from ud_proto.history.carrying_over import carried_over
from ud_proto.history.recording import Omissions, record
from ud_proto.store.effects import Frame
from ud_proto.store.store import Store
from ud_proto.wal import Damaged, read_frames
from ud_server.history.database import HISTORY_FILE
from ud_server.history.worker import Worker
from ud_server.history.writing import WritableArchive
from ud_server.runtime.clock import now
from ud_server.storage.app_storage import AppFolder
from ud_server.storage.folder import DiskFolder, Folder


def history_path(folder: Folder) -> Path | None:
    """A folder in memory keeps its history in memory too."""
    if isinstance(folder, AppFolder):
        return folder.history
    return folder.path / HISTORY_FILE if isinstance(folder, DiskFolder) else None


def take_in(folder: Folder, store: Store, logs: Iterable[tuple[bytes, int]]) -> None:
    """Give the history all that it needs of logs that ``store`` is about to replace.

    Each log comes with its generation. If the store still has an audit log, it is from an earlier
    release, and that and its journal are carried over. Raises ``OSError``.
    """
    if (path := history_path(folder)) is not None:
        with closing(Worker(path)) as worker:
            recording = record(_sound_frames(logs), Omissions.of(store))
            recording.shredded += store.latched
            worker.run(WritableArchive.take_recording, recording)
            if store.audit.is_kept:
                worker.run(WritableArchive.take_stream, *carried_over(store, now().wall_us))
    store.audit.stop()


def _sound_frames(logs: Iterable[tuple[bytes, int]]) -> Iterator[Frame]:
    with suppress(Damaged):  # a salvage gives up the rest
        for data, generation in logs:
            yield from (frame for _, frame in read_frames(data, generation))
