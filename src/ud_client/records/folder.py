"""The layout of a collection's folder, and the note of where it last stood."""

import hashlib
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import msgspec

from ud_proto.records import ndjson_lines

SCHEMAS = "schemas"
FILES = "files"
METADATA = "metadata.json"
STATE = ".ud-records.json"
RECORD_SUFFIXES = (".ndjson", ".jsonl")

_STATE_FORMAT = 1


class FolderError(Exception):
    """A folder cannot be pushed or pulled into. The message says where, and what to do."""


class State(msgspec.Struct):
    """The version that a folder was last pushed as or pulled from.

    ``complete`` is false if the pull could not see the private set. ``digests`` has the SHA-256
    that each file then had, by its path in the folder.
    """

    collection_id: str
    collection: str
    semver: str
    version_hash: str
    complete: bool
    digests: dict[str, str]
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
    if state.format != _STATE_FORMAT:
        raise FolderError(f"{folder / STATE} has format {state.format}, which is not known here")
    return state


def write_state(folder: Path, state: State) -> None:
    temporary = folder / f"{STATE}.tmp"
    temporary.write_bytes(msgspec.json.format(msgspec.json.encode(state)) + b"\n")
    os.replace(temporary, folder / STATE)


def contents(folder: Path) -> Iterator[Path]:
    """Every file that is not hidden, relative to the folder, in a fixed order."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from (path.name / inner for inner in contents(path))
        else:
            yield Path(path.name)


def record_lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """The numbered lines of a record file, whichever line ends it was saved with."""
    return ndjson_lines(chain.from_iterable(map(bytes.splitlines, file)))


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
