"""Make a stopped node with a damaged log boot again, by giving up the writes from the damage on.

Peers send back the writes that had reached them. Without --yes, this only says what it would do.
"""

import argparse

from ud_proto.syntax import format_timestamp
from ud_server.cli.options import add_data_dir
from ud_server.errors import StartupError
from ud_server.history.database import HISTORY_FILE, HistoryFailed, verify_history
from ud_server.storage.data_dir import existing_folder
from ud_server.storage.salvage import Salvage, carry_out_salvage, plan_salvage


def configure(parser: argparse.ArgumentParser) -> None:
    add_data_dir(parser)
    parser.add_argument("--yes", action="store_true", help="replace the damaged files")


def run(arguments: argparse.Namespace) -> None:
    path = arguments.data_dir
    with existing_folder(path) as folder:
        if (salvage := plan_salvage(folder)) is None:
            print(f"The snapshot and the logs in {path} are sound, so nothing was changed.")
            return
        print(_description(salvage), flush=True)
        if not arguments.yes:
            raise StartupError(
                "nothing was changed. Copy the folder if you want to keep the damaged files, "
                "then run this again with --yes"
            )
        try:
            carry_out_salvage(folder, salvage)
        except HistoryFailed:
            verify_history(path / HISTORY_FILE)  # which says what to do if it is damaged too
            raise
    print(f"Salvaged. Serve it with: udd --data-dir {path}")
    print("Then `ud alarms` says how to find the writes that were given up.")


def _description(salvage: Salvage) -> str:
    kept = f"{len(salvage.store.entries):,} objects"
    if salvage.last_write_us:
        kept += f", last changed at {format_timestamp(salvage.last_write_us)}"
    count = f", at least {salvage.lost_frames:,} frames" if salvage.lost_frames else ""
    return (
        f"{salvage.problem}.\n"
        f"Kept: {kept}.\n"
        f"Given up: all that was logged after that{count}. Peers send back what reached them."
    )
