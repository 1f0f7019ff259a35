"""The change feed and the audit log."""

from typing import Literal

from attrs import define, field

ChangeKind = Literal["created", "changed", "moved", "deleted", "restored", "shredded"]


@define
class ChangeEvent:
    """``path`` is the object's now, and null once it is shredded. ``cursor`` resumes after it."""

    id: str
    kind: ChangeKind
    class_: str
    path: str | None
    attributes: list[str]
    at: str
    cursor: str


@define
class ChangePage:
    """``next`` is never null. ``more`` says that the feed has not been read to its end."""

    changes: list[ChangeEvent]
    next: str
    more: bool


@define
class Named:
    """The log holds only ``id``. ``path`` is looked up now, and is null once the name is gone."""

    id: str
    path: str | None


@define
class AuditedLink:
    attribute: str
    target: Named
    added: bool


@define
class AuditedChange:
    """``links`` are the references added and removed. ``parent`` is where a move went."""

    object: Named
    kind: ChangeKind
    attributes: list[str] = field(factory=list)
    links: list[AuditedLink] = field(factory=list)
    parent: Named | None = None


@define
class AuditEntry:
    """One write. ``actor`` is null for the admin token, and for the node's own work."""

    number: int
    at: str
    actor: Named | None
    action: str
    changes: list[AuditedChange]


@define
class AuditPage:
    """The newest first. ``dropped`` counts the entries that the log no longer holds."""

    entries: list[AuditEntry]
    next: str | None
    dropped: int
