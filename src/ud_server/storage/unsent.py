"""The files in which a rejoin leaves the writes that it set aside."""

from codecs import BOM_UTF8
from collections.abc import Container, Sequence
from fnmatch import filter as matching
from typing import Any, Final

import orjson

from ud_proto.replication.rejoin import without_shredded
from ud_server.storage.folder import Folder, write_atomically

_VERSION: Final = 1


def save_unsent(folder: Folder, at: str, writes: Sequence[object]) -> str:
    """Gives the file's name."""
    name = f"unsent-{at.replace(':', '')}.json"
    _write(folder, name, {"version": _VERSION, "at": at, "writes": writes})
    return name


def erase_from_unsent(folder: Folder, shredded: Container[str]) -> list[str]:
    """Gives the names of the files that it could not read or rewrite, and so left as they were."""
    unerased = []
    for name in sorted(matching(folder.sizes(), "unsent-*.json")):
        try:
            contents = orjson.loads(folder.read(name).removeprefix(BOM_UTF8))
            left = without_shredded(contents["writes"], shredded)
            if left != contents["writes"]:
                _write(folder, name, contents | {"writes": left})
        except FileNotFoundError:
            continue
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            # People edit these. That must not hold up the erasure of the other files.
            unerased.append(name)
    return unerased


def _write(folder: Folder, name: str, contents: dict[str, Any]) -> None:
    write_atomically(folder, name, [orjson.dumps(contents, option=orjson.OPT_INDENT_2), b"\n"])
