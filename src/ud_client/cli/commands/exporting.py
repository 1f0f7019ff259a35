"""``ud export``."""

import io
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from ud_client.cli.arguments import object_name, text
from ud_client.cli.context import Context
from ud_client.cli.output import counted, printable
from ud_client.transfer import Export, take_export

_WRITERS = {"ldif": Export.write_ldif, "csv": Export.write_csv, "jsonl": Export.write_json_lines}


def export(parser: ArgumentParser) -> None:
    parser.epilog = "Passwords and API keys cannot be read, so only `ud backup` keeps them."
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", default="-", help="default: standard output")
    add("--format", choices=list(_WRITERS), help="default: by the file's name, or else ldif")
    add(
        "--base",
        metavar="OBJECT",
        type=object_name,
        default="/",
        help="only this and what it holds",
    )
    add("--filter", type=text, help="only what matches, such as '(objectClass=user)'")
    add("--no-schema", action="store_true", help="LDIF: no definitions, for another kind of server")
    parser.set_defaults(run=_export)


def _export(context: Context, arguments: Namespace) -> None:
    ending = Path(arguments.file).suffix.lower().removeprefix(".").replace("ndjson", "jsonl")
    default = "jsonl" if context.json and arguments.file == "-" else "ldif"
    writer = _WRITERS[arguments.format or (ending if ending in _WRITERS else default)]
    taken = context.client.run(take_export(arguments.base, arguments.filter))
    taken.carries_schema = not arguments.no_schema
    if arguments.file != "-":
        _replace(Path(arguments.file), lambda file: writer(taken, file))
    else:
        written = io.StringIO(newline="")
        writer(taken, written)
        if sys.stdout.isatty():
            print("\n".join(map(printable, re.split("\r?\n", written.getvalue()))), end="")
        else:
            sys.stdout.buffer.write(written.getvalue().encode())
    left_out = [f"{reason} ({count:,})" for reason, count in taken.left_out.items()]
    context.note(
        f"Exported {counted(len(taken.objects), 'object')}. "
        f"Left out: {', '.join(['passwords and API keys', '/Configuration', *left_out])}."
    )


def _replace(path: Path, write: Callable[[TextIO], None]) -> None:
    """The file is whole or untouched, and only its owner can read it."""
    if path.exists() and not path.is_file():
        # A pipe or a device, which must not be replaced.
        with path.open("w", encoding="utf-8", newline="") as file:
            return write(file)
    path = path.resolve()
    with TemporaryDirectory(dir=path.parent, prefix=".ud-export-") as folder:
        draft = Path(folder, path.name)
        draft.touch(0o600)
        with draft.open("w", encoding="utf-8", newline="") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
