"""Every route, with its cost against the rate limit and the body that it takes."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from attrs import field, frozen

from ud_proto.records import LIMITS
from ud_server.records.routes import (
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
    versions,
)
from ud_server.records.routes.call import Call
from ud_server.records.routes.replies import Reply

SMALL_BODY_BYTES = 256 * 1024


def _pattern(template: str) -> re.Pattern[str]:
    # An id or a label may hold slashes, escaped or not.
    parts = re.sub(r":(\w+)", r"(?P<\1>[^/]+)", template.replace(".", r"\."))
    return re.compile("/api/" + re.sub(r"\*(\w+)", r"(?P<\1>.+)", parts))


@frozen
class Route:
    """A large body is read only from a caller who may write to the collection in the path."""

    method: str
    pattern: re.Pattern[str] = field(converter=_pattern)
    handler: Callable[[Call], Reply]
    cost: int = 1
    signed_in: bool = False
    body_bytes: int = SMALL_BODY_BYTES


_C = "collections/:owner/:slug"
_V = f"{_C}/versions/:version"
_S = f"{_C}/push/:session"

ROUTES = (
    Route("POST", "records/batch", lookups.batch, cost=5),
    Route("GET", "records/:hash/provenance", lookups.provenance, cost=5),
    Route("GET", "records/:hash/first", lookups.first),
    Route("GET", "schemas", schemas.search),
    Route("GET", "schemas/:hash", schemas.get),
    Route("POST", "schemas/:hash/labels", schemas.add_label, signed_in=True),
    Route("DELETE", "schemas/:hash/labels/*label", stewards.remove_label),
    Route("GET", "admin/denylist", stewards.blocked),
    Route("POST", "admin/denylist", stewards.block),
    Route("DELETE", "admin/denylist/:hash", stewards.unblock),
    Route("GET", "accounts/me", collections.me, signed_in=True),
    Route("GET", "accounts/:owner/collections", collections.of_account),
    Route("POST", "accounts/:owner/collections", collections.create, signed_in=True),
    Route("GET", "blobs/:id/:hash", files.download_signed, cost=0),  # its redirect has paid
    Route("GET", "collections", collections.search),
    Route("GET", "collections/files/:hash", files.download_from_any),
    Route("GET", _C, collections.get),
    Route("PATCH", _C, collections.change, signed_in=True),
    Route("DELETE", _C, collections.delete, signed_in=True),
    Route("GET", f"{_C}/schemas", schemas.of_collection),
    Route("GET", f"{_C}/log", versions.log),
    Route("GET", f"{_C}/export", export.export, cost=20),
    Route("GET", f"{_C}/records/:type/*id/history", changes.history, cost=5),
    Route("GET", f"{_C}/files/:hash", files.download),
    Route("PUT", f"{_C}/files/:hash", files.upload, signed_in=True, body_bytes=LIMITS.file_bytes),
    Route("POST", f"{_C}/push", push.begin, signed_in=True, body_bytes=LIMITS.open_bytes),
    Route(
        "POST", f"{_S}/records", push.upload_records, signed_in=True, body_bytes=LIMITS.batch_bytes
    ),
    Route(
        "POST", f"{_S}/deletes", push.upload_deletes, signed_in=True, body_bytes=LIMITS.batch_bytes
    ),
    Route("POST", f"{_S}/commit", push.finish, signed_in=True),
    Route("GET", _S, push.status, signed_in=True),
    Route("DELETE", _S, push.abandon, signed_in=True),
    Route("GET", f"{_C}/versions", versions.newest_first),
    Route("GET", _V, versions.get),
    Route("GET", f"{_V}/records", records.page),
    Route("GET", f"{_V}/records/:type/*id", records.get),
    Route("GET", f"{_V}/records.ndjson", records.ndjson, cost=10),
    Route("GET", f"{_V}/records.ndjson.gz", records.ndjson_gz, cost=10),
    Route("GET", f"{_V}/diff", changes.diff, cost=5),
    Route("GET", f"{_V}/manifest", changes.manifest),
    Route("GET", f"{_V}/files", files.of_version),
    Route("GET", f"{_V}/pack", pack.pack, cost=10),
)


def find_route(method: str, path: str) -> tuple[Route | None, dict[str, str]]:
    for route in ROUTES:
        if route.method == method and (match := route.pattern.fullmatch(path)):
            return route, {name: unquote(part) for name, part in match.groupdict().items()}
    return None, {}
