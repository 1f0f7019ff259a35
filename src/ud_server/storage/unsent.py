"""The files in which a rejoin leaves the writes that it set aside."""

import logging
from collections.abc import Container, Sequence
from fnmatch import filter as matching
from typing import Any, Final

import orjson

from ud_proto.replication.rejoin import without_shredded
from ud_server.storage.folder import Folder, write_atomically

logger = logging.getLogger(__name__)

_VERSION: Final = 1


def save_unsent(folder: Folder, at: str, writes: Sequence[object]) -> str:
    """Gives the file's name."""
    name = f"unsent-{at.replace(':', '')}.json"
    _write(folder, name, {"version": _VERSION, "at": at, "writes": writes})
    return name


def erase_from_unsent(folder: Folder, shredded: Container[str]) -> None:
    for name in matching(folder.sizes(), "unsent-*.json"):
        try:
            contents = orjson.loads(folder.read(name))
            left = without_shredded(contents["writes"], shredded)
        except (ValueError, LookupError, TypeError, AttributeError):
            # People edit these. That must not hold up the erasure of the other files.
            logger.error("%s is not as it was written, so no shred reaches it: delete it", name)
            continue
        if left != contents["writes"]:
            _write(folder, name, contents | {"writes": left})


def _write(folder: Folder, name: str, contents: dict[str, Any]) -> None:
    write_atomically(folder, name, [orjson.dumps(contents, option=orjson.OPT_INDENT_2), b"\n"])
