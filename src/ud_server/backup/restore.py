"""Turns a backup into a data folder."""

import os
from pathlib import Path

from ud_proto.directory.node import Node
from ud_proto.replication.rollback import declare_restored
from ud_proto.wal import snapshot_pieces
from ud_server.backup.history import restore_history
from ud_server.backup.reading import Backup
from ud_server.runtime.clock import now
from ud_server.storage.boot import initialise
from ud_server.storage.folder import DiskFolder, sync_path


def restore(backup: Backup, folder: DiskFolder) -> None:
    """The folder must be empty. It cannot boot until everything in it is durable."""
    written = {Path(backup.archive.extract(name, folder.path)) for name in backup.record_files}
    folders = {
        parent for path in written for parent in path.parents if folder.path in parent.parents
    }
    for path in written | folders:
        sync_path(path)
    restore_history(backup.archive, backup.store, folder)
    snapshot = list(snapshot_pieces(backup.store, 1))
    node = Node(backup.store, now(), os.urandom)
    declare_restored(node, now())
    node_id, frame_count = backup.store.state.node_id, backup.store.frame_count
    initialise(folder, node_id, backup.keys, snapshot, node.take_log(), frame_count)
