"""``ud journal``."""

from argparse import ArgumentParser, Namespace

from ud_client.cli.arguments import positive
from ud_client.cli.context import Context
from ud_client.cli.output import moment
from ud_client.cli.wording import ADMIN_TOKEN_LABEL, label, machine_name
from ud_proto.api.payloads import JournalEntry
from ud_proto.api.payloads.history import WriteSummary


def journal(parser: ArgumentParser) -> None:
    parser.epilog = "Any node lists the entries of every node. `ud reinstate` takes their ids."
    parser.add_argument("--kind", help="only entries of this kind")
    parser.add_argument("--last", type=positive, metavar="N", help="only the newest N entries")
    parser.set_defaults(run=_journal)


def _journal(context: Context, arguments: Namespace) -> None:
    entries = context.client.journal(kind=arguments.kind, last=arguments.last)
    rows = (
        (moment(e.at), e.id, e.node and machine_name(e.node), e.kind, _detail(e), e.objects)
        for e in entries
    )
    context.show_table(entries, ("when", "id", "node", "kind", "detail", "objects"), rows)


def _detail(entry: JournalEntry) -> str:
    if entry.lost is None:
        return entry.detail
    winner = f", and the winner{_source(entry.lost.winner)}" if entry.lost.winner else ""
    return f"{entry.detail}. The loser was written{_source(entry.lost.loser)}{winner}"


def _source(side: WriteSummary) -> str:
    author = label(side.actor) if side.actor else side.via and ADMIN_TOKEN_LABEL
    actor = f" by {author}" if author else ""
    return f"{actor} on {machine_name(side.node) if side.node else 'an unknown node'}"
