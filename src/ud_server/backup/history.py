"""The history in a backup: the answers that a peer which holds none of it would be sent.

So taking one needs no room on the disk, and copies nothing that has been erased.
"""

import logging
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Final
from zipfile import BadZipFile, ZipFile

from anyio import from_thread

from ud_proto.history.copying import BadMessage, Heads, unpack
from ud_proto.store.store import Store
from ud_server.history.worker import Worker
from ud_server.history.writing import WritableArchive
from ud_server.storage.folder import DiskFolder
from ud_server.storage.history_file import history_path, take_in
from ud_server.storage.history_keeper import HistoryKeeper

logger = logging.getLogger(__name__)

HISTORY_MEMBER: Final = "history"

_LENGTH_BYTES: Final = 4
_WHOLE: Final = bytes(_LENGTH_BYTES)  # follows the last answer, if none is missing


def history_pieces(keeper: HistoryKeeper) -> Iterator[bytes]:
    """For a worker thread. A history file that fails does not cost the rest of the backup."""
    sent: Heads = {}
    more = is_whole = True
    try:
        from_thread.run(keeper.catch_up)
    except OSError:
        is_whole = False
    with suppress(OSError):
        while more:
            answer = from_thread.run(keeper.ask, WritableArchive.answer, sent)
            if answer.packed:
                yield len(answer.packed).to_bytes(_LENGTH_BYTES) + answer.packed
            more = answer.more
    if is_whole and not more:
        yield _WHOLE
    else:
        logger.error("this backup lacks some of the history, since its file is failing")


def check_history(archive: ZipFile, path: Path) -> None:
    """Raises ``BadZipFile`` or ``KeyError``."""
    last = None
    try:
        for last in _answers(archive):
            if last:
                unpack(last)
    except BadMessage as error:
        raise BadZipFile(f"in its history, {error}") from None
    if last != b"":
        logger.warning("%s lacks some of the history, since the node's file was failing", path)


def restore_history(archive: ZipFile, store: Store, folder: DiskFolder) -> None:
    take_in(folder, store, ())
    if HISTORY_MEMBER in archive.namelist():
        with closing(Worker(history_path(folder))) as worker:
            for packed in filter(None, _answers(archive)):
                worker.run(WritableArchive.take_answer, packed)


def _answers(archive: ZipFile) -> Iterator[bytes]:
    with archive.open(HISTORY_MEMBER) as member:
        while length := member.read(_LENGTH_BYTES):
            yield member.read(int.from_bytes(length))
