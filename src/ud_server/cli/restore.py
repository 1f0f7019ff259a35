"""Make a data folder from a backup. The node that took the backup must no longer be running."""

import argparse
from pathlib import Path

from ud_server.backup.reading import verified_backup
from ud_server.backup.restore import restore
from ud_server.cli.options import add_data_dir
from ud_server.storage.credentials import ADMIN_TOKEN_FILE
from ud_server.storage.data_dir import new_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a file from `ud backup`")
    add_data_dir(parser)


def run(arguments: argparse.Namespace) -> None:
    path = arguments.data_dir
    with verified_backup(arguments.file) as backup, new_folder(path) as folder:
        restore(backup, folder)
    print(f"Restored {len(backup.store.entries):,} objects as of {backup.manifest.taken_at}.")
    print(f"The node has a new admin token, in {path / ADMIN_TOKEN_FILE}.")
    print(f"Serve it with: udd --data-dir {path}")
