"""Uploading files, and handing out short-lived URLs for them."""

import hashlib
import os
from urllib.parse import urlencode

from ud_proto.api.http import Response
from ud_proto.records import Access, RecordsError
from ud_proto.records.canonical import bare_hash
from ud_proto.records.downloads import attachment, check_link, inert_media_type, sign_link
from ud_server.http import json_response
from ud_server.records.routes.call import Call
from ud_server.records.routes.replies import Reply, Stream
from ud_server.records.store import collections, denylist, files, lookups
from ud_server.records.store.collections import Collection

_REDIRECT_CACHING = ("cache-control", "private, max-age=240")


def upload(call: Call) -> Reply:
    collection = call.collection(Access.WRITE)
    hash_ = hashlib.file_digest(call.body, "sha256").hexdigest()  # type: ignore[call-overload]
    if hash_ != _hash_in_path(call):
        raise RecordsError(400, "Hash mismatch")
    size = call.body.seek(0, os.SEEK_END)
    call.body.seek(0)
    media_type = inert_media_type(call.content_type)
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
    key, signature = call.store.secrets.url_key, call.query.get("signature", "")
    check_link(key, collection_id, hash_, expires, signature, call.store.clock())
    return _content(call, collections.by_id(call.sql, collection_id), (False, True))


def _hash_in_path(call: Call) -> str:
    return bare_hash(call.path["hash"].lower())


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
        key = call.store.secrets.url_key
        expires, signature = sign_link(key, collection.id, hash_, call.store.clock())
        query = {"expires": expires, "signature": signature}
        url = f"{call.origin}/api/blobs/{collection.id}/{hash_}?{urlencode(query)}"
    return Response(302, [("location", url), _REDIRECT_CACHING])
