"""Writing a file that is either whole and durable or untouched, for its owner's eyes only."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ud_client.cli.context import CommandError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Gives the draft to write, which takes the name unless the block raises."""
    if not path.parent.is_dir():
        raise CommandError(f"there is no folder {path.parent}")
    path = path.resolve()
    with TemporaryDirectory(prefix=".ud-draft-", dir=path.parent) as staging:
        draft = Path(staging, "draft")
        draft.touch(0o600)
        yield draft
        _sync(draft)
        draft.replace(path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    # Windows can open no folder, and syncs only what is open for writing.
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
