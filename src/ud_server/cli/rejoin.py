"""Replace a stopped node's directory with a peer's, after too long away.

Writes that only this node holds are first saved to a file in its folder.
A machine that has been retired needs a new ticket.
"""

import argparse
from functools import partial

from ud_server.cli.join import ProgressLine, add_ticket, join_note
from ud_server.cli.options import add_data_dir
from ud_server.errors import StartupError
from ud_server.fabric.first_pull import run_pull
from ud_server.fabric.joining import rejoin
from ud_server.storage.data_dir import existing_folder


def configure(parser: argparse.ArgumentParser) -> None:
    add_data_dir(parser)
    parser.add_argument(
        "--from", dest="source", metavar="NAME", help="the machine to copy (default: any)"
    )
    add_ticket(parser, required=False)


def run(arguments: argparse.Namespace) -> None:
    if arguments.ticket and arguments.source:
        raise StartupError("--from does not go with --ticket, whose issuer is the one copied")
    if not arguments.ticket and (arguments.address or arguments.dial_only):
        raise StartupError("--address and --dial-only go with --ticket")
    note = join_note(arguments) if arguments.ticket else None
    with existing_folder(arguments.data_dir) as folder:
        done = run_pull(partial(rejoin, folder, note, arguments.source, ProgressLine()))
    print(f"Rejoined, with {done.objects:,} objects.")
    if done.unsent_file:
        saved = folder.path / done.unsent_file
        print(f"Writes that had not reached the peer ({done.unsent:,}) are in {saved}.")
        print("Make again those that you want, then delete the file.")
    else:
        print("The peer already had every write that this node held.")
    print(f"Serve it with: udd --data-dir {arguments.data_dir}")
