"""``ud journal``."""

from argparse import ArgumentParser, Namespace

from ud_client.cli.arguments import positive
from ud_client.cli.context import Context
from ud_client.cli.output import moment


def journal(parser: ArgumentParser) -> None:
    parser.add_argument("--kind", help="only entries of this kind")
    parser.add_argument("--last", type=positive, metavar="N", help="only the newest N entries")
    parser.set_defaults(run=_journal)


def _journal(context: Context, arguments: Namespace) -> None:
    entries = [entry for entry in context.client.journal() if arguments.kind in (None, entry.kind)]
    entries = entries[-(arguments.last or 0) :]
    rows = ((moment(entry.at), entry.kind, entry.detail, entry.objects) for entry in entries)
    context.show_table(entries, ("when", "kind", "detail", "objects"), rows)
