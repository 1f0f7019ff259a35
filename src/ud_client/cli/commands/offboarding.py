"""``ud user offboard``."""

from argparse import ArgumentParser, Namespace, _SubParsersAction
from collections.abc import Iterator

from ud_client.cli.arguments import add_yes
from ud_client.cli.context import Context
from ud_client.cli.output import counted
from ud_client.cli.principals import add_principal, find_principal
from ud_proto.api.payloads.offboarding import HeldAccess, OffboardingReport
from ud_proto.schema.levels import ROLE_NAMES
from ud_proto.schema.policies import GRANT_LEVELS
from ud_proto.schema.standard import OPENED_TO

_HOLDINGS = {
    "member": "membership of",
    OPENED_TO: "sight of the hidden attribute",
    **{name: f"the {ROLE_NAMES[level]} right on" for name, level in GRANT_LEVELS.items()},
}


def add_offboard_command(commands: "_SubParsersAction[ArgumentParser]") -> None:
    parser = commands.add_parser(
        "offboard",
        help="disable a leaver, and remove their password, keys, groups and grants",
        epilog="`ud undo` can take this back, but brings back no password or key.",
    )
    add_principal(parser, "user")
    parser.add_argument("--dry-run", action="store_true", help="only show what would go")
    add_yes(parser)
    parser.set_defaults(run=_offboard)


def _offboard(context: Context, arguments: Namespace) -> None:
    found = find_principal(context, arguments.user, "user")
    user, planned = context.client.resolve(found), f"Would disable {found}, and remove:"
    if not (arguments.yes or arguments.dry_run):
        for line in _lines(planned, context.client.offboard(user, dry_run=True)):
            context.note(line)
        context.confirm(f"Offboard {found}?", assume_yes=False)
    report = context.client.offboard(user, dry_run=arguments.dry_run)
    heading = planned if arguments.dry_run else f"Disabled {found}, and removed:"
    context.show(report, lambda: _lines(heading, report))


def _lines(heading: str, report: OffboardingReport) -> Iterator[str]:
    keys = {"API key": report.api_keys, "SSH key": report.ssh_keys}
    removed = [
        "its sessions, and any invitation",
        *(["its password"] if report.password else ()),
        *(counted(count, noun) for noun, count in keys.items() if count),
        *map(_holding, report.removed),
    ]
    left = [*map(_holding, report.left)]
    if report.ssh_keys is None:
        left.append("any SSH keys, which are hidden from you")
    if not report.complete:
        left.append("any groups and grants that are hidden from you")
    for title, items in (heading, removed), ("You cannot remove:", left):
        if items:
            yield title
            yield from (f"  {item}" for item in items)


def _holding(held: HeldAccess) -> str:
    advice = ", which is deleted. Offboard again if it is restored" if held.deleted else ""
    return f"{_HOLDINGS[held.attribute]} {held.path}{advice}"
