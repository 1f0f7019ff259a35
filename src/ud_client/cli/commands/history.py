"""``ud watch`` and ``ud audit``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ud_client.cli.arguments import object_name, positive, text
from ud_client.cli.context import Context
from ud_client.cli.output import json_text, moment, printable
from ud_client.cli.past import add_actor, find_actor, find_once_named, note_if_copying
from ud_client.cli.principals import principal_name
from ud_client.cli.times import add_period
from ud_client.cli.wording import change_lines, label, machine_name, who
from ud_proto.api.payloads.history import AuditEntry
from ud_proto.errors import NoSuchObject

_DEFAULT_LAST = 50
_LINES_SHOWN = 10


def watch(parser: ArgumentParser) -> None:
    parser.epilog = "With --json each change is one line, which holds the cursor that follows it."
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--since", type=text, default="now", metavar="CURSOR", help="resume here")
    start.add_argument("--all", action="store_true", help="begin with every object")
    parser.add_argument("--count", type=positive, metavar="N", help="stop after N changes")
    parser.set_defaults(run=_watch)


def _watch(context: Context, arguments: Namespace) -> None:
    since = None if arguments.all else arguments.since
    if since == "now":
        since = context.client.changes("now").next
        context.note(f"Watching from --since {since}")
    for change in islice(context.client.watch(since), arguments.count):
        words = (moment(change.at), f"{change.kind:8}", change.path or change.id)
        line = printable("  ".join((*words, ", ".join(change.attributes))).rstrip())
        print(json_text(change, indent=False) if context.json else line, flush=True)


def audit(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Any node lists the writes of every node. `ud undo` takes the ids that it prints."
    )
    add = parser.add_argument
    add(
        "object",
        metavar="OBJECT",
        type=principal_name,
        nargs="?",
        help="only changes to this object, live or deleted, or to references to it",
    )
    add_actor(parser)
    add("--change", type=text, metavar="ID", help="all of one change, or of one import")
    add_period(parser)
    add(
        "--last",
        type=positive,
        metavar="N",
        help=f"only the newest N (default {_DEFAULT_LAST}, and all with --since or --change)",
    )
    parser.set_defaults(run=_audit)


def _audit(context: Context, arguments: Namespace) -> None:
    found = context.client.audit(
        actor=find_actor(context, arguments.actor),
        object=arguments.object and _find_subject(context, arguments.object),
        since=arguments.since,
        until=arguments.until,
        change=arguments.change,
    )
    most = arguments.last or (None if arguments.since or arguments.change else _DEFAULT_LAST)
    entries = list(islice(found, most))
    entries.reverse()
    shown = None if arguments.change else _LINES_SHOWN
    rows = (row for entry in entries for row in _rows(entry, shown))
    context.show_table(entries, ("when", "id", "node", "who", "action", "object", "change"), rows)
    note_if_copying(context)


def _find_subject(context: Context, word: str) -> str:
    """A path may lack its first slash. Failing that, a word is a login or a name."""
    with suppress(NoSuchObject):
        return find_once_named(context, object_name(word))
    return find_once_named(context, word)


def _rows(entry: AuditEntry, shown: int | None) -> Iterator[tuple[str, ...]]:
    node = machine_name(entry.node) if entry.node else ""
    action = f"{entry.action} in {entry.unit}" if entry.unit else entry.action
    first = (moment(entry.at), entry.id or "", node, who(entry), action)
    for change in entry.changes[:shown]:
        lines = change_lines(change)
        if shown is None:
            yield from ((*first, label(change.object), line) for line in lines)
        else:
            more = [f"and {len(lines) - shown:,} more"] if len(lines) > shown else []
            yield (*first, label(change.object), ", ".join([*lines[:shown], *more]))
    if shown and (rest := len(entry.changes) - shown) > 0:
        yield (*first, f"and {rest:,} more", "")
