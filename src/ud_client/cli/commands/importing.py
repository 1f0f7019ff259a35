"""``ud import``."""

import gc
import re
import sys
from argparse import ArgumentParser, Namespace
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import get_args

from ud_client.cli.arguments import assignment, class_name, object_name
from ud_client.cli.context import CommandError, Context
from ud_client.cli.import_report import report_lines, unfinished_lines, unfinished_report
from ud_client.cli.output import counted, json_text
from ud_client.cli.progress import progress
from ud_client.targets import address
from ud_client.transfer import (
    InvalidFile,
    Options,
    Plan,
    Unfinished,
    plan_import,
    send_plan,
)
from ud_client.transfer.options import Absent
from ud_client.transfer.report import Finding

_FIRST_DN = re.compile(rb"(?:\A(?:\xef\xbb\xbf)?|[\r\n])dn *:", re.IGNORECASE)
# The threads that talk to the server wait this long for the GIL after each read, while it idles.
_SWITCH_INTERVAL_S = 0.0003


def import_file(parser: ArgumentParser) -> None:
    parser.epilog = "The whole file is checked before anything is written. It is safe to run twice."
    add = parser.add_argument
    add("file", metavar="FILE", help="LDIF or CSV; - reads standard input")
    add("--dry-run", action="store_true", help="list each change, and write nothing")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--update", action="store_true", help="let the file replace, clear, rename and move")
    mode("--sync", action="store_true", help="make all that came from this source match the file")
    add(
        "--absent",
        choices=get_args(Absent),
        help="with --sync: what to do with people who are not in the file (default disable)",
    )
    add(
        "-y",
        "--yes",
        action="store_true",
        help="let --sync use a file that may be cut short",
    )
    add("--key", metavar="COLUMN", help="what identifies a user (default: id, number, login, mail)")
    add("--source", metavar="NAME", help="what this file is an edition of (default: its name)")
    add("--adopt", action="store_true", help="let the source take in existing objects that it has")
    add("--into", metavar="OBJECT", type=object_name, default="/", help="import under this object")
    add("--suffix", metavar="DN", help="the DN that becomes the root (default: the file's own)")
    add("--new-ids", action="store_true", help="ignore the file's UUIDs that are unknown here")
    add("--skip", metavar="ATTRIBUTE", action="append", default=[], help="leave this one out")
    add(
        "--keep",
        metavar="ATTRIBUTE",
        action="append",
        default=[],
        help="take this one, though its name suggests a secret",
    )
    add("--format", choices=("ldif", "csv"), help="default: by the file's name, or its content")
    add(
        "--encoding",
        metavar="NAME",
        help="such as cp1252 (default UTF-8, or marked UTF-16)",
    )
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
    # csvde -u, ldifde -u and PowerShell's > declare UTF-16 with a byte-order mark.
    declared = "utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else None
    if encoding := arguments.encoding or declared:
        data = _as_utf_8(data, encoding)
    options = Options(
        format=arguments.format or _format(arguments.file, data),
        into=address(arguments.into),
        suffix=arguments.suffix,
        update=arguments.update,
        sync=arguments.sync,
        file_name=Path(arguments.file).name,
        source=arguments.source,
        absent=arguments.absent or "disable",
        adopt=arguments.adopt,
        key=arguments.key,
        new_ids=arguments.new_ids,
        skip=arguments.skip,
        keep=arguments.keep,
        renames=dict(arguments.map),
        class_=arguments.class_,
    )
    if options.renames and options.format != "csv":
        raise CommandError("--map is for the columns of a CSV file")
    if arguments.absent and not options.sync:
        raise CommandError("--absent is for --sync")
    # A plan is millions of objects that all stay in use, and tracing them takes half the time.
    gc.disable()
    usual_interval_s = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    try:
        plan = plan_import(context.client, data, options)
        if context.json or arguments.dry_run or options.replaces:
            plan.report.changes = [*plan.changes()]
        if plan.doubts:
            _confirm(context, plan, arguments)
        if arguments.dry_run:
            plan.report.notes[:0] = plan.refusals if context.json else ()
        else:
            _write(context, plan)
    except InvalidFile as invalid:
        _show_problems(context, invalid)
        return 1
    except Unfinished as unfinished:
        lists_changes = context.json or options.replaces or bool(unfinished.refused)
        _show_unfinished(context, plan, unfinished, lists_changes)
        return 130 if unfinished.is_cancelled else 1
    finally:
        sys.setswitchinterval(usual_interval_s)
        gc.freeze()
        gc.enable()
    context.show(plan.report, lambda: report_lines(plan.report, arguments.dry_run))
    if plan.refusals:
        message = "a change would be refused, so a run would make only those that take access away"
        _show_refusals(context, plan.refusals, plan.refusal_code(), message)
    return 1 if plan.refusals else 0


def _confirm(context: Context, plan: Plan, arguments: Namespace) -> None:
    warning = ". ".join(plan.doubts)
    if not arguments.dry_run:
        question = f"{warning}; --dry-run lists what. Is the file whole?"
        context.confirm(question, arguments.yes)
    elif not arguments.yes:
        plan.report.notes.insert(0, Finding(0, "", f"{warning}, so it needs --yes"))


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
        raise CommandError(f"cannot read the file as {encoding}: {error}") from None


def _format(name: str, data: bytes) -> str:
    ending = Path(name).suffix.lower()
    if ending in (".xlsx", ".xls", ".ods"):
        raise CommandError(f"{name} is a workbook: save its sheet as CSV")
    if ending in (".csv", ".tsv"):
        return "csv"
    return "ldif" if ending in (".ldif", ".ldf") or _FIRST_DN.search(data) else "csv"


def _show_unfinished(
    context: Context, plan: Plan, unfinished: Unfinished, lists_changes: bool
) -> None:
    report = unfinished_report(plan, unfinished, lists_changes)
    context.show(report, lambda: unfinished_lines(report))
    _show_refusals(context, report.refused, report.error, report.message)


def _show_refusals(context: Context, refused: list[Finding], code: str, message: str) -> None:
    if context.json:
        message = "\n".join([*map(str, refused), message])
        print(json_text({"error": code, "message": message}), file=sys.stderr)
    else:
        for refusal in refused:
            context.note(f"refused: {refusal}")
        context.note(f"ud: {message} ({code})")


def _show_problems(context: Context, invalid: InvalidFile) -> None:
    if context.json:
        context.show({"problems": invalid.problems}, "")
        return
    for problem in invalid.problems:
        context.note(str(problem))
    context.note(
        f"ud: nothing was written: {counted(len(invalid.problems), 'problem')} to fix first"
    )
