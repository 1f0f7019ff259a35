"""``ud export``."""

import io
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TextIO

from ud_client.cli.arguments import object_name, text
from ud_client.cli.context import CommandError, Context
from ud_client.cli.output import counted, printable
from ud_client.cli.past import add_at
from ud_client.cli.whole_file import whole_file
from ud_client.transfer import Export, take_export
from ud_client.transfer.openldap_export import OpenLdapExport, take_accounts
from ud_client.transfer.snapshot import is_within
from ud_proto.errors import Forbidden

_WRITERS = {"ldif": Export.write_ldif, "csv": Export.write_csv, "jsonl": Export.write_json_lines}
_OTHER_FORMATS = ("json", "tsv", "xlsx", "xls", "ods")


def export(parser: ArgumentParser) -> None:
    parser.epilog = "Only `ud backup` keeps API keys and second factors."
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
    add(
        "--passwords",
        action="store_true",
        help="LDIF for OpenLDAP's slapadd, with password hashes; the audit records it",
    )
    add(
        "--schema-file",
        metavar="FILE",
        help="with --passwords: keep your own attributes, and write a slapd schema for them",
    )
    add(
        "--rfc2307bis",
        action="store_true",
        help="with --passwords: for a server on which posixGroup is an auxiliary class",
    )
    parser.set_defaults(run=_export)
    add_at(parser)


def _export(context: Context, arguments: Namespace) -> None:
    format_ = arguments.format or _format(arguments.file, context.json and not arguments.passwords)
    if arguments.passwords and (format_ != "ldif" or arguments.at):
        raise CommandError("--passwords writes LDIF, and only of the present")
    if not arguments.passwords and (arguments.schema_file or arguments.rfc2307bis):
        raise CommandError("--schema-file and --rfc2307bis go with --passwords")
    taken = context.client.run(take_export(arguments.base, arguments.filter))
    taken.carries_schema = not arguments.no_schema
    exported, secrets = counted(len(taken.objects), "object"), "passwords and API keys"
    if arguments.passwords:
        exported += f" and {counted(_export_for_openldap(context, arguments, taken), 'password')}"
        secrets = "API keys"
    else:
        _put(arguments.file, partial(_WRITERS[format_], taken))
    left_out = [f"{reason} ({count:,})" for reason, count in taken.left_out.items()]
    context.note(
        f"Exported {exported}. Left out: {', '.join([secrets, '/Configuration', *left_out])}."
    )
    if not arguments.at and (hidden := _count_undefined(context, arguments.base)):
        context.note(
            f"Warning: a deleted definition hides data of {counted(hidden, 'object')}, which the"
            " export lacks. `ud conflicts` says more."
        )


def _export_for_openldap(context: Context, arguments: Namespace, taken: Export) -> int:
    """Returns how many passwords it wrote."""
    accounts = context.client.run(take_accounts(context.client.resolve(arguments.base)))
    leaving = OpenLdapExport(
        taken,
        accounts,
        context.client.conflicts(),
        with_undefined=bool(arguments.schema_file),
        rfc2307bis=arguments.rfc2307bis,
    )
    _put(arguments.file, leaving.write)
    if arguments.schema_file:
        _put(
            arguments.schema_file, lambda file: print(*leaving.schema.lines(), sep="\n", file=file)
        )
    for note in leaving.notes():
        context.note(note)
    return leaving.passwords


def _put(name: str, write: Callable[[TextIO], None]) -> None:
    if name != "-":
        _save(Path(name), write)
        return
    written = io.StringIO(newline="")
    write(written)
    if sys.stdout.isatty():
        print("\n".join(map(printable, re.split("\r?\n", written.getvalue()))), end="")
    else:
        sys.stdout.buffer.write(written.getvalue().encode())


def _count_undefined(context: Context, base: str) -> int:
    """Of the objects at or beneath ``base``. Only an admin of the root can ask."""
    try:
        found = [one for one in context.client.conflicts() if one.kind.startswith("undefined-")]
    except Forbidden:
        return 0
    top = (context.client.get(base).path if found else None) or "/"
    return len({one.id for one in found if is_within(one.path, top)})


def _format(name: str, as_json: bool) -> str:
    ending = Path(name).suffix.lower().removeprefix(".").replace("ndjson", "jsonl")
    if ending in _OTHER_FORMATS:
        raise CommandError(f"an export is no .{ending} file: name it .ldif, .csv or .jsonl")
    default = "jsonl" if as_json and name == "-" else "ldif"
    return ending if ending in _WRITERS else default


def _save(path: Path, write: Callable[[TextIO], None]) -> None:
    is_pipe_or_device = path.exists() and not path.is_file()
    with (
        nullcontext(path) if is_pipe_or_device else whole_file(path) as written,
        written.open("w", encoding="utf-8", newline="") as file,
    ):
        write(file)
