"""Writing a version into a folder, after verifying it against the signed log."""

import os
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import orjson
from attrs import define

from ud_client.records import folder as layout
from ud_client.records.client import RecordsClient
from ud_client.records.folder import FolderError, State
from ud_client.records.local import Progress
from ud_client.records.payloads import Log
from ud_proto.records import Pack, RecordsError, VerificationError
from ud_proto.records.canonical import is_hash
from ud_proto.records.scan import parse_strictly, resendable
from ud_proto.records.versions import parse_semver

_PROGRESS_EVERY = 5000
_PUSHED_MEMBERS = {"id", "type", "data", "private", "hash"}


@define
class Pulled:
    """``complete`` is false if there is a private set that the caller cannot read."""

    collection: str
    semver: str
    hash: str
    records: int
    files: int
    withheld_files: list[str]
    complete: bool


def pull_folder(
    client: RecordsClient,
    collection: str,
    folder: Path | str,
    *,
    version: str = "latest",
    force: bool = False,
    progress: Progress = lambda *_: None,
) -> Pulled:
    """Nothing in the folder changes until all is verified; ``VerificationError`` says what failed.

    Without ``force``, it is refused if it would overwrite something that has not been pushed.
    """
    folder = Path(folder)
    log = client.log(collection)
    entry = _entry_for(log, version)
    state = layout.read_state(folder)
    if state and state.collection_id != log.collection["id"]:
        state = None
    if state and not force:
        _require_history(log, state)
    tracked = state.digests if state else {}
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".pull-") as scratch:
        staging = Path(scratch)
        with _downloaded_pack(client, collection, entry["versionHash"], staging, progress) as pack:
            records = _write_records(pack, staging, progress)
            hashes = sorted(set(pack.files()))
        kept = _files_at_hand(folder, hashes)
        withheld = _download_files(client, collection, hashes, kept, staging, progress)
        digests = {
            name.as_posix(): layout.digest(staging / name) for name in layout.contents(staging)
        }
        _replace(folder, staging, tracked, digests, kept, force)
    pulled = entry["semver"], entry["versionHash"]
    layout.write_state(
        folder, State(log.collection["id"], collection, *pulled, pack.complete, digests | kept)
    )
    return Pulled(
        collection, *pulled, records, len(hashes) - len(withheld), withheld, pack.complete
    )


def _entry_for(log: Log, version: str) -> dict[str, Any]:
    for entry in log.entries[::-1]:
        if version in ("latest", entry["versionHash"]) or parse_semver(version) == entry["semver"]:
            return entry
    raise RecordsError(404, "Version not found")


def _require_history(log: Log, state: State) -> None:
    known = state.semver, state.version_hash
    if not any((entry["semver"], entry["versionHash"]) == known for entry in log.entries):
        raise VerificationError(
            f"the log no longer has the {state.semver} that this folder came from: "
            "its history was rewritten or restored; force the pull to accept that"
        )


@contextmanager
def _downloaded_pack(
    client: RecordsClient, collection: str, hash_: str, staging: Path, progress: Progress
) -> Iterator[Pack]:
    path = staging / ".pack"
    try:
        _save(path, client.pack(collection, hash_, private=True), progress)
    except RecordsError as refusal:
        if refusal.status != 403:
            raise
        _save(path, client.pack(collection, hash_), progress)
    try:
        with tarfile.open(path, "r:") as archive:
            members = {member.name: member for member in archive if member.isfile()}

            def read(name: str) -> bytes | None:
                content = archive.extractfile(members[name]) if name in members else None
                return content.read() if content else None

            yield Pack(read, hash_)
    except tarfile.TarError as error:
        raise VerificationError(f"the pack is malformed: {error}") from error


def _save(path: Path, pieces: Iterable[bytes], progress: Progress = lambda *_: None) -> None:
    with path.open("wb") as file:
        for piece in pieces:
            file.write(piece)
            progress("Receiving bytes", file.tell(), None)


