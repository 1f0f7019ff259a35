"""Uploading files, and handing out short-lived URLs for them."""

from urllib.parse import urlencode

from ud_proto.api.http import Response
from ud_proto.api.records.call import RecordsCall
from ud_proto.api.records.replies import LazyResponse, json_response
from ud_proto.records import RecordsAccess, RecordsError
from ud_proto.records.canonical import bare_hash
from ud_proto.records.collections import StoredCollection
from ud_proto.records.downloads import attachment, check_link, inert_media_type, sign_link
from ud_proto.records.visibility import BOTH_SETS, ReadableSets

_REDIRECT_CACHING = ("cache-control", "private, max-age=240")


def upload(call: RecordsCall) -> Response:
    """Store a file under its hash, for a push to refer to."""
    collection = call.collection(RecordsAccess.WRITE)
    hash_, size = call.body_digest()
    if hash_ != _hash_in_path(call):
        raise RecordsError(400, "Hash mismatch")
    call.store.put_file(collection, hash_, call.body, size, inert_media_type(call.content_type))
    return json_response({"hash": hash_, "status": "stored", "size": size}, 201)


def of_version(call: RecordsCall) -> Response:
    """A version's files."""
    found = call.view(call.collection()).files(call.limit(10_000, 10_000), call.offset())
    names = ("hash", "size", "mediaType", "referenceCount", "names")
    return json_response([dict(zip(names, file, strict=True)) for file in found])


def download(call: RecordsCall) -> Response:
    """Redirect to a short-lived URL for one of a collection's files."""
    collection = call.collection()
    return _redirect(call, collection, collection.readable_sets(call.caller))


def link(call: RecordsCall) -> Response:
    """The URL that a download redirects to, for a web page, which cannot read a redirect."""
    collection = call.collection()
    _content(call, collection, collection.readable_sets(call.caller))  # for its refusals
    return json_response({"url": _signed_url(call, collection, unnamed="true")})


def download_from_any(call: RecordsCall) -> Response:
    """Redirect to a short-lived URL for a file of any readable collection."""
    hash_ = _hash_in_path(call)
    holder = call.store.collection_with_file(call.caller, hash_) if hash_ else None
    return _redirect(call, call.store.collection_by_id(holder or ""), BOTH_SETS)


def download_signed(call: RecordsCall) -> Response:
    """A file that is kept in a folder, by the signed link that a redirect gave."""
    collection_id, hash_, expires = call.path["id"], call.path["hash"], call.number("expires")
    key, signature = call.store.link_key(), call.query.get("signature", "")
    check_link(key, collection_id, hash_, expires, signature, call.store.now_us())
    return _content(call, call.store.collection_by_id(collection_id), BOTH_SETS)


def _hash_in_path(call: RecordsCall) -> str:
    return bare_hash(call.path["hash"].lower())


def _content(
    call: RecordsCall, collection: StoredCollection | None, sets: ReadableSets
) -> Response:
    hash_ = _hash_in_path(call)
    file = collection and call.store.published_file(collection, hash_, sets)
    if not (collection and file):
        raise RecordsError(404, "File not found")
    if call.store.is_blocked(hash_):
        raise RecordsError(451, "This file is unavailable")
    size, media_type = file
    # A name given here would override the one that a page's link asks for.
    disposition = "attachment" if call.query.get("unnamed") == "true" else attachment(hash_)
    headers = [
        ("content-type", media_type),
        ("content-disposition", disposition),
        ("content-security-policy", "sandbox; default-src 'none'"),
    ]
    return LazyResponse(200, headers, chunks=call.store.read_file(collection, hash_), length=size)


def _redirect(
    call: RecordsCall, collection: StoredCollection | None, sets: ReadableSets
) -> Response:
    content = _content(call, collection, sets)
    if call.head_only:
        return content
    assert collection
    return Response(302, [("location", _signed_url(call, collection)), _REDIRECT_CACHING])


def _signed_url(call: RecordsCall, collection: StoredCollection, **more: str) -> str:
    hash_ = _hash_in_path(call)
    url = call.store.presigned_url(collection, hash_)
    if url is None:
        key = call.store.link_key()
        expires, signature = sign_link(key, collection.id, hash_, call.store.now_us())
        query = {"expires": expires, "signature": signature, **more}
        url = f"{call.origin}/api/blobs/{collection.id}/{hash_}?{urlencode(query)}"
    return url
