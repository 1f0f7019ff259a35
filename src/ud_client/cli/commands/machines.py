"""``ud invite``, ``ud retire`` and ``ud rotate-key``."""

import time
from argparse import ArgumentParser, Namespace

from ud_client.cli.arguments import add_yes, positive, text
from ud_client.cli.context import CommandError, Context
from ud_client.cli.output import moment
from ud_proto.naming import parse_guid

_ROTATION_WAIT_S = 5.0


def invite(parser: ArgumentParser) -> None:
    parser.epilog = "The ticket admits a full replica, and works once, at this node."
    parser.add_argument("name", metavar="NAME", type=text, help="the new machine's name")
    parser.add_argument(
        "--minutes",
        type=positive,
        default=60,
        metavar="N",
        help="until it expires, up to a week (default 60)",
    )
    parser.set_defaults(run=_invite)


def _invite(context: Context, arguments: Namespace) -> None:
    reply = context.client.invite(arguments.name, expires_in_s=arguments.minutes * 60)
    context.show(reply, reply.ticket)
    context.note(reply.warning)
    context.note(f"It works once, until {moment(reply.expires_at)}. On the new machine, run:")
    context.note("  udd join --data-dir D --ticket - --address HOST[:PORT]")


def add_machine(parser: ArgumentParser) -> None:
    parser.add_argument("machine", metavar="MACHINE", type=text, help="a name, a path or a GUID")


def find_machine(context: Context, name: str) -> str:
    """A GUID or a path. One that was invited but has no key yet is where it was made."""
    if name.startswith("/") or parse_guid(name):
        return name
    peers = context.client.fabric().peers or []
    found = [peer.guid for peer in peers if peer.name.casefold() == name.casefold()]
    if len(found) > 1:
        raise CommandError(f"several machines are named {name}; use a GUID: {', '.join(found)}")
    return found[0] if found else f"/Domain Controllers/{name}"


def retire(parser: ArgumentParser) -> None:
    parser.epilog = "Retiring a machine that has been invited and has not joined voids its ticket."
    add_machine(parser)
    add_yes(parser)
    parser.set_defaults(run=_retire)


def _retire(context: Context, arguments: Namespace) -> None:
    guid = context.client.resolve(find_machine(context, arguments.machine))
    context.confirm(
        f"Retire {arguments.machine}? It is cut off at once, and needs a new ticket to return.",
        arguments.yes,
    )
    reply = context.client.retire(guid)
    lines = [f"Retired {reply.name}."]
    if reply.synced:
        lines.append("Its writes so far were pulled first. Stop it now: later ones reach nobody.")
    else:
        lines.append("It could not be pulled from, so any write that it never sent is only in")
        lines.append("its own folder. `udd rejoin --ticket` there saves such writes to a file.")
    context.show(reply, lambda: lines)


def rotate_key(parser: ArgumentParser) -> None:
    parser.epilog = "Tickets that this node has issued stop working. Take a new backup afterwards."
    parser.set_defaults(run=_rotate_key)


def _rotate_key(context: Context, _: Namespace) -> None:
    machine, deadline = context.client.rotate_key(), time.monotonic() + _ROTATION_WAIT_S
    while machine.rotation and time.monotonic() < deadline:
        time.sleep(0.1)
        machine = context.client.fabric().machine or machine
    lines = [f"This machine's key is now {machine.machine_key}"]
    if machine.rotation:
        names = ", ".join(peer.name for peer in machine.rotation.waiting_for)
        lines.append(f"The old key stays until these have the new one: {names}")
    else:
        lines.append("The old key has been removed.")
    context.show(machine, lambda: lines)
