"""``ud import``."""

import gc
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex

from ud_client.cli.arguments import assignment, class_name, object_name
from ud_client.cli.context import CommandError, Context
from ud_client.cli.output import counted
from ud_client.cli.progress import progress
from ud_client.targets import address
from ud_client.transfer import (
    Interrupted,
    InvalidFile,
    Options,
    Plan,
    Report,
    plan_import,
    send_plan,
    take_snapshot,
)

_FIRST_DN = re.compile(rb"(?:\A(?:\xef\xbb\xbf)?|[\r\n])dn *:", re.IGNORECASE)


def import_file(parser: ArgumentParser) -> None:
    parser.epilog = "The whole file is checked before anything is written. It is safe to run twice."
    add = parser.add_argument
    add("file", metavar="FILE", help="LDIF or CSV; - reads standard input")
    add("--dry-run", action="store_true", help="check and report, and write nothing")
    add("--update", action="store_true", help="let the file replace values that objects have")
    add("--into", metavar="OBJECT", type=object_name, default="/", help="import under this object")
    add("--suffix", metavar="DN", help="the DN that becomes the root (default: the file's own)")
    add("--new-ids", action="store_true", help="ignore the file's UUIDs")
    add("--skip", metavar="ATTRIBUTE", action="append", default=[], help="leave this one out")
    add(
        "--keep",
        metavar="ATTRIBUTE",
        action="append",
        default=[],
        help="take this one, though its name suggests a secret",
    )
    add("--format", choices=("ldif", "csv"), help="default: by the file's name, or its content")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default utf-8)")
    add(
        "--map",
        metavar="HEADING=NAME",
        type=assignment,
        action="append",
        default=[],
        help="CSV: read a column as this attribute, or as name, parent, path, class or groups",
    )
    add(
        "--class",
        dest="class_",
        metavar="CLASS",
        type=class_name,
        default="user",
        help="CSV: of rows that give none (default user)",
    )
    parser.set_defaults(run=_import)


def _import(context: Context, arguments: Namespace) -> int:
    data = sys.stdin.buffer.read() if arguments.file == "-" else Path(arguments.file).read_bytes()
    data = _as_utf_8(data, arguments.encoding) if arguments.encoding else data
    options = Options(
        format=arguments.format or _format(arguments.file, data),
        into=address(arguments.into),
        suffix=arguments.suffix,
        update=arguments.update,
        new_ids=arguments.new_ids,
        skip=arguments.skip,
        keep=arguments.keep,
        renames=dict(arguments.map),
        class_=arguments.class_,
    )
    if options.renames and options.format != "csv":
        raise CommandError("--map is for the columns of a CSV file")
    # A plan is millions of objects that all stay in use, and tracing them takes half the time.
    gc.disable()
    try:
        plan = plan_import(data, context.client.run(take_snapshot()), options)
        if not arguments.dry_run:
            _write(context, plan)
    except InvalidFile as invalid:
        _show_problems(context, invalid)
        return 1
    except Interrupted as error:
        raise CommandError(
            f"{error}. The import stopped there; run it again to finish it, "
            f"or take it back with `ud undo {plan.report.unit}`"
        ) from None
    finally:
        gc.freeze()
        gc.enable()
    context.show(plan.report, lambda: _report_lines(plan.report, arguments.dry_run))
    return 0


def _write(context: Context, plan: Plan) -> None:
    done, total = 0, plan.size()
    with progress() as show:

        def advance(count: int) -> None:
            nonlocal done
            done += count
            show("Writing", done, total)

        unit = f"import-{datetime.now(UTC):%Y%m%d-%H%M%S}-{token_hex(3)}"
        plan.report.unit = unit if total else None
        send_plan(context.client.unit(unit), plan, advance)


def _as_utf_8(data: bytes, encoding: str) -> bytes:
    try:
        return data.decode(encoding).encode()
    except (LookupError, UnicodeError) as error:
        raise CommandError(f"--encoding {encoding}: {error}") from None


def _format(name: str, data: bytes) -> str:
    ending = Path(name).suffix.lower()
    if ending in (".xlsx", ".xls", ".ods"):
        raise CommandError(f"{name} is a workbook: save its sheet as CSV")
    if ending in (".csv", ".tsv"):
        return "csv"
    return "ldif" if ending in (".ldif", ".ldf") or _FIRST_DN.search(data) else "csv"


def _show_problems(context: Context, invalid: InvalidFile) -> None:
    if context.json:
        context.show({"problems": invalid.problems}, "")
        return
    for problem in invalid.problems:
        context.note(str(problem))
    context.note(
        f"ud: nothing was written: {counted(len(invalid.problems), 'problem')} to fix first"
    )


def _report_lines(report: Report, dry_run: bool) -> Iterator[str]:
    sections: dict[str, Sequence[object]] = {
        "Defined": report.defined,
        "Renamed": report.renamed,
        "Left out": report.left_out,
        "Notes": report.notes,
        "Only admins see the new attributes. `ud schema open NAME GROUP` shows one to a group, "
        "and these show them to every reader": report.unhide,
        "These look like service accounts, which read nothing until you run": report.grants,
    }
    for heading, items in sections.items():
        if items:
            yield f"{heading}:"
            yield from (f"  {item}" for item in items)
            yield ""
    if report.unit:
        yield f"`ud undo {report.unit}` takes this import back."
    yield (
        f"{'Dry run, nothing written' if dry_run else 'Imported'}: {report.created:,} created, "
        f"{report.changed:,} changed, {report.unchanged:,} unchanged, {report.deleted:,} deleted; "
        f"{counted(report.links, 'link')}, {counted(report.passwords, 'password')}."
    )
