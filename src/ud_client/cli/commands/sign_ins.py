"""``ud signins``."""

from argparse import ArgumentParser, Namespace
from itertools import islice

from ud_client.cli.arguments import positive, text
from ud_client.cli.context import Context
from ud_client.cli.output import moment
from ud_client.cli.past import find_once_named, note_if_copying
from ud_client.cli.principals import principal_name
from ud_client.cli.times import add_period
from ud_client.cli.wording import label, machine_name
from ud_proto.api.payloads.history import SignInEntry

_DEFAULT_LAST = 50
_WITHOUT_ACCOUNT = {"unknown-login": "(unknown)", "contested-login": "(contested)"}


def sign_ins(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Any node lists those of every node. You see your own, and those of the users whose "
        "passwords you may reset."
    )
    add = parser.add_argument
    add("user", metavar="USER", type=principal_name, nargs="?", help="a login, a path or a GUID")
    add("--failed", action="store_true", help="only the failures")
    add("--address", type=text, metavar="IP", help="only those from this address")
    add_period(parser)
    add(
        "--last",
        type=positive,
        metavar="N",
        help=f"only the newest N (default {_DEFAULT_LAST}, and all with --since)",
    )
    parser.set_defaults(run=_list)


def _list(context: Context, arguments: Namespace) -> None:
    found = context.client.sign_ins(
        arguments.user and find_once_named(context, arguments.user, "user"),
        failed=arguments.failed,
        address=arguments.address,
        since=arguments.since,
        until=arguments.until,
    )
    entries = list(islice(found, arguments.last or (None if arguments.since else _DEFAULT_LAST)))
    entries.reverse()
    headings = ("when", "node", "account", "address", "over", "result", "reason", "times")
    context.show_table(entries, headings, map(_row, entries))
    note_if_copying(context)


def _row(entry: SignInEntry) -> tuple[str, ...]:
    nobody = _WITHOUT_ACCOUNT.get(entry.reason, "(unknown or several)")
    return (
        moment(entry.at),
        machine_name(entry.node),
        label(entry.account) if entry.account else nobody,
        entry.address or "(not kept)",
        entry.interface,
        "ok" if entry.succeeded else "failed",
        f"{entry.reason} {entry.key}" if entry.key else entry.reason,
        f"{entry.count:,} since {moment(entry.first_at)}" if entry.count > 1 else "1",
    )
