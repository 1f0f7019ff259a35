"""The generation files: ``snap-N`` is the state at the start of ``wal-N``."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ud_proto import wal
from ud_proto.store.store import Store
from ud_server.errors import StartupError
from ud_server.storage.folder import TEMPORARY_SUFFIX, Folder, staged, write_atomically

_FILE_NAME = re.compile(r"(snap|wal)-([1-9][0-9]*)")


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
        raise StartupError(f"{folder} has no snapshot file")
    return Extent(snapshots[-1], files[-1].generation)


def load(folder: Folder, extent: Extent) -> Loaded:
    """Changes no file. Raises ``StartupError`` naming what is missing or damaged."""
    name = snapshot_name(extent.snapshot)
    try:
        data = folder.read(name)
        store = wal.load_snapshot(data, extent.snapshot)
        frames, outdated = 0, wal.is_version_1(data)
        for generation in range(extent.snapshot, extent.last + 1):
            name = log_name(generation)
            data, may_be_torn = folder.read(name), False
            if generation == extent.last:
                data, may_be_torn = data[: extent.last_bytes], extent.last_bytes is None
                if len(data) < (extent.last_bytes or 0):
                    raise wal.Damaged(len(data), "the file is shorter than what was written")
            replayed = wal.replay_log(store, data, generation, newest=may_be_torn)
            if not replayed.sound_bytes:
                # A log gets its name only once its header is durable, so this is no torn write.
                raise wal.Damaged(0, "the header is lost")
            frames += replayed.frames
            outdated |= wal.is_version_1(data)
    except wal.NewerFormat as newer:
        raise StartupError(f"cannot read {name} in {folder}: {newer.problem}") from newer
    except wal.Damaged as damage:
        raise StartupError(f"{name} in {folder} is damaged {damage}") from damage
    except OSError as error:
        raise StartupError(f"cannot read {name} in {folder}: {error.strerror}") from error
    return Loaded(store, frames, replayed.sound_bytes, len(data) - replayed.sound_bytes, outdated)


def replace_generations(folder: Folder, store: Store) -> None:
    """The folder boots as it was until the new snapshot has its name, and as ``store`` after.

    The newest log must have no torn tail, since it stops being the newest.
    """
    generation = newest_extent(folder).last + 1
    # The log comes second, so that a disk too full for the snapshot is left as it was.
    with staged(folder, snapshot_name(generation), wal.snapshot_pieces(store, generation)):
        write_atomically(folder, log_name(generation), [wal.log_header(generation)])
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
