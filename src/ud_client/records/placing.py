"""Putting a pulled version in place: files under their names, and nothing outside the folder."""

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePath

from ud_client.records import folder as layout
from ud_client.records.folder import FolderError
from ud_client.records.sources import NotRecords, SourceOptions, record_file
from ud_proto.records.file_names import is_file_name


def stage_file(source: Path, staging: Path, names: Sequence[str], keep_source: bool) -> list[str]:
    """Put it under each name that can be used here, and return the paths, from the folder.

    Names are not signed, so none is trusted. Another may have taken one on a caseless filesystem.
    """
    made: list[str] = []
    for name in filter(is_usable, names):
        target = staging / layout.FILES / name
        with suppress(FileExistsError, NotADirectoryError):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.touch(exist_ok=False)
            if keep_source or made:
                shutil.copyfile(staging / made[0] if made else source, target)
            else:
                os.replace(source, target)
            made.append(f"{layout.FILES}/{name}")
    return made


def is_usable(name: str) -> bool:
    if os.name == "nt" and (set(name) & set('<>:"|?*') or PurePath(name).is_reserved()):
        return False
    return is_file_name(name)


def replace(
    folder: Path,
    staging: Path,
    tracked: Mapping[str, str],
    new: Mapping[str, str],
    kept: Mapping[str, str],
    options: SourceOptions,
    force: bool,
) -> None:
    """Each mapping gives digests by path. Files neither tracked nor in the way are left alone."""
    present = {name.as_posix() for name in layout.contents(folder)}
    doomed = sorted((present & {*tracked, *new}) - kept.keys())
    for name in *doomed, *new:
        if not (folder / name).parent.resolve().is_relative_to(folder.resolve()):
            raise FolderError(f"{folder / name} is reached by a link that leads out of {folder}")
    for name in () if force else doomed:
        digest = layout.digest(folder / name)
        if digest != new.get(name) and (
            digest != tracked.get(name) or _has_more_than_was_pushed(folder, name, options)
        ):
            raise FolderError(
                f"{folder / name} has changes that were not pushed: "
                "move it away, or force the pull to overwrite it"
            )
    _require_room(folder, new, present - set(doomed), set(doomed))
    for name in doomed:
        if name not in new:
            _remove(folder, Path(name))
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.replace(staging / name, folder / name)


def _require_room(
    folder: Path, new: Mapping[str, str], staying: set[str], doomed: set[str]
) -> None:
    """A file may be where a folder has to go, or the reverse. Find out before anything moves."""
    for name in new:
        blocking = [parent for parent in Path(name).parents if parent.as_posix() in staying]
        if (folder / name).is_dir():
            inside = [p.relative_to(folder) for p in (folder / name).rglob("*") if not p.is_dir()]
            blocking += (
                [p for p in inside if p.as_posix() not in doomed] if inside else [Path(name)]
            )
        if blocking:
            raise FolderError(f"{folder / blocking[0]} is in the way of {name}: move it away")


def _remove(folder: Path, name: Path) -> None:
    """With the folders that it leaves empty, other than the top one."""
    (folder / name).unlink()
    with suppress(OSError):
        for parent in name.parents[:-2]:
            (folder / parent).rmdir()


def _has_more_than_was_pushed(folder: Path, name: str, options: SourceOptions) -> bool:
    """Then this file may be the only copy of the rest."""
    if layout.role(Path(name)) or not (source := record_file(folder / name, options)):
        return False
    try:
        for _ in source.read({}):
            pass
    except (FolderError, NotRecords):
        return True
    return bool(source.notes) or source.has_dropped_members()
