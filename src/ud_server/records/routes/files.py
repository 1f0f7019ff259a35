"""Uploading files, and handing out short-lived URLs for them."""

import hashlib
import hmac
import os
import re
from urllib.parse import urlencode

from ud_proto.api.http import Response
from ud_proto.records import Access, RecordsError
from ud_proto.records.canonical import is_hash
from ud_server.http import json_response
from ud_server.records.blobs import SIGNED_URL_SECONDS, attachment
from ud_server.records.routes.call import Call
from ud_server.records.routes.replies import Reply, Stream
from ud_server.records.store import collections, denylist, files, lookups
from ud_server.records.store.collections import Collection

_OPAQUE = "application/octet-stream"
_MEDIA_TYPE = re.compile(r"[a-z0-9][a-z0-9!#$&^_.+-]{0,126}/[a-z0-9][a-z0-9!#$&^_.+-]{0,126}")
# Types that a browser would run, or load as a script or style of the origin that serves them.
_ACTIVE = re.compile(r"html|[/+]xml|xsl|svg|script|text/css|multipart/")
_REDIRECT_CACHING = ("cache-control", "private, max-age=240")


def upload(call: Call) -> Reply:
    collection = call.collection(Access.WRITE)
    hash_ = hashlib.file_digest(call.body, "sha256").hexdigest()  # type: ignore[call-overload]
    if hash_ != _hash_in_path(call):
        raise RecordsError(400, "Hash mismatch")
    size = call.body.seek(0, os.SEEK_END)
    call.body.seek(0)
    media_type = call.content_type.partition(";")[0].strip().lower()
    if not _MEDIA_TYPE.fullmatch(media_type) or _ACTIVE.search(media_type):
        media_type = _OPAQUE
    call.store.blobs.put(collection.id, hash_, call.body, media_type)
    try:
        files.note_upload(call.sql, collection, hash_, size, media_type)
    except RecordsError:
        call.store.blobs.delete_collection(collection.id)  # it was deleted meanwhile
        raise
    return json_response({"hash": hash_, "status": "stored", "size": size}, 201)


def of_version(call: Call) -> Reply:
    found = call.view(call.collection()).files(call.limit(10_000, 10_000), call.offset())
    names = ("hash", "size", "mediaType", "referenceCount")
    return json_response([dict(zip(names, file, strict=True)) for file in found])


def download(call: Call) -> Reply:
    collection = call.collection()
    return _redirect(call, collection, call.sets(collection))


def download_from_any(call: Call) -> Reply:
    hash_ = _hash_in_path(call)
    holder = lookups.collection_with_file(call.sql, call.caller, hash_) if hash_ else None
    return _redirect(call, collections.by_id(call.sql, holder or ""), (False, True))


def download_signed(call: Call) -> Reply:
    """What a presigned URL is to S3, for files that are kept in a folder."""
    collection_id, hash_, expires = call.path["id"], call.path["hash"], call.number("expires")
    expected = _signature(call, collection_id, hash_, expires).encode()
    genuine = hmac.compare_digest(expected, call.query.get("signature", "").encode())
    if not genuine or expires * 1_000_000 <= call.store.clock():
        raise RecordsError(403, "This link is invalid or has expired")
    return _content(call, collections.by_id(call.sql, collection_id), (False, True))


def _hash_in_path(call: Call) -> str:
    """Empty if it is malformed."""
    hash_ = call.path["hash"].lower().removeprefix("sha256:")
    return hash_ if is_hash(hash_) else ""


def _content(call: Call, collection: Collection | None, sets: tuple[bool, ...]) -> Stream:
    hash_ = _hash_in_path(call)
    file = collection and files.published(call.sql, collection, hash_, sets)
    if not (collection and file):
        raise RecordsError(404, "File not found")
    if denylist.is_blocked(call.sql, hash_):
        raise RecordsError(451, "This file is unavailable")
    headers = [
        ("content-type", file.media_type),
        ("content-disposition", attachment(hash_)),
        ("content-security-policy", "sandbox; default-src 'none'"),
    ]
    return Stream(headers, call.store.blobs.read(collection.id, hash_), file.size)


def _redirect(call: Call, collection: Collection | None, sets: tuple[bool, ...]) -> Reply:
    content = _content(call, collection, sets)
    if call.head_only:
        return content
    assert collection
    hash_ = _hash_in_path(call)
    url = call.store.blobs.presign(collection.id, hash_)
    if url is None:
        expires = call.store.clock() // 1_000_000 + SIGNED_URL_SECONDS
        query = {"expires": expires, "signature": _signature(call, collection.id, hash_, expires)}
        url = f"{call.origin}/api/blobs/{collection.id}/{hash_}?{urlencode(query)}"
    return Response(302, [("location", url), _REDIRECT_CACHING])


def _signature(call: Call, collection_id: str, hash_: str, expires: int) -> str:
    signed = f"{collection_id}/{hash_}/{expires}".encode()
    return hmac.new(call.store.secrets.url_key, signed, "sha256").hexdigest()
