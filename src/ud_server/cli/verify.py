"""Check a backup, or the folder of a stopped node, without changing its data."""

import argparse
from pathlib import Path

from ud_proto.wal import FORMAT_VERSION
from ud_server.backup.reading import verified_backup
from ud_server.cli.options import add_data_dir
from ud_server.history.database import HISTORY_FILE, verify_history
from ud_server.records.backup import check_embedded_store
from ud_server.storage.credentials import read_machine_keys
from ud_server.storage.data_dir import existing_folder
from ud_server.storage.generations import load_whole, log_name
from ud_server.storage.mark_file import MARK_FILE


def configure(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("file", type=Path, nargs="?", metavar="FILE", help="a backup")
    add_data_dir(subject)


def run(arguments: argparse.Namespace) -> None:
    path = arguments.file or arguments.data_dir
    if arguments.file is None or path.is_dir():
        _verify_folder(path)
    else:
        with verified_backup(path) as backup:
            print(
                f"{path} is sound: {len(backup.store.entries):,} objects and "
                f"{backup.manifest.record_files:,} record files, as of {backup.manifest.taken_at}."
            )


def _verify_folder(path: Path) -> None:
    with existing_folder(path) as folder:
        extent, loaded, has_mark = load_whole(folder)
        read_machine_keys(folder, loaded.store.state.node_id)
        record_files = check_embedded_store(path)
        events = verify_history(path / HISTORY_FILE)
    objects = len(loaded.store.entries)
    verdict = "is sound" if has_mark else "is sound as far as it goes"
    print(f"{path} {verdict}: {objects:,} objects and {record_files:,} record files.")
    print(f"Its history is sound: {events:,} events.")
    if not has_mark:
        cause = "Its format keeps no count" if loaded.outdated else f"`{MARK_FILE}` holds no count"
        print(f"{cause} of what was durable, so a log that has lost its end would not show.")
    if loaded.outdated:
        print(
            f"It is in an earlier format, which the next boot upgrades to version {FORMAT_VERSION}."
        )
    if loaded.torn_bytes:
        print(
            f"{log_name(extent.last)} ends in {loaded.torn_bytes:,} bytes of an unfinished write, "
            "which the next boot cuts off."
        )
