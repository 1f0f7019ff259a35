"""A version as an archive of ordinary files."""

from collections.abc import Iterator

import orjson

from ud_proto.api.http import Response
from ud_proto.api.records.archives import TAR_END, gzipped, tar_file, tar_member
from ud_proto.api.records.call import RecordsCall
from ud_proto.api.records.replies import record_json, streamed
from ud_proto.api.records.summaries import describe, summarise
from ud_proto.api.records.versions import schemas_of
from ud_proto.records import RecordsError
from ud_proto.records.collections import StoredCollection
from ud_proto.records.rows import ListedFile
from ud_proto.records.views import VersionView

_MEDIA_TYPES = {"tar.gz": "application/gzip", "tar": "application/x-tar"}
# What a line has beyond the canonical text.
_LINE_BYTES = len(',"hash":""\n') + 64
_PRIVATE_BYTES = len(',"private":true')


def export(call: RecordsCall) -> Response:
    """A version as a tar of NDJSON and files."""
    collection = call.collection()
    format_ = call.query.get("format") or "tar.gz"
    if format_ not in _MEDIA_TYPES:
        raise RecordsError(400, '"format" must be "tar.gz" or "tar"')
    view = call.view(collection, call.query.get("version") or "latest")
    name = f"{collection.slug}-{view.version.semver}.{format_}"
    headers = [
        ("content-type", _MEDIA_TYPES[format_]),
        ("content-disposition", f'attachment; filename="{name}"'),
    ]
    members = _members(call, collection, view)
    return streamed(headers, members if format_ == "tar" else gzipped(members))


def _members(call: RecordsCall, collection: StoredCollection, view: VersionView) -> Iterator[bytes]:
    blocked = {row.hash for row in call.store.blocked_hashes()}
    metadata = orjson.loads(view.metadata())
    manifest = {
        "collection": describe(call, collection),
        "version": summarise(view) | {"metadata": metadata},
        "schemas": schemas_of(view),
        "files_missing": [],  # a commit is refused until every file is stored
        "files_withheld": [file.hash for file in _files(view) if file.hash in blocked],
    }
    yield from tar_file("manifest.json", orjson.dumps(manifest))
    if isinstance(readme := (metadata or {}).get("readme"), str):
        yield from tar_file("README.md", readme.encode())
    for slug in view.schemas:
        total = view.totals(slug)
        size = total.bytes + total.count * _LINE_BYTES
        size += view.totals(slug, (True,)).count * _PRIVATE_BYTES
        lines = (record_json(call.store, entry) + b"\n" for entry in view.scan(slug))
        yield from tar_member(f"records/{slug}.ndjson", size, lines)
    for hash_, size, *_ in _files(view):
        if hash_ not in blocked:
            content = call.store.read_file(collection, hash_)
            yield from tar_member(f"files/{hash_}", size, content)
    yield TAR_END


def _files(view: VersionView) -> Iterator[ListedFile]:
    after = ""
    while page := view.files(1000, after=after):
        yield from page
        after = page[-1].hash
