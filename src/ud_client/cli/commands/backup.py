"""``ud backup``."""

import zlib
from argparse import ArgumentParser, Namespace
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from ud_client.cli.context import CommandError, Context
from ud_client.cli.output import moment
from ud_client.cli.whole_file import whole_file
from ud_proto.api.converters import BadResponse, decode_response
from ud_proto.api.payloads.storage import BACKUP_MANIFEST, BackupManifest


def backup(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the zip file to write")
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")
    parser.set_defaults(run=_backup)


def _backup(context: Context, arguments: Namespace) -> None:
    path: Path = arguments.file
    if path.exists() and not path.is_file():
        raise CommandError(f"{path} is not a regular file")
    if path.exists() and not arguments.force:
        raise CommandError(f"{path} exists; add --force to replace it")
    with whole_file(path) as draft:
        with draft.open("wb") as file:
            context.client.backup(file)
        manifest = _verified_manifest(draft)
    records = "with the embedded" if manifest.record_files else "which has no embedded"
    context.show(
        manifest,
        f"wrote {path} ({path.stat().st_size:,} bytes): "
        f"the node as of {moment(manifest.taken_at)}, {records} records store",
    )


def _verified_manifest(path: Path) -> BackupManifest:
    try:
        with ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise BadZipFile(f"{damaged!r} fails its checksum")
            return decode_response(archive.read(BACKUP_MANIFEST), BackupManifest)
    except (BadZipFile, zlib.error, KeyError, BadResponse) as error:
        raise CommandError(f"the backup arrived damaged, and was not kept: {error}") from error
