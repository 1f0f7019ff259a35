"""Every records route, with its cost against the rate limit and the body that it takes."""

from collections.abc import Callable
from functools import partial
from typing import Any, Final

from attrs import field, frozen

from ud_proto.api.http import Response
from ud_proto.api.records import (
    changes,
    collections,
    export,
    files,
    lookups,
    pack,
    push,
    records,
    schemas,
    stewards,
    uploads,
    versions,
)
from ud_proto.api.records.call import RecordsCall
from ud_proto.records import LIMITS
from ud_proto.records.plans import PushOpening

SMALL_BODY_BYTES: Final = 256 * 1024


@frozen
class RecordsEndpoint:
    """What ``RecordsApi`` makes a ``Route`` of. ``described`` is that route's further fields.

    A large body is read only from a caller who may write to the collection in the path, unless
    ``room`` is given: that admits the sender, and says how many bytes they may send.
    """

    method: str
    path: str
    handler: Callable[[RecordsCall], Response]
    cost: int = 1
    signed_in: bool = False
    body_bytes: int = SMALL_BODY_BYTES
    room: Callable[[RecordsCall], int] | None = None
    described: dict[str, Any] = field(factory=dict)


def _endpoint(
    method: str,
    path: str,
    handler: Callable[[RecordsCall], Response],
    response: Any = dict[str, Any],
    *,
    cost: int = 1,
    signed_in: bool = False,
    body_bytes: int = SMALL_BODY_BYTES,
    room: Callable[[RecordsCall], int] | None = None,
    **described: Any,
) -> RecordsEndpoint:
    described["response"] = response
    return RecordsEndpoint(
        method, f"/api/{path}", handler, cost, signed_in, body_bytes, room, described
    )


_get = partial(_endpoint, "GET")
_write = partial(_endpoint, signed_in=True)
_batch = partial(_write, "POST", request=bytes, body_bytes=LIMITS.batch_bytes)

_C = "collections/{owner}/{slug}"
_V = _C + "/versions/{version}"
_S = _C + "/push/{session}"

_LIST = list[dict[str, Any]]
_BY_OFFSET = {"limit": int, "offset": int}
_BY_CURSOR = {"limit": int, "cursor": str}

ENDPOINTS: Final = (
    _endpoint("POST", "records/batch", lookups.batch, bytes, cost=5, request=lookups.HashesRequest),
    _get("records/{hash}/provenance", lookups.provenance, cost=5),
    _get("records/{hash}/first", lookups.first),
    _get(
        "schemas",
        schemas.search,
        _LIST | dict[str, Any],
        query={"q": str, "label": str, "slug": str, "schema_hash": str, **_BY_OFFSET},
    ),
    _get("schemas/{hash}", schemas.get),
    _write(
        "POST",
        "schemas/{hash}/labels",
        schemas.add_label,
        request=schemas.LabelRequest,
        status=201,
        other_statuses=(200,),
    ),
    _endpoint("DELETE", "schemas/{hash}/labels/{label*}", stewards.remove_label),
    _get("admin/denylist", stewards.blocked, _LIST),
    _endpoint("POST", "admin/denylist", stewards.block, request=stewards.BlockRequest, status=201),
    _endpoint("DELETE", "admin/denylist/{hash}", stewards.unblock),
    _get("accounts/me", collections.me, signed_in=True),
    _get("accounts/{owner}/collections", collections.of_account, _LIST),
    _write(
        "POST",
        "accounts/{owner}/collections",
        collections.create,
        request=collections.NewCollection,
        status=201,
    ),
    _get(
        "blobs/{id}/{hash}",
        files.download_signed,
        bytes,
        cost=0,  # its redirect has paid
        query={"expires": int, "signature": str},
    ),
    _endpoint(
        "PUT",
        "blobs/{id}/uploads/{upload}",
        uploads.receive,
        cost=0,  # the start of its upload has paid
        request=bytes,
        room=uploads.room,
        query={"expires": int, "signature": str},
    ),
    _get(
        "collections",
        collections.search,
        query={"q": str, "owner": str, "mine": bool, "sort": str, **_BY_OFFSET},
    ),
    _get("collections/files/{hash}", files.download_from_any, bytes, other_statuses=(302,)),
    _get(_C, collections.get),
    _write("PATCH", _C, collections.change, request=collections.CollectionChanges),
    _write("DELETE", _C, collections.delete, query={"unused": bool}),
    _get(_C + "/schemas", schemas.of_collection, query={"version": str, "raw": bool}),
    _get(_C + "/log", versions.log, query={"after": int, "limit": int}),
    _get(_C + "/export", export.export, bytes, cost=20, query={"version": str, "format": str}),
    _get(_C + "/records/{type}/{id*}/history", changes.history, cost=5),
    _get(_C + "/files/{hash}", files.download, bytes, other_statuses=(302,)),
    _get(_C + "/files/{hash}/link", files.link),
    _write(
        "PUT",
        _C + "/files/{hash}",
        files.upload,
        request=bytes,
        body_bytes=LIMITS.file_bytes,
        status=201,
    ),
    _write("POST", _C + "/files/uploads", uploads.begin, request=uploads.NewUpload, status=201),
    _write("POST", _C + "/files/uploads/{upload}/complete", uploads.complete, status=202),
    _get(_C + "/files/uploads/{upload}", uploads.status, signed_in=True),
    _write("POST", _C + "/push", push.begin, request=PushOpening, body_bytes=LIMITS.open_bytes),
    _batch(_S + "/records", push.upload_records),
    _batch(_S + "/deletes", push.upload_deletes),
    _batch(_S + "/names", push.upload_names, request=dict[str, list[str]]),
    _write(
        "POST",
        _S + "/commit",
        push.finish,
        query={"async": bool},
        status=201,
        other_statuses=(202,),
    ),
    _get(_S, push.status, signed_in=True),
    _write("DELETE", _S, push.abandon),
    _get(_C + "/versions", versions.newest_first, _LIST, query=_BY_OFFSET),
    _get(_V, versions.get),
    _get(_V + "/records", records.page, query={"type": str, **_BY_OFFSET, **_BY_CURSOR}),
    _get(_V + "/records/{type}/{id*}", records.get),
    _get(
        _V + "/records.ndjson",
        records.ndjson,
        bytes,
        cost=10,
        query={"type": str, "after_type": str, "after": str},
    ),
    _get(_V + "/records.ndjson.gz", records.ndjson_gz, bytes, cost=10, query={"type": str}),
    _get(_V + "/diff", changes.diff, cost=5, query={"from": str, **_BY_CURSOR}),
    _get(_V + "/manifest", changes.manifest, query={"since": str, **_BY_CURSOR}),
    _get(_V + "/files", files.of_version, _LIST, query=_BY_OFFSET),
    _get(_V + "/pack", pack.pack, bytes, cost=10, query={"base": str, "sets": str}),
)
