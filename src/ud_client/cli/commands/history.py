"""``ud watch`` and ``ud audit``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import islice

from ud_client.cli.arguments import object_name, positive, text
from ud_client.cli.context import Context
from ud_client.cli.output import json_text, moment, printable
from ud_client.cli.principals import find_principal, principal_name
from ud_client.cli.times import moment_or_age
from ud_proto.api.payloads.history import AuditedChange, AuditEntry, Named

_DEFAULT_LAST = 50
_CHANGES_SHOWN = 10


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
    parser.epilog = "Each node lists the writes that it accepted itself."
    parser.add_argument(
        "object",
        metavar="OBJECT",
        type=object_name,
        nargs="?",
        help="only changes to this object, or to references to it",
    )
    parser.add_argument("--actor", type=principal_name, metavar="USER", help="only this user's")
    parser.add_argument(
        "--since", type=moment_or_age, metavar="TIME", help="a date or time, or an age such as 2h"
    )
    parser.add_argument(
        "--last",
        type=positive,
        metavar="N",
        help=f"only the newest N (default {_DEFAULT_LAST}, and all with --since)",
    )
    parser.set_defaults(run=_audit)


def _audit(context: Context, arguments: Namespace) -> None:
    actor = arguments.actor and find_principal(context, arguments.actor, "user")
    found = context.client.audit(actor=actor, object=arguments.object, since=arguments.since)
    entries = list(islice(found, arguments.last or (None if arguments.since else _DEFAULT_LAST)))
    entries.reverse()
    rows = (row for entry in entries for row in _rows(entry))
    context.show_table(entries, ("when", "who", "action", "object", "change"), rows)


def _rows(entry: AuditEntry) -> Iterator[tuple[str, ...]]:
    first = (moment(entry.at), _name(entry.actor) if entry.actor else "(admin)", entry.action)
    for change in entry.changes[:_CHANGES_SHOWN]:
        yield (*first, _name(change.object), _describe(change))
    if (rest := len(entry.changes) - _CHANGES_SHOWN) > 0:
        yield (*first, f"and {rest:,} more", "")


def _name(named: Named) -> str:
    return named.path or named.id


def _describe(change: AuditedChange) -> str:
    parts = [] if change.kind == "changed" else [str(change.kind)]
    if change.parent:
        parts = [f"placed under {_name(change.parent)}"]
    parts += change.attributes
    for link in change.links[:_CHANGES_SHOWN]:
        parts.append(f"{link.attribute} {'+' if link.added else '-'}{_name(link.target)}")
    if (rest := len(change.links) - _CHANGES_SHOWN) > 0:
        parts.append(f"and {rest:,} more")
    return ", ".join(parts)
