"""Uploading a large file: ask for a URL, PUT the bytes to it, and complete the upload."""

from typing import Annotated
from urllib.parse import urlencode

import msgspec

from ud_proto.api.http import Response
from ud_proto.api.records.call import RecordsCall
from ud_proto.api.records.replies import json_response
from ud_proto.naming import parse_guid
from ud_proto.records import RecordsAccess, RecordsError
from ud_proto.records.canonical import bare_hash
from ud_proto.records.collections import StoredCollection
from ud_proto.records.downloads import check_link, inert_media_type, sign_link
from ud_proto.records.file_uploads import UPLOAD_URL_SECONDS, FileUpload, check_size


class NewUpload(msgspec.Struct, rename="camel"):
    hash: str
    size: Annotated[int, msgspec.Meta(ge=0)]
    mime_type: str | None = None


def begin(call: RecordsCall) -> Response:
    """Start the upload of a large file, and get the URL to PUT its bytes to."""
    collection, asked = call.collection(RecordsAccess.WRITE), call.json(NewUpload)
    if not (hash_ := bare_hash(asked.hash.lower())):
        raise RecordsError(400, '"hash" must be a sha256 file hash')
    check_size(asked.size)
    media_type, now_us = inert_media_type(asked.mime_type or ""), call.store.now_us()
    id_ = call.store.begin_upload(collection, hash_, asked.size, media_type, now_us)
    expires, signature = sign_link(
        call.store.link_key(), collection.id, _subject(id_), now_us, UPLOAD_URL_SECONDS
    )
    query = urlencode({"expires": expires, "signature": signature})
    url = f"{call.likely_origin}/api/blobs/{collection.id}/{_subject(id_)}?{query}"
    return json_response({"id": id_, "url": url, "expiresIn": UPLOAD_URL_SECONDS}, 201)


def room(call: RecordsCall) -> int:
    """How many bytes the holder of this URL may send."""
    expires, signature = call.number("expires"), call.query.get("signature", "")
    subject = _subject(call.path["upload"])
    check_link(
        call.store.link_key(), call.path["id"], subject, expires, signature, call.store.now_us()
    )
    return _awaited(call)[1].size


def receive(call: RecordsCall) -> Response:
    """The bytes of a large file, by the signed URL of its upload."""
    collection, upload = _awaited(call)  # ``room`` has checked the URL
    if call.body_digest() != (upload.hash, upload.size):
        call.store.reject_upload(collection, upload, "Hash mismatch")
        raise RecordsError(400, "Hash mismatch")
    call.store.receive_upload(collection, upload, call.body)
    return json_response({"ok": True})


def complete(call: RecordsCall) -> Response:
    """End an upload. Its status is then ``verified`` or ``failed``."""
    collection = call.collection(RecordsAccess.WRITE)
    upload = _find(call, collection)
    call.store.complete_upload(collection, upload)
    return json_response({"id": upload.id, "status": "verifying"}, 202)


def status(call: RecordsCall) -> Response:
    """An upload's status, and why it failed."""
    return json_response(_find(call, call.collection(RecordsAccess.WRITE)).shown())


def _subject(upload_id: str) -> str:
    return f"uploads/{upload_id}"


def _find(call: RecordsCall, collection: StoredCollection | None) -> FileUpload:
    id_ = parse_guid(call.path["upload"])
    if not (collection and id_ and (found := call.store.find_upload(collection, id_))):
        raise RecordsError(404, "Upload not found")
    return found


def _awaited(call: RecordsCall) -> tuple[StoredCollection, FileUpload]:
    collection = call.store.collection_by_id(call.path["id"])
    upload = _find(call, collection)
    if upload.status not in ("pending", "received"):
        raise RecordsError(409, "Upload is not pending")
    assert collection
    return collection, upload
