"""The records API's answers. Members that a class does not name are ignored."""

from typing import Any

from attrs import Factory, define


@define
class Owner:
    id: str
    handle: str
    name: str


@define
class Head:
    semver: str
    hash: str


@define
class Collection:
    id: str
    owner: Owner
    slug: str
    name: str
    description: str | None
    visibility: str
    created_at: str
    updated_at: str
    version_count: int
    head: Head | None


@define
class ListedCollection:
    id: str
    owner_slug: str
    slug: str
    name: str
    public: bool
    latest_version: str | None
    record_count: int
    file_count: int
    total_bytes: int
    updated_at: str


@define
class VersionSummary:
    semver: str
    hash: str
    base_semver: str | None
    message: str | None
    created_at: str
    record_count: int
    file_count: int
    total_bytes: int
    type_counts: dict[str, int]


@define
class Version(VersionSummary):
    metadata: dict[str, Any] | None
    schemas: dict[str, dict[str, Any]]


@define
class Log:
    """Entries stay as they were sent, since their signatures cover every member."""

    collection: dict[str, Any]
    head: dict[str, Any] | None
    entries: list[dict[str, Any]]


@define
class ManifestEntry:
    id: str
    type: str
    hash: str
    private: bool = False


@define
class Record:
    id: str
    type: str
    data: Any
    hash: str
    private: bool = False


@define
class RecordChange:
    """``change`` is added, updated or removed. A removal has no ``data``.

    ``now_private`` is None unless an update moved the record between the sets.
    """

    change: str
    id: str
    type: str
    data: Any = None
    now_private: bool | None = None


@define
class File:
    hash: str
    size: int
    media_type: str
    reference_count: int
    names: list[str] = Factory(list)


@define
class Counts:
    added: int = 0
    removed: int = 0
    updated: int = 0


@define
class Committed:
    semver: str
    hash: str
    record_count: int
    file_count: int
    changes: Counts


@define
class PushSession:
    collection: str
    id: str
    base: str | None
    needed_files: list[str]
    limits: dict[str, int]


@define
class Upload:
    """A large file's. ``url`` takes its bytes, and needs no token."""

    id: str
    url: str


@define
class Reference:
    owner: str
    collection: str
    collection_name: str
    semver: str
    version_created_at: str


@define
class Provenance:
    hash: str
    record_id: str
    type: str
    data: Any
    size: int
    first_seen: str
    references: list[Reference]
    truncated: bool = False  # whether more versions hold it than are listed


@define
class FirstAppearance:
    hash: str
    kind: str
    owner: str
    collection: str
    semver: str
    created_at: str
    type: str | None = None
    id: str | None = None


@define
class FoundSchema:
    id: str
    schema: dict[str, Any]
    created_at: str
    labels: list[str]


@define
class Label:
    label: str
    created_at: str


@define
class SchemaUse:
    slug: str
    semver: str
    collection: str


@define
class SchemaDetails:
    id: str
    schema: dict[str, Any]
    created_at: str
    labels: list[Label]
    usage: list[SchemaUse]
