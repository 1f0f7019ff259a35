"""Sending and fetching one file of any size, a piece at a time."""

import hashlib
import mimetypes
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from ud_client.records.client import RecordsClient
from ud_client.records.folder import FolderError, Progress
from ud_proto.records import RecordsError, VerificationError

Advance = Callable[[int], None]
"""Told how many more bytes are done."""

_PIECE_BYTES = 256 * 1024
_OWN_LINKS = "/api/blobs/"


def counting(progress: Progress, activity: str, total: int) -> Advance:
    done = 0

    def advance(more: int) -> None:
        nonlocal done
        done += more
        progress(activity, done, total)

    return advance


def check_size(path: Path, limits: Mapping[str, int]) -> int:
    limit = limits.get("upload_bytes", limits["file_bytes"])
    if (size := path.stat().st_size) > limit:
        raise FolderError(f"{path} is over the limit of {limit:,} bytes for a file")
    return size


def send_file(
    client: RecordsClient,
    collection: str,
    path: Path,
    hash_: str,
    limits: Mapping[str, int],
    advance: Advance,
) -> None:
    changed = FolderError(f"{path} changed during the push")
    size = check_size(path, limits)
    guess, compression = mimetypes.guess_type(path)
    media_type = guess if guess and not compression else "application/octet-stream"
    if size <= limits["file_bytes"]:
        if client.upload_file(collection, path.read_bytes(), media_type) != hash_:
            raise changed
        advance(size)
        return

    def pieces() -> Iterator[bytes]:
        with path.open("rb") as file:
            for start in range(0, size, _PIECE_BYTES):
                wanted = min(_PIECE_BYTES, size - start)
                if len(piece := file.read(wanted)) < wanted:
                    raise changed
                yield piece
                advance(wanted)

    upload = client.begin_upload(collection, hash_, size, media_type)
    try:
        with _signed(client, upload.url) as (store, target):
            store.put_signed(target, pieces(), size)
    except RecordsError as refusal:
        raise changed if refusal.message == "Hash mismatch" else refusal from None
    client.complete_upload(collection, upload)


def fetch_file(client: RecordsClient, url: str, path: Path, hash_: str, advance: Advance) -> None:
    digest = hashlib.sha256()
    with _signed(client, url) as (store, target), path.open("wb") as file:
        for piece in store.download(target):
            file.write(piece)
            digest.update(piece)
            advance(len(piece))
    if digest.hexdigest() != hash_:
        raise VerificationError(f"the file {hash_} does not match its hash")


@contextmanager
def _signed(client: RecordsClient, url: str) -> Iterator[tuple[RecordsClient, str]]:
    """The client and the target for a signed URL. The token stays with its own server."""
    parts = urlsplit(url)
    target = f"{parts.path}?{parts.query}"
    # Behind a proxy, we know our server's address better than it does.
    if parts.path.startswith(_OWN_LINKS) or parts[:2] == urlsplit(client.url)[:2]:
        yield client, target
    else:
        with RecordsClient(f"{parts.scheme}://{parts.netloc}", timeout=client.timeout) as store:
            yield store, target
