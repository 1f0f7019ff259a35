"""Writing a version into a folder, after verifying it against the signed log."""

import tarfile
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
from attrs import asdict, define

from ud_client.records import folder as layout
from ud_client.records.client import RecordsClient
from ud_client.records.file_transfer import counting, fetch_file
from ud_client.records.folder import FolderError, Progress, State
from ud_client.records.payloads import File, Log
from ud_client.records.placing import is_usable, replace, stage_file
from ud_client.records.sources import SourceOptions
from ud_proto.records import Pack, RecordsError, VerificationError
from ud_proto.records.canonical import is_hash
from ud_proto.records.scan import resendable
from ud_proto.records.versions import parse_semver

_PROGRESS_EVERY = 5000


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
    state, foreign = layout.read_state(folder), None
    if state and state.collection_id != log.collection["id"]:
        state, foreign = None, state
    if state and not force:
        _require_history(log, state)
    tracked = state.digests if state else {}
    options = SourceOptions()
    if state:
        options = SourceOptions(state.type, state.id_field, state.private_is_data)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".pull-") as scratch:
        staging = Path(scratch)
        with _downloaded_pack(client, collection, entry["versionHash"], staging, progress) as pack:
            records = _write_records(pack, staging, progress)
            wanted = _listed_files(client, collection, entry["semver"], pack)
        new = {name.as_posix(): layout.digest(staging / name) for name in layout.contents(staging)}
        files = _Files(folder, staging)
        files.gather(client, collection, wanted, progress)
        new |= files.staged
        if foreign and not force:
            _refuse_leftovers(folder, foreign, new | files.in_place)
        replace(folder, staging, tracked, new, files.in_place, options, force)
    pulled, digests = (entry["semver"], entry["versionHash"]), new | files.in_place
    origin = log.collection["id"], collection, *pulled
    reached = State(*origin, pack.complete, digests, **asdict(options))
    if state:
        reached.format = state.format  # only a push settles what else the folder may publish
    layout.write_state(folder, reached)
    count = len(wanted) - len(files.withheld)
    return Pulled(collection, *pulled, records, count, files.withheld, pack.complete)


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


def _refuse_leftovers(folder: Path, foreign: State, pulled: Container[str]) -> None:
    """The next push would publish them in this collection, as if they were new."""
    for name in foreign.digests:
        if name not in pulled and (folder / name).exists():
            raise FolderError(
                f"{folder / name} belongs to {foreign.collection}, another collection: "
                "pull into another folder, or force the pull to mix the two"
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


def _save(path: Path, pieces: Iterable[bytes], progress: Progress) -> None:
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


class _Files:
    """Stages a version's files. ``staged`` and ``in_place`` give hashes by path in the folder."""

    def __init__(self, folder: Path, staging: Path) -> None:
        self.staged: dict[str, str] = {}
        self.in_place: dict[str, str] = {}
        self.withheld: list[str] = []
        self._folder = folder
        self._staging = staging
        self._at_hand: defaultdict[str, list[str]] = defaultdict(list)
        files = folder / layout.FILES
        for name in layout.contents(files) if files.is_dir() else ():
            self._at_hand[layout.digest(files / name)].append(name.as_posix())

    def gather(
        self, client: RecordsClient, collection: str, wanted: list[File], progress: Progress
    ) -> None:
        total = sum(file.size for file in wanted if file.hash not in self._at_hand)
        advance = counting(progress, "Receiving bytes of files", total)
        claimed = {name for file in wanted for name in file.names}
        hashes = {file.hash for file in wanted}
        for file in wanted:
            held = self._at_hand.get(file.hash, [])
            # A file with no name keeps the one that it has here, or else goes by its hash.
            names = [n for n in file.names if is_usable(n) and (n == file.hash or n not in hashes)]
            names = names or [name for name in held if name not in claimed] or [file.hash]
            self.in_place |= {f"{layout.FILES}/{name}": file.hash for name in names if name in held}
            if not (missing := [name for name in names if name not in held]):
                continue
            source = self._folder / layout.FILES / held[0] if held else self._staging / ".file"
            if not held:
                try:
                    url = client.file_url(collection, file.hash)
                except RecordsError as refusal:
                    if refusal.status != 451:
                        raise
                    self.withheld.append(file.hash)
                    continue
                fetch_file(client, url, source, file.hash, advance)
            stage = partial(stage_file, source, self._staging, keep_source=bool(held))
            if not (made := stage(missing) or stage([file.hash])):
                raise VerificationError(f"the names of other files leave no place for {file.hash}")
            self.staged |= dict.fromkeys(made, file.hash)


def _listed_files(client: RecordsClient, collection: str, semver: str, pack: Pack) -> list[File]:
    """The files that the signed version holds, with what the server says of them."""
    hashes = sorted(set(pack.files()))
    listed = {file.hash: file for file in client.files(collection, semver)} if hashes else {}
    for hash_ in hashes:
        if not (is_hash(hash_) and hash_ in listed):
            raise VerificationError(f"the pack holds the file {hash_!r}, which is not listed")
    return [listed[hash_] for hash_ in hashes]
