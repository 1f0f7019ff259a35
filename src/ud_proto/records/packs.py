"""The names of a pack's objects, and reading a whole version out of one without trusting it."""

import gzip
import heapq
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import orjson

from ud_proto.records import trees
from ud_proto.records.canonical import sha256_hex
from ud_proto.records.errors import VerificationError
from ud_proto.records.lines import MAX_RECORD_BYTES, check_type, data_text
from ud_proto.records.versions import HASH_PREFIX, AccessSet

SCHEMA = "schemas/{}.json"
NODE = "nodes/{}"
BODY = "bodies/{}.ndjson.gz"
RECORD = "records/{}.json.gz"
PRIVATE = "private/{}.json"
ROOT = "roots/{}.json"

# A full leaf of the longest ids, every byte escaped, is under this.
_MAX_NODE_BYTES = 64 * 1024 * 1024
_REFERENCE_BYTES = 80
_WRONG_SHAPE = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


class Pack:
    """``read`` gives an object by name, or None. Every method raises VerificationError."""

    def __init__(self, read: Callable[[str], bytes | None], version_hash: str) -> None:
        self._read = read
        with _well_formed():
            root = self._document(ROOT, version_hash.removeprefix(HASH_PREFIX))
            self.metadata: dict[str, Any] | None = root["metadata"]
            self.sets = {False: AccessSet.from_document(root["public"])}
            commitment = root["private"]
            if commitment and read(PRIVATE.format(commitment)) is not None:
                self.sets[True] = AccessSet.from_document(self._document(PRIVATE, commitment))
            self.complete = commitment is None or True in self.sets
            self.schemas: dict[str, Any] = {}
            for access_set in self.sets.values():
                for slug, hash_ in access_set.schemas.items():
                    check_type(slug)  # receivers name files after it
                    self.schemas[slug] = self._document(SCHEMA, hash_)

    def records(self, slug: str) -> Iterator[tuple[str, bool, bytes]]:
        """Each record's id, privacy and canonical text, in order of id."""
        return heapq.merge(*(self._records(slug, private) for private in self.sets))

    def files(self) -> Iterator[str]:
        """The hash of each file, once for every set that holds it."""
        for access_set in self.sets.values():
            with _well_formed():
                for _, entries in self._verified_leaves(access_set.files):
                    yield from (hash_ for hash_, _ in entries)

    def _records(self, slug: str, private: bool) -> Iterator[tuple[str, bool, bytes]]:
        with _well_formed():
            for leaf, entries in self._verified_leaves(self.sets[private].tree(slug)):
                limit = sum(size + _REFERENCE_BYTES for _, _, size in entries)
                lines = _inflate(self._object(BODY, leaf), limit).split(b"\n")[:-1]
                for (id_, hash_, size), text in zip(entries, lines, strict=True):
                    if text.startswith(b'{"$ref"'):
                        text = _inflate(self._object(RECORD, hash_), MAX_RECORD_BYTES)
                    if (sha256_hex(text), len(text)) != (hash_, size):
                        raise VerificationError(f"the record {id_!r} does not match its hash")
                    data_text(text, id_, slug)
                    yield id_, private, text

    def _verified_leaves(self, tree: trees.Summary) -> Iterator[tuple[str, list[trees.TreeEntry]]]:
        if trees.build(self._ascending_entries(tree)) != tree:
            raise VerificationError(f"the tree {tree.root} is not the tree of its entries")
        return self._leaves(tree.root)

    def _ascending_entries(self, tree: trees.Summary) -> Iterator[trees.TreeEntry]:
        previous = ""
        for _, entries in self._leaves(tree.root):
            for entry in entries:
                if entry[0] <= previous:
                    raise VerificationError(f"the tree {tree.root} is out of order")
                previous = entry[0]
                yield entry

    def _leaves(self, hash_: str | None) -> Iterator[tuple[str, list[trees.TreeEntry]]]:
        if hash_ is None:
            return
        node = _verified(NODE, hash_, _inflate(self._object(NODE, hash_), _MAX_NODE_BYTES))
        if node["t"] == "leaf":
            yield hash_, node["e"]
        else:
            for child in node["e"]:
                yield from self._leaves(child[1])

    def _document(self, kind: str, hash_: str) -> Any:
        return _verified(kind, hash_, self._object(kind, hash_))

    def _object(self, kind: str, hash_: str) -> bytes:
        found = self._read(kind.format(hash_))
        if found is None:
            raise VerificationError(f"the pack lacks {kind.format(hash_)}")
        return found


def _verified(kind: str, hash_: str, text: bytes) -> Any:
    if sha256_hex(text) != hash_:
        raise VerificationError(f"{kind.format(hash_)} does not match its hash")
    return orjson.loads(text)


def _inflate(compressed: bytes, limit: int) -> bytes:
    # Whatever is cut off at the limit then fails its hash.
    return gzip.GzipFile(fileobj=BytesIO(compressed)).read(limit)


@contextmanager
def _well_formed() -> Iterator[None]:
    try:
        yield
    except (*_WRONG_SHAPE, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise VerificationError(f"the pack is malformed: {error!r}") from error
