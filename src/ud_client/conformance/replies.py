"""The replies as the reference page draws them. Further fields are ignored."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field

Stage = Literal["alive", "deleted", "shredded"]
Rank = tuple[int, int, datetime, str]


class _Reply(Struct, rename="camel"):
    pass


class Identified(_Reply):
    id: str


class ErrorReply(_Reply):
    error: str
    message: str


class Certificate(_Reply):
    invocation: str
    usn: int


class Stamp(_Reply):
    version: int
    at: Annotated[datetime, Meta(tz=True)]
    origin: str
    cert: Certificate
    local_usn: int
    revocation: int = 0  # our addition: it rises with each write that takes access away

    @property
    def rank(self) -> Rank:
        """The part that decides merges."""
        return self.revocation, self.version, self.at, self.origin


class Value(_Reply):
    value: str
    stamp: Stamp
    meta: dict[str, list[str]] = field(default_factory=dict)
    ref_path: str | UnsetType | None = UNSET
    ref_state: str | UnsetType = UNSET


class Absence(_Reply):
    key: str | None
    stamp: Stamp


class Attribute(_Reply):
    name: str
    values: list[Value]
    absent: list[Absence] = field(default_factory=list)


class BackReference(_Reply):
    id: str
    path: str | None
    attribute: str


class Object(_Reply, kw_only=True):
    id: str
    parent: str | None
    name: str
    class_: str | None = field(name="class")
    class_id: str
    system: bool
    facets: list[str]
    dn: str | None
    path: str | None
    has_children: bool
    stage: Stage
    effective_stage: Stage
    ghost: bool
    existence: Stamp
    placement: Stamp
    usn_changed: int
    referenced_by: list[BackReference]
    attributes: list[Attribute]
    conflicted: bool = False
    orphaned: bool = False
    cycle_broken: bool = False

    def texts(self, attribute: str) -> list[str]:
        return [held.value for a in self.attributes if a.name == attribute for held in a.values]


class Child(_Reply, kw_only=True):
    id: str
    name: str
    class_: str = field(name="class")
    system: bool
    has_children: bool


class Tombstone(_Reply):
    id: str
    name: str | None
    stage: Stage
    effective_stage: Stage
    at: str
    last_path: str | None


class Node(_Reply):
    node_id: str
    invocation_id: str
    usn: int
    has_root: bool
    purge_horizon: Any
    morgue_size: int
    rollback_latched: bool
    erasure_debt: Any
    storage: Any
    boot: Any
    machine: Any
    utd: Any
    watermarks: Any


class Named(_Reply):
    id: str
    name: str


class AttributeSummary(Named):
    syntax: str
    single_valued: bool
    matching: str
    aliases: list[str]
    legal_meta: list[str]


class FacetMember(_Reply):
    name: str
    required: bool


class FacetSummary(Named):
    attributes: list[FacetMember]


class ClassSummary(Named):
    dn_prefix: str | None
    instantiable: bool
    facets: list[str]


class ExtensionSummary(Named):
    target_class: str
    facets: list[str]


class Schema(_Reply):
    attributes: list[AttributeSummary]
    facets: list[FacetSummary]
    classes: list[ClassSummary]
    extensions: list[ExtensionSummary]
    quarantined: list[Named]


class Result(_Reply):
    id: str
    outcome: str | None = None


class Results(_Reply):
    results: list[Result]


class Hit(_Reply):
    id: str
    path: str
    attributes: dict[str, list[str]]


class Page(_Reply):
    objects: list[Hit]
    next: str | None = None


class Login(_Reply):
    token: str


class Digest(_Reply):
    digest: str


class Invitation(_Reply):
    ticket: str
    machine: str


class Message(_Reply):
    peer_guid: str
    text: str


class Messages(_Reply):
    records: list[Message]


class Key(_Reply):
    key: str


class AuditedValue(_Reply):
    attribute: str
    old: str | None
    new: str | None


class AuditedChange(_Reply):
    object: Identified
    kind: str
    attributes: list[str] = field(default_factory=list)
    values: list[AuditedValue] = field(default_factory=list)
    name: str | None = None
    old_name: str | None = None


class AuditEntry(_Reply):
    id: str
    at: str
    changes: list[AuditedChange]


class AuditPage(_Reply):
    entries: list[AuditEntry]


class Undone(_Reply):
    left: list[Any]


class JournalEntry(_Reply):
    objects: list[str]
