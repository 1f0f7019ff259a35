"""A snapshot made from the files, by the code that boots.

For a folder on disk that happens in a child process, since a thread would hold the GIL. The
child only reads files and writes to a pipe, so one that outlives a killed daemon harms nothing.
"""

import gc
import json
import os
import subprocess
import sys
from collections.abc import Generator
from pathlib import Path

from ud_proto.wal import snapshot_pieces
from ud_server.errors import StartupError
from ud_server.storage.folder import DiskFolder, Folder
from ud_server.storage.generations import Extent, load

_PIECE_BYTES = 1024 * 1024
_CHILD_NICENESS = 5


def rebuilt_snapshot(folder: Folder, extent: Extent) -> Generator[bytes, None, None]:
    """The snapshot that follows ``extent``. It blocks, and raises StartupError or OSError.

    The files are no longer needed once the first piece has come.
    """
    if isinstance(folder, DiskFolder):
        return _in_child(folder, extent)
    return _in_process(folder, extent)


def _in_process(folder: Folder, extent: Extent) -> Generator[bytes, None, None]:
    yield from snapshot_pieces(load(folder, extent).store, extent.last + 1)


def _in_child(folder: DiskFolder, extent: Extent) -> Generator[bytes, None, None]:
    command = [sys.executable, "-P", "-m", __name__, str(folder.path), json.dumps(extent)]
    # In a process group of its own, a Ctrl-C that stops the daemon lets the rebuild finish. In a
    # session of its own Linux would give it a full share of the CPU, whatever its niceness.
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0
    ) as child:
        assert child.stdout is not None and child.stderr is not None
        while piece := child.stdout.read(_PIECE_BYTES):
            yield piece
        complaint = child.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
    if child.returncode:
        raise StartupError(complaint or f"the rebuild ended with status {child.returncode}")


def _child_main(path: str, extent: str) -> None:
    gc.disable()
    os.nice(_CHILD_NICENESS)
    try:
        sys.stdout.buffer.writelines(
            _in_process(DiskFolder(Path(path)), Extent(*json.loads(extent)))
        )
    except StartupError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _child_main(*sys.argv[1:])
