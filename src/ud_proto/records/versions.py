"""A version's two sets, its hash and its semver."""

import re
from collections.abc import Mapping
from typing import Any, Self

from attrs import asdict, field, frozen

from ud_proto.records.canonical import hash_of
from ud_proto.records.trees import EMPTY, Summary

HASH_PREFIX = "ulv2:"
FIRST_SEMVER = "v1.0.0"
# The type under which a set's files are entries. No record type can begin with a dot.
FILES = ".files"

_SEMVER = re.compile(r"v?([0-9]{1,18})\.([0-9]{1,18})\.([0-9]{1,18})")


@frozen
class AccessSet:
    """The public or the private part of a version. ``schemas`` maps each type to a hash."""

    schemas: Mapping[str, str] = field(factory=dict)
    trees: Mapping[str, Summary] = field(factory=dict)
    files: Summary = EMPTY

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> Self:
        types = document["types"].items()
        return cls(
            {slug: entry["schema"] for slug, entry in types},
            {slug: Summary(entry["root"], entry["count"], entry["bytes"]) for slug, entry in types},
            Summary(**document["files"]),
        )

    def document(self) -> dict[str, Any]:
        types = {
            slug: {"schema": schema, **asdict(self.trees[slug])}
            for slug, schema in self.schemas.items()
        }
        return {"types": types, "files": asdict(self.files)}

    def tree(self, slug: str) -> Summary:
        return self.trees.get(slug, EMPTY)


@frozen
class StoredVersion:
    """A published version. ``sets`` has the public set under False and the private under True."""

    collection: int
    seq: int
    sets: dict[bool, AccessSet]
    log_entry: dict[str, Any]
    metadata_hash: str | None = None
    all_files: int = 0
    all_file_bytes: int = 0

    @classmethod
    def before_the_first(cls, collection: int) -> Self:
        return cls(collection, 0, {False: AccessSet(), True: AccessSet()}, {})

    @property
    def semver(self) -> str | None:
        return self.log_entry.get("semver")

    @property
    def hash(self) -> str | None:
        return self.log_entry.get("versionHash")

    @property
    def schemas(self) -> dict[str, str]:
        return {**self.sets[False].schemas, **self.sets[True].schemas}

    def record_count(self, private: bool) -> int:
        return sum(tree.count for tree in self.sets[private].trees.values())

    def tree(self, private: bool, type_: str) -> Summary:
        access_set = self.sets[private]
        return access_set.files if type_ == FILES else access_set.tree(type_)


def private_document(private: AccessSet, salt: str) -> dict[str, Any] | None:
    """What the root commits to. The salt stops an outsider from confirming a guess."""
    if not private.schemas and not private.files.count:
        return None
    return {**private.document(), "salt": salt}


def root_document(
    metadata: dict[str, Any] | None, public: AccessSet, private: AccessSet, salt: str
) -> dict[str, Any]:
    hidden = private_document(private, salt)
    return {
        "underlay": 2,
        "metadata": metadata,
        "public": public.document(),
        "private": hidden and hash_of(hidden),
    }


def version_hash(root: Mapping[str, Any]) -> str:
    return HASH_PREFIX + hash_of(root)


def parse_semver(text: str) -> str | None:
    """The usual spelling of a semver, or None if ``text`` is not one."""
    match = _SEMVER.fullmatch(text)
    return match and "v{}.{}.{}".format(*map(int, match.groups()))


def next_semver(base: str | None, *, schemas_changed: bool, records_changed: bool) -> str:
    if base is None:
        return FIRST_SEMVER
    major, minor, patch = map(int, base[1:].split("."))
    if schemas_changed:
        return f"v{major + 1}.0.0"
    if records_changed:
        return f"v{major}.{minor + 1}.0"
    return f"v{major}.{minor}.{patch + 1}"