def _write_records(pack: Pack, staging: Path, progress: Progress) -> int:
    (staging / layout.SCHEMAS).mkdir()
    if pack.metadata is not None:
        _write_json(staging / layout.METADATA, pack.metadata)
    total = sum(tree.count for each in pack.sets.values() for tree in each.trees.values())
    done = 0
    for slug, schema in pack.schemas.items():
        _write_json(staging / layout.SCHEMAS / f"{slug}.json", schema)
        # Exclusive, since two types may be one name to a caseless filesystem.
        with (staging / f"{slug}.ndjson").open("xb") as file:
            for _, private, text in pack.records(slug):
                file.write(resendable(text)[:-1] + (b',"private":true}\n' if private else b"}\n"))
                done += 1
                if done % _PROGRESS_EVERY == 0:
                    progress("Verifying records", done, total)
    return done


def _write_json(path: Path, document: Any) -> None:
    path.write_bytes(resendable(orjson.dumps(document, option=orjson.OPT_INDENT_2)) + b"\n")


def _files_at_hand(folder: Path, hashes: list[str]) -> dict[str, str]:
    """The wanted files that the folder has already, under whatever names."""
    files, wanted = folder / layout.FILES, set(hashes)
    names = layout.contents(files) if files.is_dir() else ()
    digests = {(layout.FILES / name).as_posix(): layout.digest(files / name) for name in names}
    return {name: digest for name, digest in digests.items() if digest in wanted}


def _download_files(
    client: RecordsClient,
    collection: str,
    hashes: list[str],
    at_hand: dict[str, str],
    staging: Path,
    progress: Progress,
) -> list[str]:
    """Returns the hashes of the files that are blocked."""
    (staging / layout.FILES).mkdir()
    needed, withheld = sorted(set(hashes) - set(at_hand.values())), []
    for number, hash_ in enumerate(needed, 1):
        if not is_hash(hash_):
            raise VerificationError(f"the pack lists {hash_!r} as a file's hash")
        try:
            url = client.file_url(collection, hash_)
        except RecordsError as refusal:
            if refusal.status != 451:
                raise
            withheld.append(hash_)
            continue
        path = staging / layout.FILES / hash_
        _save(path, _signed_download(client, url))
        if layout.digest(path) != hash_:
            raise VerificationError(f"the file {hash_} does not match its hash")
        progress("Receiving files", number, len(needed))
    return withheld


def _signed_download(client: RecordsClient, url: str) -> Iterator[bytes]:
    parts = urlsplit(url)
    target = f"{parts.path}?{parts.query}"
    if parts[:2] == urlsplit(client.url)[:2]:
        yield from client.download(target)
    else:
        # The token stays with its own server.
        with RecordsClient(f"{parts.scheme}://{parts.netloc}", timeout=client.timeout) as store:
            yield from store.download(target)


def _replace(
    folder: Path,
    staging: Path,
    tracked: dict[str, str],
    new: dict[str, str],
    kept: dict[str, str],
    force: bool,
) -> None:
    """Files that are neither tracked nor in the way are left alone."""
    present = {name.as_posix() for name in layout.contents(folder)}
    doomed = sorted((present & (tracked | new).keys()) - kept.keys())
    unsaved = [
        name
        for name in doomed
        if (digest := layout.digest(folder / name)) != new.get(name)
        and (digest != tracked.get(name) or _has_dropped_members(folder, name))
    ]
    if unsaved and not force:
        raise FolderError(
            f"{folder / unsaved[0]} has changes that were not pushed: "
            "move it away, or force the pull to overwrite it"
        )
    for name in new:
        (folder / name).parent.mkdir(exist_ok=True)
        os.replace(staging / name, folder / name)
    for name in doomed:
        if name not in new:
            (folder / name).unlink()


def _has_dropped_members(folder: Path, name: str) -> bool:
    """A push leaves out a line's other members, so this file may be their only copy."""
    path = Path(name)
    if path.parts[0] == layout.FILES or path.suffix.lower() not in layout.RECORD_SUFFIXES:
        return False
    with (folder / path).open("rb") as file:
        lines = layout.record_lines(file)
        return any(parse_strictly(line).keys() - _PUSHED_MEMBERS for _, line in lines)
