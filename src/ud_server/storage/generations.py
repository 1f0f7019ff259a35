"""The generation files: ``snap-N`` is the state at the start of ``wal-N``."""

import errno
import re
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from ud_proto import wal
from ud_proto.store.store import Store
from ud_proto.wal.spare_space import torn_bytes_after
from ud_server.errors import StartupError
from ud_server.storage.folder import TEMPORARY_SUFFIX, Folder, staged, write_atomically
from ud_server.storage.history_file import take_in
from ud_server.storage.mark_file import read_mark, save_mark

_FILE_NAME = re.compile(r"(snap|wal)-([1-9][0-9]*)")
_START_AFRESH = (
    "Fill a new folder: from a peer with `ud invite` and `udd join`, "
    "or from a backup with `udd restore`"
)


class GenerationFile(NamedTuple):
    generation: int
    kind: str
    name: str


class Extent(NamedTuple):
    """A moment of the directory: a snapshot, and the logs from there to ``last``.

    ``last_bytes`` is how much of that log counts. None means all of it but a torn tail.
    """

    snapshot: int
    last: int
    last_bytes: int | None = None


class Loaded(NamedTuple):
    store: Store
    frames: int
    sound_bytes: int
    torn_bytes: int
    outdated: bool  # some file is in an earlier format version


class DamagedLog(StartupError):
    """The snapshot is sound, and so are the logs as far as ``sound``."""

    def __init__(self, folder: Folder, problem: str, sound: Extent) -> None:
        super().__init__(
            f"{problem}. With the node stopped, `udd salvage --data-dir {folder}` shows what can "
            "be kept, and peers send back the rest. Or restore a backup with `udd restore`"
        )
        self.problem = problem
        self.sound = sound


def snapshot_name(generation: int) -> str:
    return f"snap-{generation}"


def log_name(generation: int) -> str:
    return f"wal-{generation}"


def generation_files(names: Iterable[str]) -> list[GenerationFile]:
    matches = filter(None, map(_FILE_NAME.fullmatch, names))
    return sorted(GenerationFile(int(match[2]), match[1], match[0]) for match in matches)


def newest_extent(folder: Folder) -> Extent:
    files = generation_files(folder.sizes())
    snapshots = [file.generation for file in files if file.kind == "snap"]
    if not snapshots:
        raise StartupError(f"{folder} has no snapshot file. {_START_AFRESH}")
    return Extent(snapshots[-1], files[-1].generation)


def load(folder: Folder, extent: Extent) -> Loaded:
    """Changes no file. Raises ``StartupError`` naming what is missing or damaged."""
    name = snapshot_name(extent.snapshot)
    try:
        data = folder.read(name)
        store = wal.load_snapshot(data, extent.snapshot)
    except (wal.Damaged, OSError) as error:
        raise StartupError(_problem(folder, name, error) + _way_forward(error)) from error
    loaded = Loaded(store, 0, 0, 0, wal.is_version_1(data))
    if not loaded.outdated:
        store.audit.stop()
    for generation in range(extent.snapshot, extent.last + 1):
        try:
            loaded = _replay(folder, extent, generation, loaded)
        except (wal.Damaged, OSError) as error:
            problem = _problem(folder, log_name(generation), error)
            if not _is_damage(error):
                raise StartupError(problem) from error
            sound = Extent(extent.snapshot, generation - 1)
            if isinstance(error, wal.Damaged) and error.offset:
                sound = Extent(extent.snapshot, generation, error.offset)
            raise DamagedLog(folder, problem, sound) from error
    return loaded


def load_whole(folder: Folder) -> tuple[Extent, Loaded, bool]:
    """``load`` of all that is there, which must be no less than was durable.

    The flag says whether the folder knows how much that was.
    """
    extent = newest_extent(folder)
    loaded = load(folder, extent)
    durable = read_mark(folder, loaded.store.state.node_id)
    if (lost := (durable or 0) - loaded.store.frame_count) > 0:
        raise DamagedLog(
            folder,
            f"{log_name(extent.last)} in {folder} is damaged at offset {loaded.sound_bytes}, or a "
            f"later log is missing: {lost:,} of the frames that were durable are gone",
            extent._replace(last_bytes=loaded.sound_bytes),
        )
    return extent, loaded, durable is not None


def _replay(folder: Folder, extent: Extent, generation: int, so_far: Loaded) -> Loaded:
    data, may_be_torn = folder.read(log_name(generation)), False
    if generation == extent.last:
        data, may_be_torn = data[: extent.last_bytes], extent.last_bytes is None
    frames, sound_bytes = wal.replay_log(so_far.store, data, generation, newest=may_be_torn)
    if not sound_bytes:
        # A log gets its name only once its header is durable, so this is no torn write.
        raise wal.Damaged(0, "the header is lost")
    if generation == extent.last and len(data) < (extent.last_bytes or 0):
        raise wal.Damaged(len(data), "the file is shorter than what was written")
    outdated = so_far.outdated or wal.is_version_1(data)
    torn_bytes = torn_bytes_after(data, sound_bytes)
    return Loaded(so_far.store, so_far.frames + frames, sound_bytes, torn_bytes, outdated)


def _is_damage(error: wal.Damaged | OSError) -> bool:
    """If not, the file may well be sound, and giving it up would be wrong."""
    if isinstance(error, OSError):
        return error.errno == errno.ENOENT
    return not isinstance(error, wal.NewerFormat)


def _problem(folder: Folder, name: str, error: wal.Damaged | OSError) -> str:
    if isinstance(error, OSError):
        return f"cannot read {name} in {folder}: {error.strerror}"
    if isinstance(error, wal.NewerFormat):
        return f"cannot read {name} in {folder}: {error.problem}"
    return f"{name} in {folder} is damaged {error}"


def _way_forward(error: wal.Damaged | OSError) -> str:
    return f". {_START_AFRESH}" if _is_damage(error) else ""


def replace_generations(
    folder: Folder, store: Store, unwritten: bytes = b"", *, has_events: bool = True
) -> None:
    """The folder boots as it was until the new snapshot has its name, and as ``store`` after.

    The newest log must end with its last frame, since it stops being the newest. ``unwritten`` are
    the frames that the store has had and no log has. Without ``has_events``, the logs hold
    nothing for the history, and are not read.
    """
    generation = newest_extent(folder).last + 1
    logs = [file for file in generation_files(folder.sizes()) if file.kind == "wal"]
    written = ((folder.read(file.name), file.generation) for file in logs if has_events)
    take_in(folder, store, chain([(wal.log_header(0) + unwritten, 0)], written))
    # The log comes second, so that a disk too full for the snapshot is left as it was.
    with staged(folder, snapshot_name(generation), wal.snapshot_pieces(store, generation)):
        write_atomically(folder, log_name(generation), [wal.log_header(generation)])
    save_mark(folder, store.state.node_id, store.frame_count)
    delete_replaced(folder, generation)


def delete_replaced(folder: Folder, snapshot: int) -> None:
    """Delete the files that a durable snapshot has made needless."""
    _delete(folder, [f.name for f in generation_files(folder.sizes()) if f.generation < snapshot])


def delete_unfinished(folder: Folder) -> None:
    _delete(folder, [name for name in folder.sizes() if name.endswith(TEMPORARY_SUFFIX)])


def _delete(folder: Folder, names: list[str]) -> None:
    for name in names:
        folder.delete(name)
    if names:
        folder.sync()
