"""Fills an empty folder, and brings a node up from one that may have crashed."""

import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from time import monotonic
from typing import NamedTuple

from ud_proto.api.payloads.storage import BootReport
from ud_proto.directory.built_ins import install_at_boot
from ud_proto.directory.node import Node
from ud_proto.directory.torn_log import report_cut_tail
from ud_proto.gip.keys import KeyPair
from ud_proto.syntax import format_timestamp
from ud_proto.wal import log_header
from ud_server.runtime.clock import now
from ud_server.storage.credentials import read_machine_keys, write_admin_token, write_machine_keys
from ud_server.storage.folder import Folder, write_atomically
from ud_server.storage.generations import (
    Extent,
    delete_replaced,
    delete_unfinished,
    load_whole,
    log_name,
    newest_extent,
    snapshot_name,
)
from ud_server.storage.mark_file import MARK_FILE, save_mark
from ud_server.storage.migration import migrate

logger = logging.getLogger(__name__)


class Booted(NamedTuple):
    node: Node
    keys: list[KeyPair]
    extent: Extent
    report: BootReport


def initialise(
    folder: Folder,
    node_id: str,
    keys: Sequence[KeyPair],
    snapshot: Iterable[bytes],
    frames: bytes = b"",
    frame_count: int = 0,
) -> None:
    """Write generation 1. The snapshot goes last, so a folder that has one is complete.

    ``frame_count`` is the store's, with ``frames`` applied.
    """
    write_machine_keys(folder, node_id, keys)
    write_admin_token(folder)
    write_atomically(folder, log_name(1), [log_header(1), frames])
    save_mark(folder, node_id, frame_count)
    write_atomically(folder, snapshot_name(1), snapshot)


def boot(folder: Folder) -> Booted:
    """Migrates a folder of an earlier format. Raises ``StartupError``, having lost nothing."""
    started_s = monotonic()
    extent, (store, frames, sound_bytes, torn_bytes, outdated), has_mark = load_whole(folder)
    last_log = log_name(extent.last)
    keys = read_machine_keys(folder, store.state.node_id)
    # A killed process can leave changes that are visible but not yet durable.
    with closing(folder.open(last_log)) as newest_log:
        if folder.sizes()[last_log] > sound_bytes:  # a torn write, or spare space
            newest_log.truncate(sound_bytes)
        newest_log.sync()
    folder.sync()
    delete_unfinished(folder)
    delete_replaced(folder, extent.snapshot)
    if outdated:
        migrate(folder, store)
        extent = newest_extent(folder)
        sound_bytes = folder.sizes()[log_name(extent.last)]
    else:
        if not has_mark:
            logger.warning(
                "%s in %s is missing or damaged, so this start cannot tell whether the log has "
                "lost its end",
                MARK_FILE,
                folder,
            )
        save_mark(folder, store.state.node_id, store.frame_count)
    report = BootReport(
        at=format_timestamp(now().wall_us),
        snapshot=extent.snapshot,
        frames_replayed=frames,
        torn_bytes=torn_bytes,
        objects=len(store.entries),
        duration_ms=round((monotonic() - started_s) * 1000),
    )
    node = Node(store, now(), os.urandom)
    if torn_bytes:
        logger.warning("%s", report_cut_tail(node, now(), last_log, torn_bytes))
    install_at_boot(node, now())
    return Booted(node, keys, extent._replace(last_bytes=sound_bytes), report)
