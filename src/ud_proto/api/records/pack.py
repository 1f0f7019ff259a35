"""A pack: the objects of a version that its base lacks."""

from collections.abc import Iterator

import orjson
from attrs import evolve

from ud_proto.api.http import Response
from ud_proto.api.records.archives import TAR_END, tar_file, tar_gzipped
from ud_proto.api.records.call import RecordsCall
from ud_proto.api.records.replies import streamed
from ud_proto.records import RecordsError, canonical, packs, root_document, sha256_hex, trees
from ud_proto.records.differences import spans_lacking
from ud_proto.records.versions import FILES, HASH_PREFIX, private_document
from ud_proto.records.views import VersionView
from ud_proto.records.visibility import BOTH_SETS, PUBLIC_SET

_SETS = {"public": PUBLIC_SET, "all": BOTH_SETS}


def pack(call: RecordsCall) -> Response:
    """A tar of the trees and records that ``base`` lacks."""
    collection = call.collection()
    asked = call.query.get("sets") or "public"
    if asked not in _SETS:
        raise RecordsError(400, '"sets" must be "public" or "all"')
    if asked == "all" and True not in collection.readable_sets(call.caller):
        raise RecordsError(403, "Not authorized")
    view, base_name = evolve(call.view(collection), sets=_SETS[asked]), call.query.get("base")
    base = call.view(collection, base_name) if base_name else call.view_at(collection, 0)
    base = evolve(base, sets=view.sets)
    for entry in view.withheld:
        for span in spans_lacking(view, base.version, entry.private, entry.type):
            if span.interior is None and span.after < entry.id <= (span.last or entry.id):
                raise _unavailable()
    headers = [
        ("content-type", "application/x-tar"),
        ("x-underlay-version", view.version.hash or ""),
        ("x-underlay-base", base.version.hash or ""),
        ("x-underlay-sets", asked),
    ]
    return streamed(headers, _members(view, base, collection.salt))


def _unavailable() -> RecordsError:
    return RecordsError(451, "This version holds a record that is unavailable")


def _members(view: VersionView, base: VersionView, salt: str) -> Iterator[bytes]:
    version = view.version
    for hash_ in sorted(set(view.schemas.values()) - set(base.schemas.values())):
        text = view.document(hash_)
        yield from tar_file(packs.SCHEMA.format(hash_), text)
    for private in view.sets:
        one_set = evolve(view, sets=(private,))
        for type_ in [*one_set.schemas, FILES]:
            for span in spans_lacking(view, base.version, private, type_):
                if span.interior is None:
                    yield from _leaf(one_set, type_, span)
                else:
                    yield from tar_gzipped(packs.NODE.format(span.hash), [span.interior])
    hidden = private_document(version.sets[True], salt)
    if hidden and True in view.sets:
        text = canonical(hidden)
        yield from tar_file(packs.PRIVATE.format(sha256_hex(text)), text)
    metadata = orjson.loads(view.metadata())
    root = root_document(metadata, version.sets[False], version.sets[True], salt)
    bare_hash = (version.hash or "").removeprefix(HASH_PREFIX)
    yield from tar_file(packs.ROOT.format(bare_hash), canonical(root))
    yield TAR_END


def _leaf(view: VersionView, type_: str, span: trees.Span) -> Iterator[bytes]:
    entries = list(view.scan(type_, span.after, span.last))
    text = trees.leaf_text(
        [(e.hash, e.size) if type_ == FILES else (e.id, e.hash, e.size) for e in entries]
    )
    if sha256_hex(text) != span.hash:
        raise _unavailable()  # blocked since the pack began
    yield from tar_gzipped(packs.NODE.format(span.hash), [text])
    if type_ == FILES:
        return
    # Large records travel alone, which bounds the size of a body.
    for entry in entries:
        if entry.inline is None:
            yield from tar_gzipped(packs.RECORD.format(entry.hash), [view.store.text_of(entry)])
    lines = ((e.inline or orjson.dumps({"$ref": e.hash})) + b"\n" for e in entries)
    yield from tar_gzipped(packs.BODY.format(span.hash), lines)
