"""Enrol this machine as a full replica, and pull the directory. Run it again to resume."""

import argparse
import sys
import time
from contextlib import suppress

from ud_proto.errors import BadRequest
from ud_proto.gip.tickets import MAX_ADDRESSES, Ticket, parse_ticket
from ud_server.cli.options import add_data_dir, add_machine_addresses, machine_addresses
from ud_server.errors import StartupError
from ud_server.fabric.join_note import JoinNote
from ud_server.fabric.joining import join
from ud_server.storage.credentials import ADMIN_TOKEN_FILE

_LOGGED_PROGRESS_INTERVAL_S = 1.0
# Several times the longest ticket, so that the wrong file is refused quickly.
_MAX_PIPED_CHARACTERS = 20_000


def configure(parser: argparse.ArgumentParser) -> None:
    add_data_dir(parser)
    add_ticket(parser, required=True)


def run(arguments: argparse.Namespace) -> None:
    path, note = arguments.data_dir, join_note(arguments)
    print(f"Joining through {', '.join(note.ticket.addresses)}", file=sys.stderr)
    objects = join(path, note, ProgressLine())
    print(f"Joined, with {objects:,} objects. The admin token is in {path / ADMIN_TOKEN_FILE}.")
    print(f"Serve it with: udd --data-dir {path}")


def add_ticket(parser: argparse.ArgumentParser, required: bool) -> None:
    parser.add_argument(
        "--ticket",
        required=required,
        metavar="T",
        help="from `ud invite`; - asks for it, or reads it from a pipe, out of other users' sight",
    )
    add_machine_addresses(parser)
    parser.add_argument(
        "--dial-only",
        action="store_true",
        help="advertise no address, for a machine that others cannot reach",
    )


def join_note(arguments: argparse.Namespace) -> JoinNote:
    if arguments.dial_only and arguments.address:
        raise StartupError("--dial-only and --address do not go together")
    if len(arguments.address) > MAX_ADDRESSES:
        raise StartupError(f"a machine can join with at most {MAX_ADDRESSES} addresses")
    ticket = _read_ticket() if arguments.ticket == "-" else parse_ticket(arguments.ticket)
    return JoinNote(ticket, [] if arguments.dial_only else machine_addresses(arguments))


def _read_ticket() -> Ticket:
    """One line from a terminal. A pipe may bring one that mail has wrapped, and may stay open."""
    lines = (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer)
    if sys.stdin.isatty():
        print("Paste the ticket, and press Enter: ", end="", file=sys.stderr, flush=True)
        return parse_ticket(next(lines, ""))
    text = ""
    for line in lines:
        text += line
        with suppress(BadRequest):
            return parse_ticket(text)
        if len(text) > _MAX_PIPED_CHARACTERS:
            break
    return parse_ticket(text)


class ProgressLine:
    """One line that rewrites itself on a terminal, and elsewhere a line each second."""

    def __init__(self) -> None:
        self._next_s = 0.0

    def __call__(self, objects: int, fraction: float) -> None:
        line = f"Pulling: {fraction:4.0%}, {objects:,} objects"
        if sys.stderr.isatty():
            print(line, end="\r", file=sys.stderr, flush=True)
        elif time.monotonic() >= self._next_s:
            self._next_s = time.monotonic() + _LOGGED_PROGRESS_INTERVAL_S
            print(line, file=sys.stderr)
