"""What a store answers with, other than collections, versions and sessions."""

from typing import NamedTuple


class StoredRecord(NamedTuple):
    """A record in one set. ``inline`` is its text, unless that is long or was not asked for."""

    key: int
    type: str
    id: str
    private: bool
    hash: str
    size: int
    inline: bytes | None


class WithheldRecord(NamedTuple):
    """A blocked record, which the versions from ``added`` and before ``removed`` hold."""

    type: str
    id: str
    private: bool
    added: int
    removed: int
    size: int


class RecordRun(NamedTuple):
    """The versions from ``added`` and before ``removed``, in which one record stayed the same."""

    added: int
    removed: int
    hash: str
    private: bool


class Addition(NamedTuple):
    """A run of a record or a file, with its collection and the version that began it."""

    collection: int
    type: str
    id: str
    added: int
    removed: int
    owner: str
    slug: str
    name: str
    semver: str
    created_at: str


class VersionDate(NamedTuple):
    seq: int
    semver: str
    created_at: str


class ListedFile(NamedTuple):
    hash: str
    size: int
    media_type: str
    references: int  # from the readable records
    names: list[str]


class VisibleSchema(NamedTuple):
    """A schema, by its readable uses. ``holder`` is the key of a collection that has its text."""

    hash: str
    created_at: str
    holder: int
    usage_count: int


class SchemaInHead(NamedTuple):
    """A type that has the schema in the head of a collection."""

    type: str
    semver: str
    owner: str
    slug: str


class BlockedHash(NamedTuple):
    hash: str
    kind: str
    reason: str | None
    created_at: str
