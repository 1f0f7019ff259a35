"""The layout of a collection's folder, and the note of where it last stood."""

import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

SCHEMAS = "schemas"
FILES = "files"
METADATA = "metadata.json"
STATE = ".ud-records.json"

# A program that writes format 1 reads only NDJSON, and would remove the records of other files.
_STATE_FORMAT = 2

Progress = Callable[[str, int, int | None], None]
"""Told an activity, how many things are done, and of how many if that is known."""


class FolderError(Exception):
    """A folder cannot be pushed or pulled into. The message says where, and what to do."""


class State(msgspec.Struct):
    """The version that a folder was last pushed as or pulled from.

    ``complete`` is false if the pull could not see the private set. ``digests`` has the SHA-256
    that each file then had, by its path in the folder. ``type``, ``id_field`` and
    ``private_is_data`` are the options that it was pushed with.
    """

    collection_id: str
    collection: str
    semver: str
    version_hash: str
    complete: bool
    digests: dict[str, str]
    type: str | None = None
    id_field: str | None = None
    private_is_data: tuple[str, ...] = ()
    format: int = _STATE_FORMAT


def read_state(folder: Path) -> State | None:
    try:
        state = msgspec.json.decode((folder / STATE).read_bytes(), type=State)
    except FileNotFoundError:
        return None
    except NotADirectoryError:
        raise FolderError(f"{folder} is a file, where a folder is needed") from None
    except ValueError as error:
        raise FolderError(f"{folder / STATE} is damaged ({error}); delete it to go on") from None
    if not 1 <= state.format <= _STATE_FORMAT:
        raise FolderError(f"{folder / STATE} has format {state.format}, which is not known here")
    return state


def write_state(folder: Path, state: State) -> None:
    temporary = folder / f"{STATE}.tmp"
    temporary.unlink(missing_ok=True)  # it could be a link out of the folder
    temporary.write_bytes(msgspec.json.format(msgspec.json.encode(state)) + b"\n")
    os.replace(temporary, folder / STATE)


def contents(folder: Path, hidden: Callable[[Path], None] = lambda _: None) -> Iterator[Path]:
    """Every file that is not hidden, relative to the folder, in a fixed order."""

    def walk(within: Path) -> Iterator[Path]:
        for path in sorted((folder / within).iterdir()):
            if path.name.startswith("."):
                hidden(within / path.name)
            elif path.is_dir():
                yield from walk(within / path.name)
            else:
                yield within / path.name

    return walk(Path())


def role(name: Path) -> str | None:
    """``FILES``, ``SCHEMAS`` or ``METADATA``. Any other file may hold records."""
    if name.parts[0] == FILES and name != Path(FILES):
        return FILES
    if name.parent == Path(SCHEMAS) and name.suffix.lower() == ".json":
        return SCHEMAS
    return METADATA if name == Path(METADATA) else None


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
