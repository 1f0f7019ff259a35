"""The bytes of files, in a folder or in S3.

Each collection keeps its own copy, so that deleting one cannot race with an upload to another.
"""

import os
import shutil
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Protocol

from ud_proto.records.downloads import SIGNED_URL_SECONDS, attachment
from ud_server.errors import StartupError
from ud_server.storage.folder import DiskFolder

_PIECE_BYTES = 256 * 1024
_RANGE_BYTES = 4 * 1024 * 1024
_ENDPOINTS = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT")
# Each group of variables gives keys, or says where to get them.
_KEY_SOURCES = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
)


class Blobs(Protocol):
    def put(self, collection_id: str, hash_: str, content: IO[bytes], media_type: str) -> None:
        """Durable on return."""

    def read(self, collection_id: str, hash_: str) -> Iterator[bytes]: ...

    def presign(self, collection_id: str, hash_: str) -> str | None:
        """A URL at the store itself, or None if this server has to serve the bytes."""

    def delete(self, collection_id: str, hash_: str) -> None:
        """The bytes need not be there."""

    def delete_collection(self, collection_id: str) -> None: ...


def open_blobs(location: str) -> Blobs:
    """``location`` is an ``s3://`` URL or a folder."""
    return S3Blobs(location) if location.startswith("s3://") else FolderBlobs(Path(location))


class FolderBlobs:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        DiskFolder(path.parent).sync()

    def put(self, collection_id: str, hash_: str, content: IO[bytes], media_type: str) -> None:
        folder = self._path / collection_id
        folder.mkdir(mode=0o700, exist_ok=True)
        with NamedTemporaryFile(dir=folder, suffix=".tmp", delete=False) as temporary:
            try:
                shutil.copyfileobj(content, temporary, _PIECE_BYTES)
                temporary.flush()
                os.fsync(temporary.fileno())
                os.replace(temporary.name, folder / hash_)
            finally:
                Path(temporary.name).unlink(missing_ok=True)
        DiskFolder(folder).sync()
        DiskFolder(self._path).sync()

    def read(self, collection_id: str, hash_: str) -> Iterator[bytes]:
        with (self._path / collection_id / hash_).open("rb") as file:
            yield from iter(partial(file.read, _PIECE_BYTES), b"")

    def presign(self, collection_id: str, hash_: str) -> None:
        return None

    def delete(self, collection_id: str, hash_: str) -> None:
        (self._path / collection_id / hash_).unlink(missing_ok=True)

    def delete_collection(self, collection_id: str) -> None:
        if (self._path / collection_id).exists():
            shutil.rmtree(self._path / collection_id)


def _require_keys(url: str) -> None:
    """Left to itself, the library would ask the address at which a cloud keeps its metadata."""
    if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() == "false":
        return
    if not any(all(map(os.environ.get, names)) for names in _KEY_SOURCES):
        raise StartupError(
            f"no keys are given for {url}: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
            "AWS_EC2_METADATA_DISABLED=false to use this machine's role"
        )


class S3Blobs:
    """``url`` is ``s3://bucket/prefix``; the rest comes from the usual ``AWS_`` variables."""

    def __init__(self, url: str) -> None:
        from obstore.exceptions import BaseError
        from obstore.store import S3Store

        _require_keys(url)
        # Naming such an endpoint is asking for it. Keys sign requests, and are never sent.
        in_clear = any(os.environ.get(name, "").startswith("http://") for name in _ENDPOINTS)
        try:
            self._bucket = S3Store.from_url(
                url,
                client_options={"allow_http": True} if in_clear else None,
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=45)},
            )
            self._bucket.list_with_delimiter("probe")  # fail now, not at the first upload
        except (BaseError, FileNotFoundError) as error:
            raise StartupError(f"cannot open {url}: {str(error).splitlines()[0]}") from error

    def put(self, collection_id: str, hash_: str, content: IO[bytes], media_type: str) -> None:
        attributes = {"Content-Type": media_type, "Content-Disposition": attachment(hash_)}
        pieces = iter(partial(content.read, _PIECE_BYTES), b"")
        self._bucket.put(
            f"{collection_id}/{hash_}", pieces, attributes=attributes, max_concurrency=2
        )

    def read(self, collection_id: str, hash_: str) -> Iterator[bytes]:
        # A timeout covers the whole of a request, so none may stay open for a slow reader.
        path = f"{collection_id}/{hash_}"
        size = self._bucket.head(path)["size"]
        for start in range(0, size, _RANGE_BYTES):
            end = min(start + _RANGE_BYTES, size)
            fetched = BytesIO(self._bucket.get_range(path, start=start, end=end))
            yield from iter(partial(fetched.read, _PIECE_BYTES), b"")

    def presign(self, collection_id: str, hash_: str) -> str:
        from obstore import sign

        lifetime = timedelta(seconds=SIGNED_URL_SECONDS)
        return sign(self._bucket, "GET", f"{collection_id}/{hash_}", lifetime)

    def delete(self, collection_id: str, hash_: str) -> None:
        self._bucket.delete(f"{collection_id}/{hash_}")

    def delete_collection(self, collection_id: str) -> None:
        for page in self._bucket.list(collection_id, chunk_size=1000):
            self._bucket.delete([found["path"] for found in page])
